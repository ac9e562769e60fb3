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
