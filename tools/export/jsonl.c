/* Writes JSON Lines: a flat row for each node and counter, led by the identity of its process. */
#include "export/export.h"

#include <math.h>

static void write_row(const char *record, const struct log_process *process, const json_t *values,
                      FILE *out)
{
	g_autoptr(json_t) row = json_object(), flat = json_flattened(values);
	set_text(row, "record", record);
	set_text(row, "host", process->host);
	set_text(row, "exe", process->exe);
	set_text(row, "build", process->build);
	set_text(row, "allocator", process->allocator);
	set_count(row, "pid", process->pid);
	set_count(row, "start_ns", process->start_ns);
	const char *key;
	json_t *value;
	/* Query engines take numbers better than booleans, and absent keys better than nulls. */
	json_object_foreach(flat, key, value)
	{
		if (json_is_boolean(value))
			set_count(row, key, json_is_true(value) ? 1 : 0);
		else if (!json_is_null(value))
			json_object_set(row, key, value);
	}
	write_json(row, JSON_COMPACT, out);
	fputc('\n', out);
}

/* The root's row also carries the whole process, with the errors that let intervals be summed. */
static void add_process_figures(json_t *row, const struct profile *part)
{
	set_count(row, "wall_ns", part->wall_ns);
	set_count(row, "cpu_ns", part->cpu_ns);
	set_count(row, "thread_ns", part->thread_ns);
	set_json(row, "timed", json_boolean(part->allocator.best.known));
	set_estimate(row, "process_allocator_ns", part->allocator.best);
	set_real(row, "random_error_ns", round(sqrt(fmax(part->allocator.variance, 0))));
	set_real(row, "systematic_error_ns", round(part->allocator.systematic));
	set_estimate(row, "process_first_touch_ns", part->headline.first_touch);
	if (part->headline.share.known)
		set_json(row, "working_ns", json_of_rounded(part->headline.working_ns));
	if (part->largest->memory.rss_bytes)
		set_count(row, "peak_rss_bytes", part->largest->memory.rss_bytes);
}

void write_json_lines(const struct profile *part, FILE *out)
{
	static const struct log_process several = {
	        .exe = "", .host = "", .build = "", .allocator = ""};
	const struct log_process *process =
	        part->processes->len == 1 ? part->processes->pdata[0] : &several;
	EACH (const struct node, node, part->nodes) {
		g_autoptr(json_t) row = json_of_node(node, part);
		if (!node->parent)
			add_process_figures(row, part);
		write_row("node", process, row, out);
	}
	g_autoptr(json_t) counters = json_of_counters(&(struct view){0}, part);
	for (size_t i = 0; i < json_array_size(counters); i++)
		write_row("counter", process, json_array_get(counters, i), out);
}
