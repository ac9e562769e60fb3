#include "formats/sites.h"

#include "cli/table.h"
#include "profile/estimate.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The nearest caller that has a name says more than an offset does. */
static const char *caller_of(const struct stack *stack)
{
	const struct named_frame *frame;
	for (guint i = stack->site + 1; (frame = stack_frame(stack, i)); i++)
		if (!strstr(frame->symbol.function, "+0x") && !frame->in_runtime &&
		    strcmp(frame->symbol.function, "_start") != 0)
			return frame->symbol.function;
	return "";
}

#define MEASURE_TITLES "allocator>|%>|allocations>|bytes>|short-lived>|at peak>|not freed at exit>"

static void add_measures(Table *table, const struct profile *profile,
                         const struct weighted *measures, bool wide)
{
	const struct estimate time = site_estimate(profile, measures, SITE_TIME);
	const double allocations = measures[SITE_ALLOCATIONS].sum;
	table_text(table, time.value > 0 ? human_estimate(UNIT_NS, time).text : "");
	table_text(table,
	           time.value > 0 ? human_share(time.value, (double)profile->thread_ns).text : "");
	for (enum site_measure i = 0; i < SITE_MEASURES; i++) {
		const bool shown = measures[i].sum >= 0.5 && (wide || i <= SITE_BYTES);
		if (i == SITE_SHORT_LIVED)
			table_text(table, shown ? human_share(fmin(measures[i].sum, allocations),
			                                      allocations)
			                                  .text
			                        : "");
		else if (i != SITE_TIME)
			table_text(table,
			           shown ? human_estimate(i == SITE_ALLOCATIONS ? UNIT_COUNT
			                                                        : UNIT_BYTES,
			                                  site_estimate(profile, measures, i))
			                           .text
			                 : "");
	}
}

static guint rows_shown(const GPtrArray *rows, enum site_measure rank, guint top)
{
	guint count = 0;
	while (count < rows->len &&
	       (!top || (count < top &&
	                 ((struct stack_group *)rows->pdata[count])->measures[rank].sum >= 0.5)))
		count++;
	return count;
}

void print_sites(const GPtrArray *stacks, const struct profile *profile, enum site_measure rank,
                 guint top, bool wide, FILE *out)
{
	g_autoptr(Table) table = table_new("call site|" MEASURE_TITLES "|mostly from");
	g_autoptr(GPtrArray) rows = group_stacks(stacks, label_by_site, rank);
	for (guint i = 0, count = rows_shown(rows, rank, top); i < count; i++) {
		const struct stack_group *row = rows->pdata[i];
		table_text(table, row->label);
		add_measures(table, profile, row->measures, wide);
		table_text(table, caller_of(row->heaviest));
	}
	table_print(table, out);
}

void print_site_nodes(const GPtrArray *stacks, const struct profile *profile,
                      enum site_measure rank, guint top, FILE *out)
{
	g_autoptr(Table) table = table_new("node|" MEASURE_TITLES);
	g_autoptr(GPtrArray) rows = group_stacks(stacks, label_by_node, rank);
	for (guint i = 0, count = rows_shown(rows, rank, top); i < count; i++) {
		table_text(table, ((struct stack_group *)rows->pdata[i])->label);
		add_measures(table, profile, ((struct stack_group *)rows->pdata[i])->measures,
		             true);
	}
	table_print(table, out);
}

struct branching {
	Table *table;
	const struct profile *profile;
	enum site_measure rank;
	double least; /* smaller branches are left out */
	int step;     /* through a stack's frames */
};

/* Here a stack's `site` is a cursor, so the stacks are copies. */
static void add_branches(const struct branching *tree, const GPtrArray *stacks, int depth)
{
	g_autoptr(GPtrArray) rows = group_stacks(stacks, label_by_function, tree->rank);
	EACH (const struct stack_group, row, rows) {
		if (row->measures[tree->rank].sum <= tree->least)
			break;
		table_cell(tree->table, "%*s%s", MIN(depth, 40), "", row->label);
		add_measures(tree->table, tree->profile, row->measures, true);
		g_autoptr(GPtrArray) further = g_ptr_array_new_with_free_func(g_free);
		EACH (const struct stack, stack, stacks) {
			struct stack moved = *stack;
			moved.site += (guint)tree->step;
			if (stack_frame(&moved, moved.site) &&
			    strcmp(stack_frame(stack, stack->site)->symbol.function, row->label) ==
			            0)
				g_ptr_array_add(further, g_memdup2(&moved, sizeof moved));
		}
		add_branches(tree, further, depth + 1);
	}
}

