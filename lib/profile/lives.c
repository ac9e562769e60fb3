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
	EACH (const struct log_process, process, profile->processes)
		weighted_subtract(&held, process->heap_peak);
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
	/* Processes have these pages in common, so only the largest amount counts. */
	bool is_pooled;
};

static int earlier_step(const void *left, const void *right)
{
	const struct rss_step *a = left, *b = right;
	return a->ns != b->ns ? COMPARE(a->ns, b->ns) : COMPARE(a->bytes, b->bytes);
}

static const struct log_split *largest_split(const struct log_memory *memory)
{
	return memory->peak.rss_bytes ? &memory->peak : &memory->end;
}

static uint64_t pooled_bytes(const struct log_memory *memory)
{
	const struct log_split *split = largest_split(memory);
	return MIN(add_saturating(split->file_bytes, split->shared_bytes), memory->rss_bytes);
}

static void add_span(GArray *steps, const struct footprint *footprint, uint64_t from_ns,
                     uint64_t to_ns, double bytes)
{
	const uint64_t start_ns = footprint->start_ns, wall_ns = footprint->memory.wall_ns;
	const struct rss_step span[] = {{.ns = start_ns + MIN(from_ns, wall_ns), .bytes = bytes},
	                                {.ns = start_ns + MIN(to_ns, wall_ns), .bytes = -bytes}};
	if (span[0].ns < span[1].ns)
		g_array_append_vals(steps, span, COUNT_OF(span));
}

static void add_pooled_span(GArray *steps, const struct footprint *footprint, uint64_t bytes)
{
	const guint first = steps->len;
	if (bytes)
		add_span(steps, footprint, 0, UINT64_MAX, (double)bytes);
	for (guint i = first; i < steps->len; i++)
		g_array_index(steps, struct rss_step, i).is_pooled = true;
}

static bool had_one_brief_peak(const struct footprint *footprint)
{
	double mean_bytes = 0;
	EACH_VALUE (const struct holding, holding, footprint->holdings)
		mean_bytes += holding->mean_bytes;
	return footprint->memory.peak_ns && mean_bytes > 0 &&
	       mean_bytes < (double)footprint->memory.rss_bytes / 4;
}

/* A history has only floors, so the peak is put into its highest step. If the history has nothing
 * like it, a brief peak lasts for a step before its moment, and any other for the whole life. */
static void add_private_spans(GArray *steps, const struct footprint *footprint)
{
	const uint64_t steps_in_a_life = 16;
	const struct log_memory *memory = &footprint->memory;
	const struct log_point *points = (const void *)footprint->history->data;
	const double common = (double)memory->common_bytes;
	const double not_own = common + (double)memory->end.shared_bytes;
	const double peak = fmax((double)(memory->rss_bytes - pooled_bytes(memory)) - common, 0);
	uint64_t highest = 0;
	EACH_VALUE (const struct log_point, point, footprint->history)
		highest = MAX(highest, point->levels[LEVEL_RSS]);
	const bool has_peak = highest > memory->rss_bytes / 2;
	if (footprint->history->len < 2 || (!has_peak && !had_one_brief_peak(footprint)))
		return add_span(steps, footprint, 0, UINT64_MAX, peak);
	for (guint i = 1; i < footprint->history->len; i++) {
		const uint64_t floor =
		        MAX(points[i - 1].levels[LEVEL_RSS], points[i].levels[LEVEL_RSS]);
		const uint64_t from_ns = points[i - 1].ns;
		const uint64_t to_ns = i + 1 < footprint->history->len ? points[i].ns : UINT64_MAX;
		const double usual = CLAMP((double)floor - not_own, 0, peak);
		const uint64_t rise_ns =
		        rise_between(memory->wall_ns / steps_in_a_life, memory->peak_ns);
		add_span(steps, footprint, from_ns, to_ns,
		         has_peak && floor == highest ? peak : usual);
		if (!has_peak)
			add_span(steps, footprint, MAX(from_ns, rise_ns),
			         MIN(to_ns, memory->peak_ns), peak - usual);
	}
}

static int larger_step(const void *left, const void *right, void *unused)
{
	(void)unused;
	const struct rss_step *a = left, *b = right;
	return COMPARE(fabs(b->bytes), fabs(a->bytes));
}

static double most_at_once(GArray *steps)
{
	g_array_sort(steps, earlier_step);
	g_autoptr(GSequence) pools = g_sequence_new(NULL);
	double total = 0, most = 0;
	EACH_VALUE (struct rss_step, step, steps) {
		if (!step->is_pooled)
			total += step->bytes;
		else if (step->bytes > 0)
			g_sequence_insert_sorted(pools, step, larger_step, NULL);
		else
			g_sequence_remove(g_sequence_lookup(pools, step, larger_step, NULL));
		const struct rss_step *largest =
		        g_sequence_is_empty(pools)
		                ? NULL
		                : g_sequence_get(g_sequence_get_begin_iter(pools));
		most = fmax(most, total + (largest ? largest->bytes : 0));
	}
	return most;
}

/* A parent may have read what its children left, so that is its own only once they have ended. */
static void add_sole_span(GArray *steps, const struct profile *profile,
                          const struct footprint *parent)
{
	const uint64_t least_bytes = 1 << 20;
	if (parent->memory.sole_bytes < least_bytes || !parent->process)
		return;
	uint64_t from_ns = 0;
	EACH (const struct footprint, child, profile->footprints) {
		const uint64_t end_ns =
		        rise_between(parent->start_ns, child->start_ns + child->memory.wall_ns);
		if (child->process && child->process->ppid == parent->process->pid &&
		    end_ns < parent->memory.wall_ns)
			from_ns = MAX(from_ns, end_ns);
	}
	add_span(steps, parent, from_ns, UINT64_MAX, (double)parent->memory.sole_bytes);
}

/* Files are taken to be the same pages in every process. Shared memory is at least the most that
 * any one has, and at least the sum of what each has alone. */
uint64_t lives_total_peak(const struct profile *profile)
{
	g_autoptr(GArray) with_pooled = g_array_new(false, false, sizeof(struct rss_step));
	EACH (const struct footprint, footprint, profile->footprints)
		add_private_spans(with_pooled, footprint);
	g_autoptr(GArray) with_sole = g_array_copy(with_pooled);
	EACH (const struct footprint, footprint, profile->footprints) {
		add_pooled_span(with_pooled, footprint, pooled_bytes(&footprint->memory));
		add_pooled_span(with_sole, footprint,
		                largest_split(&footprint->memory)->file_bytes);
		add_sole_span(with_sole, profile, footprint);
	}
	return MAX(round_unsigned(fmax(most_at_once(with_pooled), most_at_once(with_sole))),
	           profile->largest->memory.rss_bytes);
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
