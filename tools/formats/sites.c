#include "formats/sites.h"

#include "sites/site_estimate.h"
#include "sites/wrappers.h"
#include "symbols/function_names.h"
#include "symbols/symbols.h"

#include <math.h>

#define MEASURE_TITLES                                                                             \
	"of work>|allocator>|first touch>|allocations>|bytes>|short-lived>|resident>|at "          \
	"peak>|not freed at "                                                                      \
	"exit>|growth>|pinned>"

/* These follow the titles, from the second on. */
static const struct column {
	enum site_measure measure;
	enum unit unit;
	const char *key;
} columns[] = {
        {SITE_TIME, UNIT_NS, "allocator_ns"},
        {SITE_FIRST_TOUCH, UNIT_NS, "first_touch_ns"},
        {SITE_ALLOCATIONS, UNIT_COUNT, "allocations"},
        {SITE_BYTES, UNIT_BYTES, "bytes"},
        {SITE_SHORT_LIVED, UNIT_SHARE, "short_lived"},
        {SITE_RESIDENT, UNIT_BYTES, "resident_bytes"},
        {SITE_PEAK, UNIT_BYTES, "peak_bytes"},
        {SITE_LIVE, UNIT_BYTES, "at_exit_bytes"},
        {SITE_GROWTH, UNIT_BYTES, "growth_bytes"},
        {SITE_PINNED, UNIT_BYTES, "pinned_bytes"},
};

enum { WIDEST_SITE = 60, WIDEST_CALLER = 36 };

/* A smaller sum would be printed as 0. */
static const double least_shown = 0.5;

static GPtrArray *top_groups(const struct site_view *view, stack_labeller *label_of)
{
	GPtrArray *groups = group_stacks(view->stacks, label_of, view->rank);
	gint count = 0;
	EACH (const struct stack_group, group, groups)
		if (!view->top ||
		    ((guint)count < view->top && group->measures[view->rank].sum >= least_shown))
			count++;
	g_ptr_array_set_size(groups, count);
	return groups;
}

/* The nearest caller that has a name says more than an offset does. */
static const char *caller_of(const struct stack *stack)
{
	for (guint i = stack->site + 1; i < stack->frames->len; i++) {
		const struct named_frame *frame = stack_frame(stack, i);
		if (frame_has_name(frame) && !is_known_wrapper(frame))
			return frame->name;
	}
	return "";
}

static void add_measures(Table *table, const struct site_view *view, const struct weighted *sums)
{
	const double cost = sums[SITE_COST].sum, allocations = sums[SITE_ALLOCATIONS].sum;
	table_add_share(table, cost, cost > 0 ? view->profile->headline.working_ns : 0);
	for (const struct column *column = columns; column < columns + COUNT_OF(columns);
	     column++) {
		const enum site_measure i = column->measure;
		if (fabs(sums[i].sum) < least_shown || (view->brief && i >= SITE_SHORT_LIVED))
			table_add(table, "");
		else if (i == SITE_SHORT_LIVED)
			table_add_share(table, fmin(sums[i].sum, allocations), allocations);
		else
			table_add_estimate(table, column->unit,
			                   site_estimate(view->profile, sums, i));
	}
}

Table *sites_table(const struct site_view *view)
{
	Table *table = table_new(view->by_node ? "node|" MEASURE_TITLES "|"
	                                       : "call site|" MEASURE_TITLES "|mostly from");
	g_autoptr(GPtrArray) groups =
	        top_groups(view, view->by_node ? label_by_node : label_by_site);
	EACH (const struct stack_group, group, groups) {
		g_autofree char *site = shortened_name(group->label, WIDEST_SITE);
		g_autofree char *caller = shortened_name(caller_of(group->heaviest), WIDEST_CALLER);
		table_add(table, view->by_node ? group->label : site);
		add_measures(table, view, group->measures);
		table_add(table, view->by_node ? "" : caller);
	}
	return table;
}

void print_sites(const struct site_view *view, FILE *out)
{
	g_autoptr(Table) table = sites_table(view);
	table_print(table, out);
}

GPtrArray *site_hints(const struct site_view *view, guint limit)
{
	GPtrArray *hints = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) groups = top_groups(view, label_by_site);
	EACH (const struct stack_group, group, groups) {
		const struct named_frame *frame =
		        stack_frame(group->heaviest, group->heaviest->site);
		if (hints->len == limit || frame->in_runtime || *frame->symbol.file ||
		    !frame->address.module || !g_hash_table_add(asked, frame->address.module))
			continue;
		g_autofree char *hint = debug_data_hint(frame->address.module);
		if (hint && !g_ptr_array_find_with_equal_func(hints, hint, g_str_equal, NULL))
			g_ptr_array_add(hints, g_steal_pointer(&hint));
	}
	return hints;
}

