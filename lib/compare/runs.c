#include "compare/runs.h"

#include "profile/lives.h"

static void run_free(void *run)
{
	g_ptr_array_unref(((struct run *)run)->processes);
	g_free(run);
}

static int starts_earlier(const void *left, const void *right)
{
	const struct log_process *a = *(void *const *)left, *b = *(void *const *)right;
	return COMPARE(a->start_ns, b->start_ns);
}

/* Returns the image that started this one, or null. Ids are reused, so it is the latest with the
 * id, and only if that was alive or had just ended. */
static const struct log_process *starter_of(const struct log_process *process, GHashTable *latest)
{
	enum { JUST_ENDED_NS = 1000000000 };
	g_autofree char *own_id = process_id(process, process->pid);
	g_autofree char *parent_id = process_id(process, process->ppid);
	const struct log_process *starter = g_hash_table_lookup(latest, own_id);
	if (!starter || !g_str_equal(starter->reason, "exec"))
		starter = g_hash_table_lookup(latest, parent_id);
	if (!starter || process->start_ns >= starter->start_ns + starter->wall_ns + JUST_ENDED_NS)
		return NULL;
	return starter;
}

/* `firsts` maps the start of an image to the latest window whose first process it was. */
static void join_series(struct run *window, GHashTable *firsts)
{
	const struct log_process *first = window->processes->pdata[0];
	const struct profile family = {.processes = window->processes};
	window->window_ns = (double)MAX(lives_elapsed_ns(&family), 1);
	struct run *previous = g_hash_table_lookup(firsts, &first->image_start_ns);
	window->previous = previous;
	if (previous)
		previous->next = window;
	EACH (struct log_process, process, window->processes)
		if (process->pid == first->pid)
			g_hash_table_insert(firsts, &process->image_start_ns, window);
}

GPtrArray *group_runs(const GPtrArray *processes)
{
	GPtrArray *runs = g_ptr_array_new_with_free_func(run_free);
	g_autoptr(GPtrArray) in_order = g_ptr_array_new();
	g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) by_number = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) by_process = g_hash_table_new(NULL, NULL);
	g_ptr_array_extend(in_order, (GPtrArray *)processes, NULL, NULL);
	g_ptr_array_sort(in_order, starts_earlier);
	EACH (struct log_process, process, in_order) {
		struct run *run = g_hash_table_lookup(by_number, &process->run);
		if (!run && !(process->image_start_ns && process->run))
			run = g_hash_table_lookup(by_process, starter_of(process, latest));
		if (!run) {
			run = g_new0(struct run, 1);
			run->processes = g_ptr_array_new();
			g_ptr_array_add(runs, run);
		}
		g_ptr_array_add(run->processes, process);
		g_hash_table_insert(by_process, process, run);
		g_hash_table_insert(latest, process_id(process, process->pid), process);
		if (process->run)
			g_hash_table_insert(by_number, &process->run, run);
	}
	g_autoptr(GHashTable) firsts = g_hash_table_new(g_int64_hash, g_int64_equal);
	EACH (struct run, run, runs)
		if (((struct log_process *)run->processes->pdata[0])->image_start_ns)
			join_series(run, firsts);
	return runs;
}

/* The processes that go on are read one after another, so their ends differ a little. */
bool run_has_outlasted(const struct run *window, const struct log_process *process)
{
	const double reading_ns = 20e6;
	const struct log_process *first = window->processes->pdata[0];
	const double end_ns =
	        (double)(process->start_ns - first->start_ns) + (double)process->wall_ns;
	return end_ns + reading_ns + window->window_ns / 100 < window->window_ns;
}

struct estimate run_peak_rss(const struct run *run)
{
	uint64_t largest = 0;
	for (; run; run = run->previous) {
		EACH (const struct log_process, process, run->processes) {
			if (!process->rss_bytes)
				return (struct estimate){.known = false};
			largest = MAX(largest, process->rss_bytes);
		}
	}
	return estimate_exact((double)largest);
}

struct estimate run_page_faults(const struct run *run)
{
	double sum = 0;
	EACH (const struct log_process, process, run->processes) {
		if (!process->minor_faults.present)
			return (struct estimate){.known = false};
		sum += (double)process->minor_faults.value + (double)process->major_faults;
	}
	return estimate_exact(sum);
}

struct weighted run_heap_peak(const struct run *run)
{
	struct weighted largest = {0};
	for (; run; run = run->previous) {
		struct profile family = {.processes = run->processes};
		EACH (const struct log_process, process, run->processes)
			weighted_add(&family.heap.peak, process->heap_peak);
		const struct weighted peak = lives_heap_peak(&family);
		if (peak.sum > largest.sum)
			largest = peak;
	}
	return largest;
}
