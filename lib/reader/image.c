#include "reader/image.h"

#include <inttypes.h>

struct image {
	const struct destination *to;
	const char *input_name;
	struct log_process *process;
	struct sink *total, *part;
	GHashTable *thread_parts;
};

static struct sink *add_sink(const struct image *image, char *part_title)
{
	const struct destination *to = image->to;
	struct profile *profile = part_title ? profile_new() : to->profile;
	if (part_title)
		profile->title = part_title;
	if (part_title && !to->options.take_part)
		g_ptr_array_add(to->profile->parts, profile);
	struct sink *sink = sink_new(profile, &to->options, to->function_names, to->expansion);
	sink->process = image->process;
	return sink;
}

/* A thread's first line is its wall.thread, which makes a process of it for its part. */
static struct sink *thread_part(struct image *image, const struct log_line *line)
{
	void *const index = GSIZE_TO_POINTER(line->thread_index.value);
	if (line->type != LOG_THREAD || g_hash_table_contains(image->thread_parts, index))
		return g_hash_table_lookup(image->thread_parts, index);
	const struct log_thread *thread = &line->thread;
	struct sink *part = add_sink(image, g_strdup_printf("pid %" PRIu64 ", thread %" PRIu64
	                                                    " (%s, tid %" PRIu64 ")",
	                                                    image->process->pid, thread->thread,
	                                                    thread->name, thread->tid));
	struct log_process *process = sink_add_process(part, image->process);
	process->wall_ns = process->thread_ns = thread->thread_ns;
	process->threads = thread->threads;
	process->cpu_ns = 0;
	process->minor_faults.present = false;
	process->complete = true;
	g_hash_table_insert(image->thread_parts, index, part);
	return part;
}

static struct sink *process_part(struct image *image)
{
	const struct log_process *process = image->process;
	if (image->to->options.split == SPLIT_PROCESS && !image->part)
		image->part = add_sink(image, process ? g_strdup_printf("%s, pid %" PRIu64,
		                                                        process->exe, process->pid)
		                                      : g_strdup(image->input_name));
	return image->part;
}

struct image *image_new(const struct destination *to, const char *input_name,
                        const struct log_process *process)
{
	struct image *image = g_new0(struct image, 1);
	image->to = to;
	image->input_name = input_name;
	image->thread_parts = g_hash_table_new_full(NULL, NULL, NULL, sink_free);
	image->total = add_sink(image, NULL);
	if (process) {
		image->total->process = image->process = sink_add_process(image->total, process);
		image->process->heap_peak = (struct weighted){0}; /* Its wall.heap gives it. */
		/* Listed parts keep the order of their headers. The others can wait for a row. */
		if (!to->options.take_part)
			process_part(image);
	}
	return image;
}

const char *image_add(struct image *image, const struct log_line *line)
{
	if (line->type == LOG_END && image->process) {
		image->process->complete = !line->end.complete.present || line->end.complete.value;
		image->process->reason = profile_string(image->to->profile, line->end.reason);
	}
	if (line->type == LOG_HEAP && image->process)
		image->process->heap_peak = line->heap.peak;
	const bool by_thread = image->to->options.split == SPLIT_THREAD && image->process &&
	                       line->thread_index.present;
	struct sink *part = by_thread ? thread_part(image, line) : process_part(image);
	const char *problem = sink_add(image->total, line);
	if (part && !problem)
		sink_add(part, line);
	return problem;
}

struct profile *image_end(struct image *image)
{
	if (image->process)
		process_part(image);
	struct profile *part = image->part ? image->part->profile : NULL;
	if (part && image->process)
		sink_add_process(image->part, image->process);
	sink_free(image->total);
	g_clear_pointer(&image->part, sink_free);
	g_hash_table_unref(image->thread_parts);
	g_free(image);
	return part;
}
