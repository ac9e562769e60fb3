/* Puts a finding into words: its evidence, what to change, and what to try next. */
#pragma once

#include "advice/remedies.h"

/* What the commands in advice are about. Either list may be null, and a placeholder stands in. */
struct subject {
	char **command, **logs;
};

/* These return new strings. */
char *evidence_text(const struct profile *profile, const struct finding *finding);
/* It is empty where nothing is known. Names are cut to `widest_name` columns. */
char *remedy_text(const struct finding *finding, size_t widest_name);
/* Joins those two. */
char *advice_text(const struct profile *profile, const struct finding *finding);
/* Returns what to say of a profile that has no finding. */
char *no_advice_text(const struct profile *profile);
/* Says what a process held as it died, how fast that rose, and what its cgroup knows. */
char *death_text(const struct footprint *footprint);
/* Returns null where no one setting is the likely remedy. */
char *advice_setting(const struct finding *finding);
/* Returns a command for a shell, in lines of `width` columns where its words allow that. */
char *advice_command(const struct profile *profile, const struct finding *finding,
                     const struct subject *subject, int width);
/* Does the same for "wallprof WORDS LOGS". */
char *command_on_logs(const char *words, const struct subject *subject, int width);
