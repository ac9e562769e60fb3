#include "report/data.h"

#include "formats/sites.h"
#include "formats/spikes.h"
#include "formats/text.h"
#include "formats/verdict.h"
#include "report/charts.h"
#include "report/ends.h"
#include "report/flames.h"
#include "report/overview.h"

enum { NODES_SHOWN = 2000, MOST_HINTS = 3, PROCESSES_SHOWN = 500, OWNERS_SHOWN = 16 };

/* A cell is its text, or [text, number], or [text, number, the ends of its interval]. */
static json_t *json_of_cell(struct table_cell cell)
{
	if (!cell.figure.known || !*cell.text)
		return json_of_text(cell.text);
	return json_pack("[s o o*]", cell.text, json_of_real(cell.figure.value),
	                 json_of_ends(cell.unit, cell.figure));
}

/* The table is freed. */
static json_t *json_of_table(Table *table)
{
	json_t *columns = json_array(), *rows = json_array();
	for (guint column = 0; column < table_columns(table); column++) {
		const struct table_cell title = table_cell(table, 0, column);
		if (title.text)
			append_json(columns, json_pack("{ss sb}", "title", title.text, "numeric",
			                               title.right_aligned));
	}
	for (guint row = 1; row < table_rows(table); row++) {
		json_t *cells = set_json(append_json(rows, json_object()), "cells", json_array());
		for (guint column = 0; column < table_columns(table); column++) {
			const struct table_cell cell = table_cell(table, row, column);
			if (cell.text)
				append_json(cells, json_of_cell(cell));
		}
	}
	table_free(table);
	return json_pack("{so so s[]}", "columns", columns, "rows", rows, "notes");
}

static json_t *row_of(const json_t *table, guint index)
{
	return json_array_get(json_object_get(table, "rows"), index);
}

static void add_note(json_t *table, json_t *note)
{
	append_json(json_object_get(table, "notes"), note);
}

static json_t *json_of_tree(const struct view *view, const struct profile *profile)
{
	guint left_out;
	g_autoptr(GPtrArray) nodes = view_nodes(view, profile, &left_out);
	json_t *table = json_of_table(tree_table(nodes, profile));
	for (guint i = 0; i < nodes->len; i++)
		set_count(row_of(table, i), "depth", ((const struct node *)nodes->pdata[i])->depth);
	if (left_out)
		add_note(table, json_sprintf("%u smaller nodes are left out.", left_out));
	if (profile->off_work_ns > 0)
		add_note(table, json_sprintf("Percentages are of work, which leaves out %s of "
		                             "idle, gc, system and ignored time.",
		                             AS_TIME(profile->off_work_ns)));
	return table;
}

/* Lists each row as [its index, its caller], in the order that `sites` has for this rank. */
static json_t *json_of_order(const GPtrArray *stacks, GHashTable *rows, enum site_measure rank)
{
	json_t *order = json_array();
	g_autoptr(GPtrArray) groups = group_stacks(stacks, label_by_site, rank);
	EACH (const struct stack_group, group, groups) {
		/* The only caller of a row is in its cells already. */
		g_autofree char *caller = group->stacks->len > 1 ? main_caller(group, rank) : NULL;
		g_autofree char *safe = caller ? printable(caller) : NULL;
		append_json(order,
		            json_pack("[i s*]",
		                      GPOINTER_TO_INT(g_hash_table_lookup(rows, group->label)),
		                      safe));
	}
	return order;
}

