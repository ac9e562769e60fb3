#include "cli/command.h"

#include "cli/table.h"
#include "reader/directory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static void show_reading(size_t done, size_t count)
{
	show_progress("reading", done, count);
}

struct profile *load_raw_or_die(char **paths, const struct read_options *options)
{
	g_autoptr(GError) error = NULL;
	struct read_options with_progress = options ? *options : (struct read_options){0};
	with_progress.progress = show_reading;
	if (!*paths)
		die("name a log or a directory of logs, or - for standard input");
	struct profile *profile = profile_load(paths, &with_progress, &error);
	if (!profile)
		die("%s", error->message);
	return profile;
}

struct profile *load_or_die(char **paths, const struct read_options *options)
{
	struct read_options with_names = options ? *options : (struct read_options){0};
	with_names.name_function = symbolize_function;
	return load_raw_or_die(paths, &with_names);
}

void say_warnings(const struct profile *profile, bool only_input)
{
	EACH (const struct warning, warning, profile->warnings) {
		g_autofree char *text = warning_text(warning);
		if (!only_input || warning->source == WARNING_INPUT)
			say("warning: %s", text);
	}
}
