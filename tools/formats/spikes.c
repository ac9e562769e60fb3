#include "formats/spikes.h"

#include "formats/text.h"

#include <inttypes.h>

/* A step has no kind of its own, and one name may be of several, so its parent's name decides. */
static const char *mark_of(const struct profile *profile, const GArray *steps,
                           const struct log_step *step)
{
	const struct name *name = g_hash_table_lookup(profile->names, step->name);
	const struct name *parent = g_hash_table_lookup(
	        profile->names, g_array_index(steps, struct log_step, step->parent).name);
	EACH (const struct node, node, profile->nodes)
		if (name && node->name == name && node->parent->name == parent)
			return kind_mark(node->kind);
	return name ? kind_mark(name->kind) : NULL;
}

static void add_step(Table *table, const struct profile *profile, const GArray *steps, guint index,
                     int depth)
{
	const struct log_step *step = &g_array_index(steps, struct log_step, index);
	g_autofree char *marked = marked_name(step->name, mark_of(profile, steps, step));
	table_add_format(table, "%*s%s", 2 * depth, "", marked);
	table_add_if(table, step->calls > 1, "%" PRIu64, step->calls);
	table_add_format(table, "%.1f", (double)step->inclusive_ns / NS_PER_US);
	table_add_format(table, "%.1f", (double)step->exclusive_ns / NS_PER_US);
	table_add_format(table, "%" PRIu64, step->allocations);
	table_add_if(table, step->stalls, "%" PRIu64 " (%s)", step->stalls,
	             AS_TIME(step->stall_ns));
	table_add(table, step->label);
	for (guint child = index + 1; child < steps->len; child++)
		if (g_array_index(steps, struct log_step, child).parent == index)
			add_step(table, profile, steps, child, depth + 1);
}

Table *spike_table(const struct profile *profile, const struct spike *spike)
{
	Table *table = table_new(
	        "scope|runs summed>|inclusive µs>|exclusive µs>|allocations>|stalls>|label");
	if (spike->steps->len)
		add_step(table, profile, spike->steps, 0, 0);
	return table;
}

char *spike_title(const struct spike *spike, const char *emphasis, const char *plain)
{
	const struct log_spike *line = &spike->line;
	g_autofree char *name = printable(line->name);
	return g_strdup_printf(
	        "%s%s took %s%s (limit %s), %s into pid %" PRIu64 ", thread %" PRIu64, emphasis,
	        name, AS_TIME(line->duration_ns), plain, AS_TIME(line->limit_ns),
	        AS_TIME(line->start_ns), line->pid, line->thread);
}
