/* Puts a finding into words: its evidence, and what to try next. */
#pragma once

#include "advice/causes.h"

/* What the commands in advice are about. Either list may be null, and a placeholder stands in. */
struct subject {
	char **command, **logs;
};

/* These return new strings. */
char *advice_text(const struct profile *profile, const struct finding *finding);
/* Returns what to say of a profile that has no finding. */
char *no_advice_text(const struct profile *profile);
/* Returns null where no one setting is the likely remedy. */
char *advice_setting(const struct profile *profile, const struct finding *finding);
/* Returns a command for a shell, in lines of `width` columns where its words allow that. */
char *advice_command(const struct profile *profile, const struct finding *finding,
                     const struct subject *subject, int width);
/* Does the same for "wallprof WORDS LOGS". */
char *command_on_logs(const char *words, const struct subject *subject, int width);
/* Returns the measure by which sites show where a cause lies. */
enum site_measure advice_measure(const struct profile *profile, enum cause cause);
