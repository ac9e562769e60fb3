#include "reader/image.h"

#include "reader/rows.h"

#include <inttypes.h>

struct image {
	const struct destination *to;
	const char *input_name;
	struct log_process *process;
	struct sink *total, *part;
	GHashTable *thread_parts;
	struct superseded superseded;
	struct log_process levels; /* These are the part's own. */
};

static struct sink *add_sink(const struct image *image, char *part_title)
{
	const struct destination *to = image->to;
	struct profile *profile = part_title ? profile_new() : to->profile;
	if (part_title)
		profile->title = part_title;
	if (part_title && !to->options.take_part)
		g_ptr_array_add(to->profile->parts, profile);
	struct sink *sink = sink_new(part_title ? profile_open(profile) : to->total, &to->options,
	                             to->function_names, to->expansion);
	sink->process = image->process;
	return sink;
}

static void part_free(void *sink)
{
	struct open_profile *open = ((struct sink *)sink)->open;
	sink_free(sink);
	profile_close(open);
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
                        const struct log_process *process, struct superseded superseded)
{
	struct image *image = g_new0(struct image, 1);
	image->superseded = superseded;
	image->to = to;
	image->input_name = input_name;
	image->thread_parts = g_hash_table_new_full(NULL, NULL, NULL, part_free);
	image->total = add_sink(image, NULL);
	if (process) {
		image->total->process = image->process = sink_add_process(image->total, process);
		log_clear(LOG_PROCESS, image->process, PEAK); /* Its other lines give these. */
		/* Listed parts keep the order of their headers. The others can wait for a row. */
		if (!to->options.take_part)
			process_part(image);
	}
	return image;
}

static struct log_line without_superseded(struct log_line line, struct superseded superseded)
{
	const struct weighted resident = line.site.measures[SITE_RESIDENT];
	log_clear(line.type, &line.at,
	          (superseded.levels ? LEVEL : 0U) | (superseded.heap_peak ? PEAK : 0U));
	if (line.type == LOG_SITE)
		line.site.measures[SITE_RESIDENT] =
		        superseded.rss_peak ? (struct weighted){0} : resident;
	return line;
}

static void note_peaks(struct log_process *process, const struct log_line *line)
{
	if (line->type == LOG_HEAP)
		process->heap_peak = line->heap.peak;
	if (line->type == LOG_SITE)
		ADD(process->resident_bytes,
		    round_unsigned(line->site.measures[SITE_RESIDENT].sum));
}

static const char *add_to_total(struct image *image, const struct log_line *line)
{
	if (image->process)
		note_peaks(image->process, line);
	return sink_add(image->total, line);
}

const char *image_add(struct image *image, const struct log_line *line)
{
	if (line->type == LOG_END && image->process) {
		image->process->complete = !line->end.complete.present || line->end.complete.value;
		image->process->reason = profile_string(image->to->profile, line->end.reason);
	}
	note_peaks(&image->levels, line);
	const bool by_thread = image->to->options.split == SPLIT_THREAD && image->process &&
	                       line->thread_index.present;
	struct sink *part = by_thread ? thread_part(image, line) : process_part(image);
	const struct superseded *superseded = &image->superseded;
	const char *problem;
	if (superseded->levels || superseded->heap_peak || superseded->rss_peak) {
		const struct log_line kept = without_superseded(*line, *superseded);
		problem = add_to_total(image, &kept);
	} else {
		problem = add_to_total(image, line);
	}
	if (part && !problem)
		sink_add(part, line);
	return problem;
}

struct profile *image_end(struct image *image)
{
	if (image->process)
		process_part(image);
	struct profile *part = image->part ? image->part->profile : NULL;
	if (part && image->process) {
		struct log_process *own = sink_add_process(image->part, image->process);
		own->heap_peak = image->levels.heap_peak;
		own->resident_bytes = image->levels.resident_bytes;
		image->part->process = own;
	}
	sink_free(image->total);
	g_clear_pointer(&image->part, part_free);
	g_hash_table_unref(image->thread_parts);
	g_free(image);
	return part;
}
