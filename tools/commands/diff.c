/* `wallprof diff` prints the largest changes between two sets of runs, and judges the gates. */
#include "cli/command.h"
#include "formats/comparison.h"

#include <math.h>
#include <string.h>

enum { USUAL_ROWS = 15 };

static char *format, **gate_texts;
static int top = -1;

static const GOptionEntry options[] = {
        {"fail-on", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &gate_texts,
         "Exit 1 if WHAT rose by more than this, and 2 if that cannot be judged; repeatable. WHAT "
         "is allocations, bytes, time, allocator-time, first-touch or headline, in all or @NODE; "
         "peak-rss, peak-heap, live-heap or page-faults; p99, with @NAME; or a counter. A size's "
         "limit may be in KiB or MiB",
         "WHAT=N%[@NODE]"},
        {"format", 'f', 0, G_OPTION_ARG_STRING, &format, "The output", "text|json|markdown"},
        {"top", 'n', 0, G_OPTION_ARG_INT, &top,
         "At most N rows of each kind, or 0 for all (default: 15; all in JSON)", "N"},
        {0},
};

/* Different metrics are compared by their share of the whole. */
static double relative_size(const struct comparison *comparison, const struct change *change)
{
	const struct change *total = comparison_find(comparison, ROW_TOTAL, change->metric, "");
	const struct change *whole = total ? total : change;
	const double larger = fmax(change_mean(whole, BASE), change_mean(whole, NEW));
	return fabs(change->difference.value) / fmax(larger, 1);
}

static int change_order(const void *left, const void *right, void *comparison)
{
	const struct change *a = *(void *const *)left, *b = *(void *const *)right;
	int order = COMPARE(a->kind, b->kind);
	if (!order)
		order = COMPARE(b->site_cost_ns, a->site_cost_ns);
	if (!order && a->kind != ROW_TOTAL)
		order = COMPARE(a->trend == TREND_INCONCLUSIVE, b->trend == TREND_INCONCLUSIVE);
	if (!order && a->kind != ROW_TOTAL)
		order = COMPARE(relative_size(comparison, b), relative_size(comparison, a));
	if (!order)
		order = COMPARE(a->metric, b->metric);
	return order ? order : strcmp(a->name, b->name);
}

/* An inconclusive change is worth a look if it is large, and not small beside its interval. */
static bool is_noise(const struct comparison *comparison, const struct change *change)
{
	const double least_size = 0.1, least_part_of_interval = 0.25;
	const struct estimate difference = change->difference;
	if (change->trend != TREND_INCONCLUSIVE)
		return false;
	return relative_size(comparison, change) < least_size ||
	       (!difference.few &&
	        fabs(difference.value) <
	                least_part_of_interval * (difference.high - difference.low));
}

static bool is_noteworthy(const struct change *change)
{
	return change->difference.known && change->difference.value != 0 &&
	       (change->kind != ROW_SITE || change->trend != TREND_INCONCLUSIVE);
}

static GPtrArray *changes_to_show(struct comparison *comparison, guint most, bool with_noise)
{
	g_autoptr(GPtrArray) all = sorted_values(comparison->changes, NULL);
	GPtrArray *shown = g_ptr_array_new();
	guint counts[ROW_KINDS] = {0};
	g_ptr_array_sort_with_data(all, change_order, comparison);
	EACH (struct change, change, all) {
		if (!with_noise && is_noise(comparison, change))
			continue;
		if (change->kind == ROW_TOTAL ||
		    (is_noteworthy(change) && (!most || counts[change->kind]++ < most)))
			g_ptr_array_add(shown, change);
	}
	return shown;
}

/* The reason goes to standard error too, since the output is often sent to a file. */
static int exit_status_of(const GArray *gates)
{
	int status = 0;
	EACH_VALUE (const struct gate, gate, gates) {
		if (gate->result == GATE_NOT_JUDGED) {
			say("cannot judge %s: %s", gate->text, gate->reason);
			return EXIT_BAD_USAGE;
		}
		if (gate->result == GATE_FAILED)
			status = EXIT_GATE_FAILED;
	}
	return status;
}

static int diff(char **operands)
{
	enum format_choice { TEXT, JSON, MARKDOWN };
	static comparison_printer *const printers[] = {print_comparison_text, print_comparison_json,
	                                               print_comparison_markdown};
	const enum format_choice chosen = choose("--format", format, "text|json|markdown");
	if (g_strv_length(operands) != SIDES)
		die("diff takes BASE and NEW, each a log or a directory of runs");
	g_auto(Comparison) comparison = {0};
	g_autoptr(GError) error = NULL;
	if (!comparison_init(&comparison, operands, load_or_die, &error))
		die("%s", error->message);

	g_autoptr(GArray) gates = g_array_new(false, false, sizeof(struct gate));
	g_array_set_clear_func(gates, gate_deinit);
	for (char **text = gate_texts; text && *text; text++) {
		struct gate gate;
		if (!gate_judge(&gate, &comparison, *text, g_strv_length(gate_texts), &error))
			die("%s", error->message);
		g_array_append_val(gates, gate);
	}
	const guint most = row_limit(top, chosen != JSON, USUAL_ROWS);
	g_autoptr(GPtrArray) changes = changes_to_show(&comparison, most, chosen == JSON || !most);
	printers[chosen](&comparison, changes, gates);
	fflush(stdout);
	return exit_status_of(gates);
}

const struct command diff_command = {
        .name = "diff",
        .operands = "BASE NEW",
        .summary = "Compare two sets of runs, and fail on a regression",
        .example = "--fail-on allocations=5% --fail-on time=10%@build base/ new/",
        .options = options,
        .run = diff};
