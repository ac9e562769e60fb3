#include "profile/lives.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A process starts or ends. */
struct moment {
	const struct log_process *process;
	uint64_t ns;
	int change;
};

static int earlier(const void *left, const void *right)
{
	const struct moment *a = left, *b = right;
	return a->ns != b->ns ? COMPARE(a->ns, b->ns) : COMPARE(b->change, a->change);
}

static int earlier_by_host(const void *left, const void *right)
{
	const struct moment *a = left, *b = right;
	const int order = strcmp(a->process->host, b->process->host);
	return order ? order : earlier(left, right);
}

static GArray *moments_of(const struct profile *profile, GCompareFunc order)
{
	GArray *moments = g_array_new(false, false, sizeof(struct moment));
	EACH (const struct log_process, process, profile->processes) {
		const struct moment life[] = {
		        {process, process->start_ns, 1},
		        {process, add_saturating(process->start_ns, process->wall_ns), -1}};
		g_array_append_vals(moments, life, COUNT_OF(life));
	}
	g_array_sort(moments, order);
	return moments;
}

uint64_t lives_elapsed_ns(const struct profile *profile)
{
	g_autoptr(GArray) moments = moments_of(profile, earlier_by_host);
	uint64_t elapsed_ns = profile->unlisted.total_ns;
	int alive = 0;
	EACH_VALUE (const struct moment, moment, moments) {
		if (alive)
			ADD(elapsed_ns, moment->ns - moment[-1].ns);
		alive += moment->change;
	}
	return elapsed_ns;
}

struct weighted lives_heap_peak(const struct profile *profile)
{
	g_autoptr(GArray) moments = moments_of(profile, earlier);
	/* An older merged log has only the sum of its members' peaks, which counts throughout. */
	struct weighted held = profile->heap.peak;
	EACH (const struct log_process, process, profile->processes) {
		held.sum -= process->heap_peak.sum;
		held.variance -= process->heap_peak.variance;
	}
	struct weighted most = held;
	EACH_VALUE (const struct moment, moment, moments) {
		held.sum += moment->change * moment->process->heap_peak.sum;
		held.variance += moment->change * moment->process->heap_peak.variance;
		if (held.sum > most.sum)
			most = held;
	}
	return most;
}

double lives_resident_share(const struct profile *profile)
{
	g_autoptr(GArray) moments = moments_of(profile, earlier);
	double held = 0, most = 0, all = 0;
	EACH_VALUE (const struct moment, moment, moments) {
		const double bytes = (double)moment->process->resident_bytes;
		held += moment->change * bytes;
		all += moment->change > 0 ? bytes : 0;
		most = fmax(most, held);
	}
	return all > 0 ? most / all : 1;
}

struct rss_step {
	uint64_t ns;
	double bytes;
};

static int earlier_step(const void *left, const void *right)
{
	const struct rss_step *a = left, *b = right;
	return a->ns != b->ns ? COMPARE(a->ns, b->ns) : COMPARE(a->bytes, b->bytes);
}

/* Files and shared memory are taken to be the same pages in every process. */
static uint64_t pooled_bytes(const struct footprint *footprint)
{
	const struct log_memory *memory = &footprint->memory;
	const struct log_split *split = memory->peak.rss_bytes ? &memory->peak : &memory->end;
	return MIN(add_saturating(split->file_bytes, split->shared_bytes), memory->rss_bytes);
}

/* A history has only floors. So the peak is put into its highest step, or stands for a whole life
 * if the history has nothing like it. */
static void add_rss_steps(GArray *steps, const struct footprint *footprint)
{
	const struct log_memory *memory = &footprint->memory;
	const struct log_point *points = (const void *)footprint->history->data;
	const double common = (double)memory->common_bytes;
	const double peak = fmax((double)(memory->rss_bytes - pooled_bytes(footprint)) - common, 0);
	uint64_t highest = 0;
	EACH_VALUE (const struct log_point, point, footprint->history)
		highest = MAX(highest, point->levels[LEVEL_RSS]);
	double level = 0;
	for (guint i = 0; i < MAX(footprint->history->len, 2) - 1; i++) {
		const bool has_step =
		        i + 1 < footprint->history->len && highest > memory->rss_bytes / 2;
		const uint64_t floor =
		        has_step ? MAX(points[i].levels[LEVEL_RSS], points[i + 1].levels[LEVEL_RSS])
		                 : highest;
		const double own =
		        floor == highest
		                ? peak
		                : CLAMP((double)floor - (double)memory->end.shared_bytes - common,
		                        0, peak);
		const struct rss_step step = {
		        footprint->start_ns + (has_step ? MIN(points[i].ns, memory->wall_ns) : 0),
		        own - level};
		g_array_append_val(steps, step);
		level = own;
	}
	g_array_append_vals(steps,
	                    &(struct rss_step){footprint->start_ns + memory->wall_ns, -level}, 1);
}

uint64_t lives_total_peak(const struct profile *profile)
{
	g_autoptr(GArray) steps = g_array_new(false, false, sizeof(struct rss_step));
	uint64_t pooled = 0;
	EACH (const struct footprint, footprint, profile->footprints) {
		add_rss_steps(steps, footprint);
		pooled = MAX(pooled, pooled_bytes(footprint));
	}
	g_array_sort(steps, earlier_step);
	double total = 0, most = 0;
	EACH_VALUE (const struct rss_step, step, steps)
		most = fmax(most, total += step->bytes);
	return MAX(round_unsigned(most + (double)pooled), profile->largest->memory.rss_bytes);
}

char *process_id(const struct log_process *process, uint64_t pid)
{
	return g_strdup_printf("%" PRIu64 " %s", pid, process->host);
}

/* Maps each process's id to its last image. */
static GHashTable *last_images(const struct profile *profile)
{
	GHashTable *images = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	EACH (struct log_process, process, profile->processes) {
		g_autofree char *id = process_id(process, process->pid);
		const struct log_process *other = g_hash_table_lookup(images, id);
		if (!other || process->start_ns > other->start_ns)
			g_hash_table_insert(images, g_steal_pointer(&id), process);
	}
	return images;
}

static const struct log_process *image_of(GHashTable *images, const struct log_process *neighbour,
                                          uint64_t pid)
{
	g_autofree char *id = process_id(neighbour, pid);
	return g_hash_table_lookup(images, id);
}

double lives_unlogged_cpu_ns(const struct profile *profile)
{
	/* The kernel and the loader work for an image before its log begins, and after it ends. */
	const double start_and_end_ns = 5e6;
	g_autoptr(GHashTable) images = last_images(profile);
	double unlogged_ns = 0;
	EACH (const struct log_process, process, profile->processes) {
		unlogged_ns += (double)process->children_cpu_ns;
		if (image_of(images, process, process->ppid))
			unlogged_ns -= (double)process->cpu_ns + (double)process->children_cpu_ns +
			               start_and_end_ns;
	}
	return fmax(unlogged_ns, 0);
}

const struct log_process *lives_lost_exec(const struct profile *profile)
{
	g_autoptr(GHashTable) images = last_images(profile);
	EACH (const struct log_process, process, profile->processes)
		if (g_str_equal(process->reason, "exec") &&
		    image_of(images, process, process->pid) == process &&
		    !image_of(images, process, process->ppid))
			return process;
	return NULL;
}