/* Every site is there, since any of them may come first in some column. */
static json_t *json_of_sites(const struct profile *profile, const GPtrArray *stacks)
{
	const struct site_view view = {
	        .profile = profile, .stacks = stacks, .rank = default_rank(profile)};
	g_autoptr(GPtrArray) groups = group_stacks(stacks, label_by_site, view.rank);
	g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < groups->len; i++)
		g_hash_table_insert(rows, ((struct stack_group *)groups->pdata[i])->label,
		                    GINT_TO_POINTER(i));
	Table *cells = sites_table(&view);
	json_t *orders = json_object();
	for (enum site_measure rank = 0; rank < SITE_MEASURES; rank++) {
		const char *title = table_cell(cells, 0, site_column(rank)).text;
		if (site_column(rank) && title)
			set_json(orders, title, json_of_order(stacks, rows, rank));
	}
	json_t *table = json_of_table(cells);
	set_json(table, "orders", orders);
	for (guint i = 0; i < groups->len; i++) {
		g_autofree char *name =
		        printable(((const struct stack_group *)groups->pdata[i])->label);
		set_text(row_of(table, i), "whole", name);
	}
	const struct estimate kept = runtime_bytes(&view);
	if (kept.value > 0)
		add_note(table,
		         json_sprintf(
		                 RUNTIME_MARK
		                 " Kept until exit by the C and C++ runtimes, and not leaked: %s.",
		                 human_estimate(UNIT_BYTES, kept).text));
	g_autoptr(GPtrArray) hints = site_hints(&view, MOST_HINTS);
	EACH (const char, hint, hints) {
		g_autofree char *text = printable(hint);
		add_note(table, json_of_text(text));
	}
	return table;
}

static json_t *json_of_counter_table(const struct view *view, const struct profile *profile)
{
	guint left_out;
	json_t *table = json_of_table(counters_table(view, profile, &left_out));
	if (left_out)
		add_note(table, json_sprintf("%u more rows are left out.", left_out));
	return table;
}

static json_t *json_of_spike_tables(const struct view *view, const struct profile *profile)
{
	json_t *list = json_array();
	g_autoptr(GPtrArray) spikes = view_spikes(view, profile);
	EACH (const struct spike, spike, spikes) {
		g_autofree char *start = spike_title(spike, "", ""),
		                *details = spike_details(spike);
		g_autofree char *title = g_strconcat(start, *details ? ", " : "", details, NULL);
		set_text(append_json(list, json_of_table(spike_table(profile, spike))), "title",
		         title);
	}
	return list;
}

/* The process that the verdict is about comes first. */
static json_t *json_of_owners(const struct profile *profile, const GPtrArray *stacks,
                              const GArray *findings)
{
	g_autoptr(GPtrArray) footprints = largest_footprints(profile, OWNERS_SHOWN);
	const struct footprint *first = notable_death(profile);
	EACH_VALUE (const struct finding, finding, findings)
		first = first ? first : finding->footprint;
	if (first && first->process) {
		g_ptr_array_remove(footprints, (void *)first);
		g_ptr_array_insert(footprints, 0, (void *)first);
	}
	json_t *list = json_array();
	EACH (const struct footprint, footprint, footprints) {
		if (!footprint->history->len)
			continue;
		json_t *table = append_json(
		        list, json_of_table(holdings_table(profile, stacks, footprint)));
		g_autofree char *title = process_title(footprint->process);
		set_text(table, "title", title);
		set_json(table, "chart", report_owners_chart(footprint));
	}
	return list;
}

json_t *report_data(struct profile *profile, char **logs)
{
	const struct view view = {.top = NODES_SHOWN};
	g_autoptr(GPtrArray) stacks = profile_stacks(profile, NAME_ALL_FRAMES);
	g_autoptr(GPtrArray) names = view_names(&view, profile);
	g_autoptr(GArray) findings = find_remedies(profile);
	json_t *data = json_object();
	set_json(data, "overview", report_overview(profile, findings, logs));
	set_json(data, "charts", report_charts(profile));
	set_json(data, "flames", report_flames(profile, stacks, findings));
	set_json(data, "memory", json_of_table(memory_table(profile)));
	set_json(data, "processes", json_of_table(processes_table(profile, PROCESSES_SHOWN)));
	set_json(data, "owners", json_of_owners(profile, stacks, findings));
	set_json(data, "stages", json_of_tree(&view, profile));
	set_json(data, "sites", json_of_sites(profile, stacks));
	set_json(data, "names", json_of_table(names_table(names, profile)));
	set_json(data, "durations", json_of_table(durations_table(names)));
	set_json(data, "counters", json_of_counter_table(&view, profile));
	set_json(data, "stalls", json_of_table(stalls_table(&(struct view){0}, profile)));
	set_json(data, "spikes", json_of_spike_tables(&view, profile));
	return data;
}
