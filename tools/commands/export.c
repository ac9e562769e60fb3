/* `wallprof export` writes logs in a format that another tool reads. */
#include "export/export.h"
#include "cli/command.h"

#define FORMATS "chrome|pprof|folded|jsonl"

static char *format, *output, *value;
static gboolean sites;

static const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_STRING, &format, "The output (required)", FORMATS},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write to FILE (default: standard output)", "FILE"},
        {"value", 0, 0, G_OPTION_ARG_STRING, &value,
         "What folded stacks hold, and what pprof shows first", VALUE_CHOICES},
        {"sites", 0, 0, G_OPTION_ARG_NONE, &sites,
         "For pprof and folded: sampled call stacks in place of the stage tree", NULL},
        {0},
};

/* JSON Lines stream out as the logs are read, but a bad first input leaves the file alone. */
static void stream_part(struct profile *part, void *context)
{
	FILE **out = context;
	if (!*out)
		*out = open_output(output);
	write_json_lines(part, *out);
}

static int export(char **paths)
{
	if (!format)
		die("choose a --format: " FORMATS);
	enum format_choice { CHROME, PPROF, FOLDED, JSON_LINES };
	const enum format_choice chosen = choose("--format", format, FORMATS);
	const enum sample_value shown = choose("--value", value, VALUE_CHOICES);
	if (chosen != PPROF && output && g_str_has_suffix(output, ".gz"))
		die("only pprof is compressed: pipe the other formats through gzip");
	if ((sites || value) && chosen != PPROF && chosen != FOLDED)
		die("--sites and --value are for pprof and folded");
	refuse_to_overwrite(output, paths);

	FILE *out = NULL;
	struct read_options reading = {.events = chosen == CHROME, .context = &out};
	if (chosen == JSON_LINES) {
		reading.split = SPLIT_PROCESS;
		reading.take_part = stream_part;
	}
	g_autoptr(Profile) profile = load_or_die(paths, reading);
	if (!value_is_measured(profile, shown))
		die("%s was not measured in these logs", value);
	if (!out)
		out = open_output(output);
	if (chosen == CHROME) {
		write_chrome(profile, out);
		if (!profile->events->len)
			say("these logs hold no events: run with WALLPROF_TRACE=1");
	} else if (chosen != JSON_LINES) {
		g_autoptr(GPtrArray) stacks =
		        sites ? profile_stacks(profile, NAME_ALL_FRAMES) : NULL;
		g_autoptr(GPtrArray) samples =
		        sites ? samples_of_stacks(stacks) : samples_of_nodes(profile);
		if (chosen == PPROF)
			write_pprof(profile, samples, shown, out);
		else
			write_folded(samples, shown, out);
	}
	close_output(out, output);
	say_warnings(profile, false);
	return 0;
}

const struct command export_command = {
        .name = "export",
        .summary = "Write a Chrome trace, a pprof profile, folded stacks or JSON Lines",
        .example = "--format pprof --sites -o sites.pb.gz logs/",
        .options = options,
        .run = export};
