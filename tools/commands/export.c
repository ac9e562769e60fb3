#include "formats/export.h"
#include "cli/command.h"

#include <unistd.h>

#define FORMATS "chrome|pprof|folded|jsonl"

static char *format, *output, *value;
static gboolean sites;

static const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_STRING, &format, "The output (required)", FORMATS},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write to FILE (default: standard output)", "FILE"},
        {"value", 0, 0, G_OPTION_ARG_STRING, &value,
         "What folded stacks hold, and what pprof shows first", FLAME_CHOICES},
        {"sites", 0, 0, G_OPTION_ARG_NONE, &sites,
         "For pprof and folded: sampled call stacks in place of the stage tree", NULL},
        {0},
};

/* JSON Lines stream out as the logs are read, but a bad first input leaves the file alone. */
static void stream_part(struct profile *part, void *context)
{
	FILE **out = context;
	*out = *out ? *out : open_output(output);
	write_json_lines(part, *out);
}

static int export(char **paths)
{
	if (!format)
		die("choose a --format: " FORMATS);
	enum {
		CHROME,
		PPROF,
		FOLDED,
		JSON_LINES
	} chosen = (__typeof__(chosen))choose("--format", format, FORMATS);
	const enum flame_value shown = (enum flame_value)choose("--value", value, FLAME_CHOICES);
	if (chosen == PPROF && !output && isatty(STDOUT_FILENO))
		die("pprof is a binary format: name a file with -o");

	if (chosen != PPROF && output && g_str_has_suffix(output, ".gz"))
		die("only pprof is compressed: pipe the other formats through gzip");
	if ((sites || value) && chosen != PPROF && chosen != FOLDED)
		die("--sites and --value are for pprof and folded");
	spare_inputs(output, paths);

	FILE *out = NULL;
	const struct read_options streaming = {
	        .split = SPLIT_PROCESS, .take_part = stream_part, .context = &out};
	g_autoptr(Profile) profile = load_or_die(
	        paths, chosen == JSON_LINES ? &streaming
	                                    : &(struct read_options){.events = chosen == CHROME});
	out = out ? out : open_output(output);
	if (chosen == CHROME) {
		write_chrome(profile, out);
		if (!profile->events->len)
			say("these logs hold no events: run with WALLPROF_TRACE=1");
	} else if (chosen != JSON_LINES) {
		g_autoptr(GPtrArray) stacks =
		        sites ? profile_stacks(profile, NAME_ALL_FRAMES) : NULL;
		g_autoptr(GPtrArray) flames =
		        sites ? flames_of_stacks(stacks) : flames_of_nodes(profile);
		if (chosen == PPROF)
			write_pprof(flames, profile, shown, out);
		else
			write_folded(flames, shown, out);
	}
	close_output(out, output);
	say_warnings(profile, false);
	return 0;
}

const struct command export_command = {
        "export",
        "LOG|DIR|-...",
        "Write a Chrome trace, a pprof profile, folded stacks or JSON Lines",
        "--format pprof --sites -o sites.pb.gz logs/",
        options,
        false,
        export};
