/* `wallprof merge` sums many logs into one, which reads like any other log.
 *
 * A snapshot or a window that was summed in could not be taken out again when its final log turns
 * up. So they follow the sum, as they were written. */
#include "cli/command.h"
#include "profile/write.h"
#include "sites/stacks.h"
#include "symbols/named_log.h"
#include "symbols/symbols.h"

#include <string.h>

static char *output;
static gboolean with_symbols;

static const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write to FILE, compressed if it ends in .gz (default: standard output)", "FILE"},
        {"symbolize", 0, 0, G_OPTION_ARG_NONE, &with_symbols,
         "Add names, files and lines, so that the log needs no binaries", NULL},
        {0},
};

static struct profile *finish_reading(struct reader *reader)
{
	struct profile *profile = reader_finish(reader);
	if (!with_symbols)
		return profile;
	/* Naming the frames leaves their symbols in the profile. */
	g_ptr_array_unref(profile_stacks(profile, NAME_ALL_FRAMES));
	EACH_VALUE (const struct stall, stall, profile->stalls)
		stack_free(stack_new(profile, stall->stack, NAME_ALL_FRAMES));
	return profile;
}

static int merge(char **paths)
{
	const struct read_options reading = {.events = true,
	                                     .raw = true,
	                                     .name_function =
	                                             with_symbols ? symbolize_function : NULL};
	struct reader *reader = read_or_die(paths, reading);
	g_autoptr(GPtrArray) snapshots = reader_take_snapshots(reader);
	g_autoptr(Profile) profile = finish_reading(reader);

	g_autoptr(GString) log = profile_write(profile);
	EACH (struct snapshot, snapshot, snapshots) {
		reader = reader_new(reading);
		reader_text(reader, snapshot->input_name, snapshot->text, NULL);
		g_autoptr(Profile) own = finish_reading(reader);
		append_with_symbols(log, snapshot->text->str, own);
		EACH (const struct warning, warning, own->warnings)
			profile_warn(profile, warning->count, warning->problem, "%s",
			             warning->text);
	}
	FILE *out = open_output(output);
	if (output && g_str_has_suffix(output, ".gz"))
		write_gzip(out, log->str, log->len);
	else
		put_percent_encoded(log->str, out);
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
