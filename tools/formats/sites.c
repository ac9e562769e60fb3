#include "formats/sites.h"

#include "sites/python_sites.h"
#include "sites/site_estimate.h"
#include "sites/wrappers.h"
#include "symbols/function_names.h"
#include "symbols/symbols.h"

#include <math.h>

/* These stand between a row's name and its caller. */
static const struct column {
	const char *title, *key;
	enum site_measure measure;
	enum unit unit;
	enum site_measure companions[2]; /* These explain the order by this column best. */
} columns[] = {
        {"of work", NULL, SITE_COST, UNIT_SHARE, {SITE_TIME, SITE_FIRST_TOUCH}},
        {"allocator", "allocator_ns", SITE_TIME, UNIT_NS, {SITE_ALLOCATIONS, SITE_BYTES}},
        {"first touch", "first_touch_ns", SITE_FIRST_TOUCH, UNIT_NS, {SITE_BYTES, SITE_RESIDENT}},
        {"allocations", "allocations", SITE_ALLOCATIONS, UNIT_COUNT, {SITE_TIME, SITE_BYTES}},
        {"bytes", "bytes", SITE_BYTES, UNIT_BYTES, {SITE_ALLOCATIONS, SITE_PEAK}},
        {"short-lived", "short_lived", SITE_SHORT_LIVED, UNIT_COUNT, {SITE_ALLOCATIONS, SITE_TIME}},
        {"resident", "resident_bytes", SITE_RESIDENT, UNIT_BYTES, {SITE_PEAK, SITE_LIVE}},
        {"at peak", "peak_bytes", SITE_PEAK, UNIT_BYTES, {SITE_RESIDENT, SITE_LIVE}},
        {"not freed at exit", "at_exit_bytes", SITE_LIVE, UNIT_BYTES, {SITE_GROWTH, SITE_PEAK}},
        {"growth", "growth_bytes", SITE_GROWTH, UNIT_BYTES, {SITE_LIVE, SITE_PEAK}},
        {"resident growth",
         "resident_growth_bytes",
         SITE_RESIDENT_GROWTH,
         UNIT_BYTES,
         {SITE_GROWTH, SITE_LIVE}},
        {"pinned", "pinned_bytes", SITE_PINNED, UNIT_BYTES, {SITE_LIVE, SITE_ALLOCATIONS}},
};

enum { CALLER_COLUMN = COUNT_OF(columns) + 1, BRIEF_COLUMNS = 5 };
enum { WIDEST_SITE = 72, AMPLE_SITE = 40, NARROWEST_SITE = 28, WIDEST_CALLER = 48 };

/* A smaller sum would be printed as 0. */
static const double least_shown = 0.5;

/* A leak of pages that are never touched is listed too, after those that raise RSS. */
static bool has_rank(const struct weighted *sums, enum site_measure rank)
{
	return sums[rank].sum >= least_shown ||
	       (rank == SITE_RESIDENT_GROWTH && sums[SITE_GROWTH].sum >= least_shown);
}

static GPtrArray *top_groups(const struct site_view *view, stack_labeller *label_of)
{
	GPtrArray *groups = group_stacks(view->stacks, label_of, view->rank);
	gint count = 0;
	EACH (const struct stack_group, group, groups)
		if (!view->top ||
		    ((guint)count < view->top && has_rank(group->measures, view->rank)))
			count++;
	g_ptr_array_set_size(groups, count);
	return groups;
}

/* The nearest caller that has a name says more than an offset does. */
static char *label_by_caller(const struct stack *stack)
{
	for (guint i = stack->site + 1; i < stack->frames->len; i++) {
		const struct named_frame *frame = stack_frame(stack, i);
		if (is_python_frame(stack_frame(stack, stack->site))
		            ? is_python_frame(frame)
		            : frame_has_name(frame) && !is_known_wrapper(frame))
			return g_strdup(frame->name);
	}
	return g_strdup("");
}

