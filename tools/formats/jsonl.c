/* JSON Lines: a flat row for each node and counter of each process, written as the logs are read.
 */
#include "formats/export.h"
#include "formats/json.h"

#include <math.h>

static void write_row(const char *record, const struct process *process, const json_t *values,
                      FILE *out)
{
	g_autoptr(json_t) row = json_pack(
	        "{ss so so so so so so}", "record", record, "host", json_of_text(process->host),
	        "exe", json_of_text(process->exe), "build", json_of_text(process->build),
	        "allocator", json_of_text(process->allocator), "pid", json_of_count(process->pid),
	        "start_ns", json_of_count(process->start_ns));
	g_autoptr(json_t) flat = json_flattened(values);
	const char *key;
	json_t *value;
	/* What was not measured is left out, which engines take better than null. */
	json_object_foreach(flat, key, value) if (!json_is_null(value)) json_object_set_new(
	        row, key,
	        json_is_boolean(value) ? json_integer(json_is_true(value)) : json_incref(value));
	json_dumpf(row, out, JSON_COMPACT);
	fputc('\n', out);
}

/* The root's row also carries the whole process, with the errors that let intervals be summed. */
static void add_process_figures(json_t *row, const struct profile *part)
{
	json_object_set_new(row, "wall_ns", json_of_count(part->wall_ns));
	json_object_set_new(row, "cpu_ns", json_of_count(part->cpu_ns));
	json_object_set_new(row, "thread_ns", json_of_count(part->thread_ns));
	json_object_set_new(row, "timed", json_boolean(part->allocator.best.known));
	json_object_set_new(row, "process_allocator_ns", json_of_estimate(part->allocator.best));
	json_object_set_new(row, "random_error_ns",
	                    json_real(round(sqrt(fmax(part->allocator.variance, 0)))));
	json_object_set_new(row, "systematic_error_ns",
	                    json_real(round(part->allocator.systematic)));
}

void write_json_lines(const struct profile *part, FILE *out)
{
	static const struct process several = {.exe = "", .host = "", .build = "", .allocator = ""};
	const struct process *process =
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