struct estimate runtime_bytes(const struct site_view *view)
{
	struct weighted sums[SITE_MEASURES] = {0};
	EACH (const struct stack, stack, view->stacks)
		if (stack->kept_by_runtime)
			measures_add(sums, stack->measures);
	return site_estimate(view->profile, sums, SITE_LIVE);
}

struct site_tree {
	Table *table;
	const struct site_view *view;
	double least; /* smaller branches are left out */
	int step;     /* 1 towards the callers, or -1 towards the callees */
};

/* The stacks are copies, in which `site` is a cursor that moves by one frame at each level. */
static void add_branches(const struct site_tree *tree, const GPtrArray *stacks, int depth)
{
	enum { DEEPEST_INDENT = 40 };
	g_autoptr(GPtrArray) groups = group_stacks(stacks, label_by_function, tree->view->rank);
	EACH (const struct stack_group, group, groups) {
		if (group->measures[tree->view->rank].sum <= tree->least)
			break;
		g_autofree char *name = shortened_name(group->label, WIDEST_SITE);
		table_add_format(tree->table, "%*s%s", MIN(depth, DEEPEST_INDENT), "", name);
		add_measures(tree->table, tree->view, group->measures);
		g_autoptr(GPtrArray) deeper = g_ptr_array_new();
		EACH (struct stack, stack, group->stacks) {
			stack->site += (guint)tree->step;
			if (stack_frame(stack, stack->site))
				g_ptr_array_add(deeper, stack);
		}
		add_branches(tree, deeper, depth + 1);
	}
}

void print_site_tree(const struct site_view *view, bool top_down, FILE *out)
{
	g_autoptr(Table) table = table_new(top_down ? "caller, then callees|" MEASURE_TITLES
	                                            : "call site, then callers|" MEASURE_TITLES);
	g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(g_free);
	double total = 0;
	EACH (const struct stack, stack, view->stacks) {
		struct stack *copy = g_memdup2(stack, sizeof *stack);
		copy->site = top_down ? stack->frames->len - 1 : stack->site;
		g_ptr_array_add(copies, copy);
		total += stack->measures[view->rank].sum;
	}
	struct site_tree tree = {.table = table, .view = view, .step = top_down ? -1 : 1};
	tree.least = view->top ? total / view->top : 0;
	add_branches(&tree, copies, 0);
	table_print(table, out);
}

void print_sizes(const struct profile *profile, FILE *out)
{
	enum { LONGEST_BAR = 40 };
	g_autoptr(Table) table = table_new("size up to>|allocations>|bytes>|");
	double most = 0;
	for (size_t i = 0; i < SIZE_BUCKETS; i++)
		most = fmax(most, profile->sizes[i].allocations.sum);
	for (int i = 0; i < SIZE_BUCKETS; i++) {
		const struct log_size *size = &profile->sizes[i];
		if (size->allocations.sum <= 0)
			continue;
		g_autofree char *bar =
		        g_strnfill((gsize)ceil(LONGEST_BAR * size->allocations.sum / most), '#');
		table_add(table, AS_BYTES(ldexp(1, i)));
		table_add_estimate(table, UNIT_COUNT, estimate_of_weighted(size->allocations));
		table_add_estimate(table, UNIT_BYTES, estimate_of_weighted(size->bytes));
		table_add(table, bar);
	}
	table_print(table, out);
}

static void set_measures(json_t *row, const struct profile *profile, const struct weighted *sums)
{
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		set_estimate(row, columns[i].key, site_estimate(profile, sums, columns[i].measure));
}

json_t *json_of_symbol(const struct symbol *symbol)
{
	json_t *object = json_object();
	set_text(object, "function", symbol->function);
	set_text(object, "file", *symbol->file ? symbol->file : NULL);
	set_json(object, "line", symbol->line ? json_of_count(symbol->line) : json_null());
	return object;
}

json_t *json_of_frames(const struct stack *stack)
{
	json_t *frames = json_array();
	EACH_VALUE (const struct named_frame, frame, stack->frames)
		set_text(append_json(frames, json_of_symbol(&frame->symbol)), "module",
		         frame->module);
	return frames;
}

json_t *json_of_stacks(const struct site_view *view)
{
	json_t *list = json_array();
	g_autoptr(GPtrArray) groups = top_groups(view, label_by_all_frames);
	EACH (const struct stack_group, group, groups) {
		json_t *row = append_json(list, json_object());
		set_json(row, "frames", json_of_frames(group->heaviest));
		set_text(row, "kind", site_kind_names[group->heaviest->source->kind]);
		set_count(row, "site_frame", group->heaviest->site);
		set_json(row, "kept_by_runtime", json_boolean(group->heaviest->kept_by_runtime));
		set_measures(row, view->profile, group->measures);
	}
	return list;
}