char *main_caller(const struct stack_group *group, enum site_measure rank)
{
	g_autoptr(GPtrArray) callers =
	        group_stacks(group->stacks, label_by_caller,
	                     has_rank(group->measures, rank) ? rank : SITE_BYTES);
	return shortened_name(((const struct stack_group *)callers->pdata[0])->label,
	                      WIDEST_CALLER);
}

static Table *table_of_measures(const char *first_title)
{
	g_autoptr(GString) titles = g_string_new(first_title);
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		g_string_append_printf(titles, "|%s>", columns[i].title);
	return table_new(g_string_append(titles, "|mostly from")->str);
}

static void add_measures(Table *table, const struct site_view *view, const struct weighted *sums)
{
	const double cost = sums[SITE_COST].sum;
	table_add_share(table, cost, cost > 0 ? view->profile->headline.working_ns : 0);
	for (size_t i = 1; i < COUNT_OF(columns); i++) {
		const enum site_measure measure = columns[i].measure;
		const bool is_shown = fabs(sums[measure].sum) >= least_shown ||
		                      (view->profile->heap.has_resident && has_rank(sums, measure));
		if (is_shown && (!view->brief || i < BRIEF_COLUMNS))
			table_add_estimate(table, columns[i].unit,
			                   site_estimate(view->profile, sums, measure));
		else
			table_add(table, "");
	}
}

guint site_column(enum site_measure measure)
{
	for (guint i = 0; i < COUNT_OF(columns); i++)
		if (columns[i].measure == measure)
			return i + 1;
	return 0;
}

Table *sites_table(const struct site_view *view)
{
	Table *table = table_of_measures("call site");
	g_autoptr(GPtrArray) groups = top_groups(view, label_by_site);
	EACH (const struct stack_group, group, groups) {
		g_autofree char *title = group_title(group);
		g_autofree char *site = shortened_name(title, WIDEST_SITE);
		g_autofree char *caller = main_caller(group, view->rank);
		table_add(table, site);
		add_measures(table, view, group->measures);
		table_add(table, caller);
	}
	return table;
}

/* A name that is deep in a tree gives up some of its indentation. */
static char *name_within(const char *text, int width)
{
	const int spaces = (int)strspn(text, " ");
	const int indent =
	        text_width(text) <= width ? spaces : MIN(spaces, MAX(width - NARROWEST_SITE, 0));
	g_autofree char *name = shortened_name(text + spaces, (size_t)(width - indent));
	return g_strdup_printf("%*s%s", indent, "", name);
}

/* Keeps the column if it fits in `room`, less what is reserved, and takes its width from that. */
static bool make_room(const Table *table, guint column, int *room, int reserved)
{
	const int width = table_column_width(table, column);
	if (width > *room - reserved)
		return false;
	*room -= width;
	return true;
}

/* The terminal's width goes first to the column of the order, then to its companions, the names,
 * the callers and the rest. Names with `indent` need that much more. */
static void print_fitted(Table *table, enum site_measure rank, int indent, FILE *out)
{
	const guint first = site_column(rank);
	const enum site_measure *companions = columns[first - 1].companions;
	const int names = table_column_width(table, 0);
	const int reserved[] = {MIN(names, NARROWEST_SITE), MIN(names, AMPLE_SITE + indent)};
	int room = terminal_width(out) - table_column_width(table, first);
	bool is_kept[CALLER_COLUMN] = {0};
	is_kept[first] = true;
	for (size_t i = 0; i < COUNT_OF(reserved); i++)
		is_kept[site_column(companions[i])] =
		        make_room(table, site_column(companions[i]), &room, reserved[i]);
	if (!make_room(table, CALLER_COLUMN, &room, names)) {
		table_replace(table, CALLER_COLUMN, name_within,
		              terminal_width(out) - (int)strlen("  mostly from "));
		table_move_under(table, CALLER_COLUMN);
	}
	for (guint column = 1; column < CALLER_COLUMN; column++)
		if (!is_kept[column] && !make_room(table, column, &room, names))
			table_hide_column(table, column);
	if (room < names)
		table_replace(table, 0, name_within, room);
	table_print(table, out);
}

