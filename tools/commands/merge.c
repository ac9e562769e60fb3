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

struct merging {
	struct read_options reading;
	struct profile *profile;
	GString *snapshots;
};

static void copy_snapshot(const struct snapshot *snapshot, const GString *text, void *data)
{
	struct merging *merging = data;
	struct reader *reader = reader_new(merging->reading);
	reader_text(reader, snapshot->input_name, text, NULL);
	g_autoptr(Profile) own = finish_reading(reader);
	append_with_symbols(merging->snapshots, text->str, own);
	EACH (const struct warning, warning, own->warnings)
		profile_warn(merging->profile, warning->count, warning->problem, "%s",
		             warning->text);
}

static int merge(char **paths)
{
	g_autoptr(GString) snapshots = g_string_new(NULL);
	g_autoptr(Profile) of_snapshots = profile_new();
	struct merging merging = {
	        .reading = {.events = true,
	                    .raw = true,
	                    .name_function = with_symbols ? symbolize_function : NULL},
	        .profile = of_snapshots,
	        .snapshots = snapshots};
	struct reader *reader = read_or_die(paths, merging.reading);
	reader_take_snapshots(reader, copy_snapshot, &merging);
	g_autoptr(Profile) profile = finish_reading(reader);
	g_autoptr(GString) log = g_string_append(profile_write(profile), snapshots->str);
	EACH (const struct warning, warning, of_snapshots->warnings)
		profile_warn(profile, warning->count, warning->problem, "%s", warning->text);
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