void print_site_tree(const GPtrArray *stacks, const struct profile *profile, enum site_measure rank,
                     guint top, bool top_down, FILE *out)
{
	g_autoptr(Table) table = table_new(top_down ? "caller, then callees|" MEASURE_TITLES
	                                            : "call site, then callers|" MEASURE_TITLES);
	g_autoptr(GPtrArray) starts = g_ptr_array_new_with_free_func(g_free);
	double total = 0;
	EACH (const struct stack, stack, stacks) {
		struct stack *start = g_memdup2(stack, sizeof *stack);
		start->site = top_down ? stack->frames->len - 1 : stack->site;
		g_ptr_array_add(starts, start);
		total += stack->measures[rank].sum;
	}
	add_branches(
	        &(struct branching){table, profile, rank, top ? total / top : 0, top_down ? -1 : 1},
	        starts, 0);
	table_print(table, out);
}

void print_sizes(const struct profile *profile, FILE *out)
{
	g_autoptr(Table) table = table_new("size up to>|allocations>|bytes>|");
	double most = 0;
	for (size_t i = 0; i < RECORD_SIZE_BUCKETS; i++)
		most = fmax(most, profile->sizes[i].allocations.sum);
	for (size_t i = 0; i < RECORD_SIZE_BUCKETS; i++) {
		const struct record_size *size = &profile->sizes[i];
		if (size->allocations.sum <= 0)
			continue;
		g_autofree char *bar =
		        g_strnfill((gsize)ceil(40 * size->allocations.sum / most), '#');
		table_text(table, human(UNIT_BYTES, ldexp(1, (int)i)).text);
		table_text(
		        table,
		        human_estimate(UNIT_COUNT, estimate_of_weighted(size->allocations)).text);
		table_text(table,
		           human_estimate(UNIT_BYTES, estimate_of_weighted(size->bytes)).text);
		table_text(table, bar);
	}
	table_print(table, out);
}

static json_t *json_of_measures(const struct profile *profile, const struct weighted *measures,
                                json_t *object)
{
	static const char *const keys[SITE_MEASURES] = {"allocations",  "bytes",
	                                                "allocator_ns", "short_lived",
	                                                "peak_bytes",   "at_exit_bytes"};
	for (enum site_measure i = 0; i < SITE_MEASURES; i++)
		json_object_set_new(object, keys[i],
		                    json_of_estimate(site_estimate(profile, measures, i)));
	return object;
}

json_t *json_of_stacks(const GPtrArray *stacks, const struct profile *profile,
                       enum site_measure rank, guint top)
{
	json_t *list = json_array();
	g_autoptr(GPtrArray) rows = group_stacks(stacks, label_by_all_frames, rank);
	for (guint i = 0, count = rows_shown(rows, rank, top); i < count; i++) {
		const struct stack_group *row = rows->pdata[i];
		json_t *frames = json_array();
		EACH_VALUE (const struct named_frame, frame, row->heaviest->frames) {
			const struct symbol *symbol = &frame->symbol;
			json_array_append_new(
			        frames,
			        json_pack("{so so so so}", "function",
			                  json_of_text(symbol->function), "file",
			                  json_of_text(*symbol->file ? symbol->file : NULL), "line",
			                  symbol->line ? json_of_count(symbol->line) : json_null(),
			                  "module", json_of_text(frame->module)));
		}
		json_array_append_new(
		        list, json_of_measures(profile, row->measures,
		                               json_pack("{so si}", "frames", frames, "site_frame",
		                                         (int)row->heaviest->site)));
	}
	return list;
}

json_t *json_of_sites(const GPtrArray *stacks, const struct profile *profile, guint top)
{
	json_t *list = json_array();
	g_autoptr(GPtrArray) rows = group_stacks(
	        stacks, label_by_site, profile->allocator.best.known ? SITE_TIME : SITE_BYTES);
	for (guint i = 0; i < MIN(top, rows->len); i++) {
		const struct stack_group *row = rows->pdata[i];
		json_array_append_new(
		        list, json_of_measures(profile, row->measures,
		                               json_pack("{so so}", "site",
		                                         json_of_text(row->label), "caller",
		                                         json_of_text(caller_of(row->heaviest)))));
	}
	return list;
}