void print_sites(const struct site_view *view, FILE *out)
{
	g_autoptr(Table) table = sites_table(view);
	print_fitted(table, view->rank, 0, out);
}

void print_sites_by_node(const struct site_view *view, FILE *out)
{
	g_autoptr(Table) table = table_of_measures("node");
	g_autoptr(GPtrArray) copies = summable_stacks(view->stacks);
	struct site_view summable = *view;
	summable.stacks = copies;
	g_autoptr(GPtrArray) groups = top_groups(&summable, label_by_node);
	EACH (const struct stack_group, group, groups) {
		table_add(table, group->label);
		add_measures(table, view, group->measures);
		table_end_row(table);
	}
	print_fitted(table, view->rank, 0, out);
}

Table *holdings_table(const struct profile *profile, const GPtrArray *stacks,
                      const struct footprint *footprint)
{
	static const enum site_measure measures[] = {HELD_AT_PEAK, HELD_AT_END, HELD_PER_SECOND};
	Table *table = table_new("owner|resident at peak>|at the end>|growth a second>");
	g_autoptr(GPtrArray) held = held_stacks(stacks, footprint);
	g_autoptr(GPtrArray) groups = group_stacks(held, label_by_site, HELD_AT_PEAK);
	EACH (const struct stack_group, group, groups) {
		g_autofree char *site = shortened_name(group->label, WIDEST_SITE);
		table_add(table, site);
		for (size_t i = 0; i < COUNT_OF(measures); i++)
			if (fabs(group->measures[measures[i]].sum) < least_shown)
				table_add(table, "");
			else
				table_add_estimate(
				        table, UNIT_BYTES,
				        site_estimate(profile, group->measures, measures[i]));
	}
	return table;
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
		if (stack->kept_by_runtime && stack->source->kind == SITE_HEAP)
			measures_add(sums, stack->measures);
	return site_estimate(view->profile, sums, SITE_LIVE);
}

enum { DEEPEST_INDENT = 40 };

struct site_tree {
	Table *table;
	const struct site_view *view;
	double least; /* smaller branches are left out */
	int step;     /* 1 towards the callers, or -1 towards the callees */
};

/* The stacks are copies, in which `site` is a cursor that moves by one frame at each level. */
static void add_branches(const struct site_tree *tree, const GPtrArray *stacks, int depth)
{
	g_autoptr(GPtrArray) groups = group_stacks(stacks, label_by_function, tree->view->rank);
	EACH (const struct stack_group, group, groups) {
		if (group->measures[tree->view->rank].sum <= tree->least)
			break;
		g_autofree char *name = shortened_name(group->label, WIDEST_SITE);
		table_add_format(tree->table, "%*s%s", MIN(depth, DEEPEST_INDENT), "", name);
		add_measures(tree->table, tree->view, group->measures);
		table_end_row(tree->table);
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
	g_autoptr(Table) table =
	        table_of_measures(top_down ? "caller, then callees" : "call site, then callers");
	g_autoptr(GPtrArray) copies = summable_stacks(view->stacks);
	double total = 0;
	EACH (struct stack, stack, copies) {
		stack->site = top_down ? stack->frames->len - 1 : stack->site;
		total += stack->measures[view->rank].sum;
	}
	struct site_tree tree = {.table = table, .view = view, .step = top_down ? -1 : 1};
	tree.least = view->top ? total / view->top : 0;
	add_branches(&tree, copies, 0);
	print_fitted(table, view->rank, DEEPEST_INDENT, out);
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
	for (size_t i = 1; i < COUNT_OF(columns); i++)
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
		g_autofree char *through = site_went_through(group->heaviest);
		set_text(row, "through", through);
		set_json(row, "kept_by_runtime", json_boolean(group->heaviest->kept_by_runtime));
		set_measures(row, view->profile, group->measures);
	}
	return list;
}
