/* `wallprof spikes` shows each slow run of a scope as a tree of the steps within it, and the
 * slowest allocator calls with their stacks. */
#include "formats/spikes.h"
#include "cli/command.h"
#include "formats/profile_json.h"

static char *format, *filter;
static int top;

static const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_STRING, &format, "The output", "text|json"},
        {"filter", 0, 0, G_OPTION_ARG_FILENAME, &filter,
         "Only spikes whose name holds this text or matches this glob", "TEXT"},
        {"top", 'n', 0, G_OPTION_ARG_INT, &top, "In text, only the N slowest", "N"},
        {0},
};

static void print_spike(const struct profile *profile, const struct spike *spike)
{
	g_autofree char *title = spike_title(spike, style(stdout, YELLOW), style(stdout, PLAIN));
	g_autoptr(Table) table = spike_table(profile, spike);
	g_autofree char *details = spike_details(spike);
	printf("%s%s%s", title, *details ? "\n" : "", details);
	table_print(table, stdout);
	putchar('\n');
}

static void print_slowest_calls(struct profile *profile)
{
	enum { USUALLY_SHOWN = 5 };
	int shown = 0;
	EACH_VALUE (const struct stall, stall, profile->stalls) {
		if (!stall->line.at_ns || shown >= (top > 0 ? top : USUALLY_SHOWN))
			continue;
		puts(shown++ ? "" : "\nThe slowest of the allocator calls that were timed:\n");
		print_stall(profile, stall, stdout);
	}
}

static int spikes(char **paths)
{
	const bool json = choose("--format", format, "text|json");
	const struct view view = {.filter = filter};
	g_autoptr(Profile) profile = load_or_die(paths, (struct read_options){0});
	g_autoptr(GPtrArray) found = view_spikes(&view, profile);
	if (json)
		print_json(json_of_spikes(&view, profile));
	for (guint i = 0; !json && i < found->len && (top <= 0 || i < (guint)top); i++)
		print_spike(profile, found->pdata[i]);
	if (!json && !found->len)
		puts("No scope reached its limit. Limits come from WALLPROF_SPIKE, "
		     "WALLPROF_SPIKE_US or --wrap NAME:spike=10ms.");
	if (!json && !filter)
		print_slowest_calls(profile);
	say_warnings(profile, true);
	return 0;
}

const struct command spikes_command = {
        .name = "spikes",
        .summary = "Show the slowest runs of scopes, and the slowest allocator calls",
        .example = "--filter frame --top 3 wallprof.*.log",
        .options = options,
        .run = spikes};
