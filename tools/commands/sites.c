/* `wallprof sites` filters the call stacks, and shows them in one of several views. */
#include "formats/sites.h"
#include "cli/command.h"
#include "cli/units.h"
#include "formats/view.h"
#include "sites/site_estimate.h"

#define RANKS "time|calls|bytes|peak|at-exit|short-lived|first-touch|growth|pinned|resident"
#define VIEWS "flat|top-down|bottom-up|nodes|sizes"

enum { USUAL_ROWS = 20, MOST_HINTS = 3 };

static char *format, *sort, *view, *stage, *function;
static int top = -1;
static gboolean wrappers;

static const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_STRING, &format, "The output; JSON lists whole stacks",
         "text|json"},
        {"sort", 's', 0, G_OPTION_ARG_STRING, &sort,
         "What to rank by (default: time and first touch together)", RANKS},
        {"view", 0, 0, G_OPTION_ARG_STRING, &view, "How to group the text", VIEWS},
        {"stage", 0, 0, G_OPTION_ARG_FILENAME, &stage,
         "Only under a stage or scope of this name or glob", "NAME"},
        {"function", 0, 0, G_OPTION_ARG_FILENAME, &function,
         "Only stacks with a function that holds this text or matches this glob", "TEXT"},
        {"wrappers", 0, 0, G_OPTION_ARG_NONE, &wrappers, "Do not look through allocation wrappers",
         NULL},
        {"top", 'n', 0, G_OPTION_ARG_INT, &top,
         "At most N rows, or in a tree branches above 1/N; 0 for all", "N"},
        {0},
};

static bool is_wanted(const struct stack *stack)
{
	bool in_stage = !stage, has_function = !function;
	for (const struct node *node = stack->node; node->name && !in_stage; node = node->parent)
		in_stage = g_pattern_match_simple(stage, node->name->text);
	EACH_VALUE (const struct named_frame, frame, stack->frames)
		has_function = has_function || view_matches(function, frame->symbol.function);
	return in_stage && has_function;
}

G_GNUC_PRINTF(1, 2) static void print_note(const char *template, ...)
{
	va_list arguments;
	va_start(arguments, template);
	g_autofree char *text = g_strdup_vprintf(template, arguments);
	va_end(arguments);
	g_autofree char *lines = wrapped(text, terminal_width(stdout), 4, INT_MAX);
	fputs(lines, stdout);
}

static void print_notes(const struct site_view *shown)
{
	const struct estimate kept = runtime_bytes(shown);
	g_autoptr(GPtrArray) hints = site_hints(shown, MOST_HINTS);
	if (kept.value > 0 || hints->len)
		putchar('\n');
	if (kept.value > 0)
		print_note(RUNTIME_MARK
		           " Kept until exit by the C and C++ runtimes, and not leaked: %s.",
		           human_estimate(UNIT_BYTES, kept).text);
	if (hints->len)
		puts("Some sites have no name or no line.");
	EACH (const char, hint, hints)
		print_note("  %s", hint);
}

static int sites(char **paths)
{
	static const enum site_measure ranks[] = {
	        SITE_TIME,        SITE_ALLOCATIONS, SITE_BYTES,  SITE_PEAK,   SITE_LIVE,
	        SITE_SHORT_LIVED, SITE_FIRST_TOUCH, SITE_GROWTH, SITE_PINNED, SITE_RESIDENT};
	enum view_choice { FLAT, TOP_DOWN, BOTTOM_UP, NODES, SIZES };
	const enum view_choice chosen = choose("--view", view, VIEWS);
	const bool json = choose("--format", format, "text|json");
	if (json && chosen != FLAT)
		die("--view is for text; JSON lists whole stacks");
	if (chosen == SIZES && (stage || function))
		die("--view sizes is of the whole program, and takes no --stage or --function");
	enum site_measure rank = ranks[choose("--sort", sort, RANKS)];
	g_autoptr(Profile) profile = load_or_die(paths, (struct read_options){0});
	if (rank == SITE_GROWTH && profile->heap.has_resident)
		rank = SITE_RESIDENT_GROWTH;
	g_autoptr(GPtrArray) all = profile_stacks(profile, NAME_ALL_FRAMES);
	g_autoptr(GPtrArray) stacks = g_ptr_array_new();
	EACH (struct stack, stack, all) {
		stack->site = wrappers ? 0 : stack->site;
		if (is_wanted(stack))
			g_ptr_array_add(stacks, stack);
	}
	const struct site_view shown = {.profile = profile,
	                                .stacks = stacks,
	                                .rank = sort ? rank : default_rank(profile),
	                                .top = row_limit(top, !json, USUAL_ROWS)};
	if (json)
		print_json(json_of_stacks(&shown));
	else if (chosen == FLAT)
		print_sites(&shown, stdout);
	else if (chosen == NODES)
		print_sites_by_node(&shown, stdout);
	else if (chosen == SIZES)
		print_sizes(profile, stdout);
	else
		print_site_tree(&shown, chosen == TOP_DOWN, stdout);
	if (!json && chosen != NODES && chosen != SIZES)
		print_notes(&shown);
	fflush(stdout);
	if (all->len && !site_estimate(profile, (struct weighted[SITE_MEASURES]){0}, rank).known &&
	    sort)
		say("%s was not measured in these logs", sort);
	else if (!stacks->len && all->len)
		say("no site passes the filters");
	else if (!stacks->len && profile->has_heap)
		say("no call was sampled: try WALLPROF_STACKS=all");
	else if (!stacks->len)
		say("these logs hold no stacks (WALLPROF_STACKS=off, or a headerless log)");
	say_warnings(profile, false);
	return 0;
}

const struct command sites_command = {
        .name = "sites",
        .summary = "Rank call sites by time, first touch, calls, bytes, growth or pinning",
        .example = "--sort peak --stage parse wallprof.*.log",
        .options = options,
        .run = sites};
