/* `wallprof spikes` shows each slow run of a scope as a tree of the steps within it. */
#include "cli/command.h"
#include "cli/table.h"
#include "formats/profile_json.h"

#include <inttypes.h>

static char *format, *filter;
static int top;

static const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_STRING, &format, "The output", "text|json"},
        {"filter", 0, 0, G_OPTION_ARG_FILENAME, &filter,
         "Only spikes whose name holds this text or matches this glob", "TEXT"},
        {"top", 'n', 0, G_OPTION_ARG_INT, &top, "In text, only the N slowest", "N"},
        {0},
};

static void add_step(Table *table, const GArray *steps, guint index, int depth)
{
	const struct log_step *step = &g_array_index(steps, struct log_step, index);
	table_add_format(table, "%*s%s", 2 * depth, "", step->name);
	table_add_if(table, step->calls > 1, "%" PRIu64, step->calls);
	table_add_format(table, "%.1f", (double)step->inclusive_ns / NS_PER_US);
	table_add_format(table, "%.1f", (double)step->exclusive_ns / NS_PER_US);
	table_add_format(table, "%" PRIu64, step->allocations);
	table_add_if(table, step->stalls, "%" PRIu64 " (%s)", step->stalls,
	             AS_TIME(step->stall_ns));
	table_add(table, step->label);
	for (guint child = index + 1; child < steps->len; child++)
		if (g_array_index(steps, struct log_step, child).parent == index)
			add_step(table, steps, child, depth + 1);
}

static void print_spike(const struct spike *spike)
{
	g_autoptr(Table) table = table_new(
	        "scope|runs summed>|inclusive µs>|exclusive µs>|allocations>|stalls>|label");
	g_autofree char *name = printable(spike->line.name);
	printf("%s%s took %s%s (limit %s), %s into pid %" PRIu64 ", thread %" PRIu64,
	       style(stdout, YELLOW), name, AS_TIME(spike->line.duration_ns), style(stdout, PLAIN),
	       AS_TIME(spike->line.limit_ns), AS_TIME(spike->line.start_ns), spike->line.pid,
	       spike->line.thread);
	if (spike->steps->len)
		add_step(table, spike->steps, 0, 0);
	table_print(table, stdout);
	putchar('\n');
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
		print_spike(found->pdata[i]);
	if (!json && !found->len)
		puts("No scope reached its limit. Limits come from WALLPROF_SPIKE, "
		     "WALLPROF_SPIKE_US or --wrap NAME:spike=10ms.");
	say_warnings(profile, true);
	return 0;
}

const struct command spikes_command = {
        .name = "spikes",
        .summary = "Show the slowest runs of scopes that passed their limit",
        .example = "--filter frame --top 3 wallprof.*.log",
        .options = options,
        .run = spikes};
