/* `wallprof merge` sums many logs into one, which reads like any other log.
 *
 * A snapshot or a window that was summed in could not be taken out again when its final log turns
 * up. So they follow the sum, as they were written. */
#include "analysis/stacks.h"
#include "analysis/symbols.h"
#include "cli/command.h"
#include "profile/write.h"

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

static void append_symbols(GString *log, uint64_t id, const struct module *module)
{
	struct writer text = string_writer();
	write_symbols(&(struct log_writer){&text, IN_OWN_LOG}, id, module);
	g_autoptr(GString) lines = string_writer_end(&text);
	g_string_append(log, lines->str);
}

/* `profile` is the snapshot's own, so it has the symbols of any wall.symbol lines as well. */
static void append_snapshot(GString *log, char *text, struct profile *profile)
{
	for (char *record; *(record = strsep(&text, "\n"));) {
		struct log_line line;
		char *pairs;
		const bool is_known = parse_type(record, &line, &pairs);
		if (!is_known || line.type != LOG_SYMBOL)
			g_string_append_c(g_string_append(log, record), '\n');
		if (!is_known || line.type != LOG_MODULE)
			continue;
		g_autofree char *problem = parse_pairs(pairs, &line);
		if (!problem)
			append_symbols(
			        log, line.module.module,
			        profile_module(profile, line.module.path, line.module.build));
	}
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
		append_snapshot(log, snapshot->text->str, own);
		EACH (const struct warning, warning, own->warnings)
			profile_warn(profile, warning->count, warning->source, "%s", warning->text);
	}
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
