/* `wallprof merge` sums many logs into one, which reads like any other log. */
#include "analysis/stacks.h"
#include "cli/command.h"
#include "profile/write.h"

static char *output;
static gboolean with_symbols;

static const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write to FILE, compressed if it ends in .gz (default: standard output)", "FILE"},
        {"symbolize", 0, 0, G_OPTION_ARG_NONE, &with_symbols,
         "Add names, files and lines, so that the log needs no binaries", NULL},
        {0},
};

static int merge(char **paths)
{
	const struct read_options reading = {.events = true, .raw = true};
	g_autoptr(Profile) profile =
	        with_symbols ? load_or_die(paths, reading) : load_unnamed_or_die(paths, reading);
	if (with_symbols) /* Naming the frames leaves their symbols in the profile. */
		g_ptr_array_unref(profile_stacks(profile, NAME_ALL_FRAMES));

	g_autoptr(GString) log = profile_write(profile);
	FILE *out = open_output(output);
	if (output && g_str_has_suffix(output, ".gz"))
		write_gzip(out, log->str, log->len);
	else
		fwrite(log->str, 1, log->len, out);
	close_output(out, output);
	profile_finish(profile);
	say_warnings(profile, !with_symbols);
	return 0;
}

const struct command merge_command = {.name = "merge",
                                      .summary = "Sum many logs into one",
                                      .example = "--symbolize -o all.log.gz logs/",
                                      .options = options,
                                      .run = merge};
