#include "compare/figures.h"

#include "compare/runs.h"
#include "profile/estimate.h"
#include "profile/memory.h"

#include <inttypes.h>

/* The figures of one log, which may be a merged one. Those of a run are gathered in the tally of
 * the log in which it begins. */
struct tally {
	GHashTable *amounts;   /* struct change -> struct amount */
	double runs;           /* that begin in this log */
	struct tally *start;   /* of a run that goes on in this log */
	const struct run *run; /* the last that begins in this log, or null */
};

struct amount {
	struct estimate sum;
	struct name durations; /* For a percentile, this has a histogram and a maximum. */
};

struct reading {
	struct comparison *comparison;
	struct run_set *set;
	enum side side;
	GPtrArray *tallies;
	GHashTable *tally_by_process;
};

static void amount_free(void *data)
{
	struct amount *amount = data;
	g_clear_pointer(&amount->durations.histogram, g_array_unref);
	g_free(amount);
}

static void tally_free(void *tally)
{
	g_hash_table_unref(((struct tally *)tally)->amounts);
	g_free(tally);
}

static void add_durations(struct name *sum, const struct name *name)
{
	if (!sum->histogram)
		sum->histogram = g_array_new(false, true, sizeof(uint64_t));
	g_array_set_size(sum->histogram, MAX(sum->histogram->len, name->histogram->len));
	for (guint i = 0; i < name->histogram->len; i++)
		ADD(g_array_index(sum->histogram, uint64_t, i),
		    g_array_index(name->histogram, uint64_t, i));
	sum->flat.max_ns = MAX(sum->flat.max_ns, name->flat.max_ns);
}

static struct amount *amount_of(struct tally *tally, struct change *change)
{
	if (!g_hash_table_contains(tally->amounts, change))
		g_hash_table_insert(tally->amounts, change, g_new0(struct amount, 1));
	return g_hash_table_lookup(tally->amounts, change);
}

static void add_value(struct tally *tally, struct change *change, struct estimate value)
{
	struct estimate *sum = &amount_of(tally, change)->sum;
	if (!change->is_maximum)
		*sum = estimate_sum(*sum, value);
	else if (value.value > sum->value)
		*sum = value;
}

/* The spread between runs stands in for the intervals of time and allocator time. */
static struct estimate without_interval(struct estimate estimate)
{
	estimate.low = estimate.high = estimate.value;
	return estimate;
}

static void add_node(const struct reading *reading, struct tally *tally, const struct profile *log,
                     const struct node *node)
{
	const bool is_root = !node->parent;
	const struct estimate allocator = without_interval(node->subtree.allocator);
	const struct estimate touch =
	        is_root ? log->headline.first_touch : node->subtree.first_touch;
	const struct estimate values[NODE_METRICS] = {
	        [METRIC_ALLOCATIONS] = estimate_exact((double)node->subtree.allocations),
	        [METRIC_BYTES] = estimate_exact((double)node->subtree.bytes),
	        [METRIC_TIME] =
	                estimate_exact(is_root ? (double)log->wall_ns : node->inclusive.value),
	        [METRIC_ALLOCATOR_TIME] = allocator,
	        [METRIC_FIRST_TOUCH] = touch,
	        [METRIC_HEADLINE] = estimate_sum(allocator, touch),
	};
	g_autofree char *path = node_path(node, "/");
	const enum row_kind kind = is_root ? ROW_TOTAL : ROW_NODE;
	for (enum metric metric = 0; metric < NODE_METRICS; metric++)
		add_value(tally, comparison_change(reading->comparison, kind, metric, path),
		          values[metric]);
}

static void add_names(const struct reading *reading, struct tally *tally, const struct profile *log)
{
	g_autoptr(GPtrArray) names = sorted_values(log->names, NULL);
	EACH (const struct name, name, names) {
		if (!name->histogram)
			continue;
		struct change *change =
		        comparison_change(reading->comparison, ROW_NAME, METRIC_P99, name->text);
		add_durations(&amount_of(tally, change)->durations, name);
	}
}

static void add_counters(const struct reading *reading, struct tally *tally,
                         const struct profile *log)
{
	g_autoptr(GArray) counters = profile_counter_rows(log);
	EACH_VALUE (const struct counter, counter, counters) {
		g_autofree char *keyed =
		        g_strdup_printf("%s[%" PRId64 "]", counter->name, counter->key);
		struct change *change =
		        comparison_change(reading->comparison, ROW_COUNTER, METRIC_COUNTER,
		                          counter->keyed ? keyed : counter->name);
		change->is_maximum = counter->kind == KIND_HIGH_WATER;
		add_value(tally, change, estimate_exact((double)counter_figure(counter)));
	}
}

/* A figure that only some of the processes measured would read low, so it counts as unmeasured. */
static void note_unmeasured(bool *unmeasured, const struct profile *log)
{
	const bool is_headerless = log->unlisted.count || log->unlisted.total_ns;
	const guint processes = log->processes->len;
	bool has_times = log->allocator.best.known, has_heap = log->has_heap && !is_headerless;
	double peaks = 0;
	EACH (const struct log_process, process, log->processes) {
		has_times &= process_mode(process) >= MODE_FULL;
		has_heap &= !g_str_equal(process->stacks, stacks_names[STACKS_OFF]);
		peaks += process->heap_peak.sum;
	}
	const bool has_touch = log->touch.processes >= processes && !is_headerless;
	unmeasured[METRIC_BYTES] |= is_headerless;
	unmeasured[METRIC_ALLOCATOR_TIME] |= !has_times;
	unmeasured[METRIC_FIRST_TOUCH] |= !has_touch;
	unmeasured[METRIC_HEADLINE] |= !has_times || !has_touch;
	unmeasured[METRIC_PEAK_RSS] |= is_headerless;
	/* An older merged log lacks the peaks of its members. */
	unmeasured[METRIC_PEAK_HEAP] |= !has_heap || (peaks == 0 && log->heap.peak.sum > 0);
	unmeasured[METRIC_LIVE_HEAP] |= !has_heap;
	unmeasured[METRIC_PAGE_FAULTS] |= is_headerless;
}

/* The copy outlives the profile that holds the original's strings. */
static struct log_process *copy_process(const struct log_process *process)
{
	struct log_process *copy = g_memdup2(process, sizeof *process);
	const struct log_schema *schema = &log_schemas[LOG_PROCESS];
	for (size_t i = 0; i < schema->key_count; i++) {
		const char **text = (const char **)((char *)copy + schema->keys[i].offset);
		if (schema->keys[i].value == VALUE_TEXT)
			*text = g_intern_string(*text);
	}
	return copy;
}

static void add_log(struct profile *log, void *context)
{
	const struct reading *reading = context;
	struct tally *tally = g_new0(struct tally, 1);
	tally->amounts = g_hash_table_new_full(NULL, NULL, NULL, amount_free);
	tally->runs = (double)MAX(log->unlisted.count, log->processes->len ? 0 : 1);
	g_ptr_array_add(reading->tallies, tally);
	EACH (const struct log_process, process, log->processes) {
		struct log_process *copy = copy_process(process);
		g_ptr_array_add(reading->set->processes, copy);
		g_hash_table_insert(reading->tally_by_process, copy, tally);
	}
	note_unmeasured(reading->set->unmeasured, log);
	EACH (const struct node, node, log->nodes)
		add_node(reading, tally, log, node);
	add_names(reading, tally, log);
	add_counters(reading, tally, log);
	add_value(tally, comparison_change(reading->comparison, ROW_TOTAL, METRIC_LIVE_HEAP, ""),
	          heap_estimate(log, log->heap.live));
}

static void add_tally(struct tally *sum, const struct tally *tally)
{
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, tally->amounts);
	for (void *change, *data; g_hash_table_iter_next(&iterator, &change, &data);) {
		const struct amount *amount = data;
		add_value(sum, change, amount->sum);
		if (amount->durations.histogram)
			add_durations(&amount_of(sum, change)->durations, &amount->durations);
	}
}

/* What a worker that came and went in a series has left unfreed is a sum, and not a level. So it
 * counts by rate, at the series' last window. */
static void rate_heaps_of_ended(const struct reading *reading, const struct run *last)
{
	double series_ns = 0;
	uint64_t start_ns = 0;
	for (const struct run *run = last; run; run = run->previous) {
		series_ns += run->window_ns;
		start_ns = ((const struct log_process *)run->processes->pdata[0])->start_ns;
	}
	struct change *change =
	        comparison_change(reading->comparison, ROW_TOTAL, METRIC_LIVE_HEAP, "");
	struct tally *end =
	        g_hash_table_lookup(reading->tally_by_process, last->processes->pdata[0]);
	for (const struct run *run = last; run; run = run->previous) {
		EACH (const struct log_process, process, run->processes) {
			struct tally *tally =
			        g_hash_table_lookup(reading->tally_by_process, process);
			if (tally == end || process->image_start_ns < start_ns ||
			    !run_has_outlasted(run, process))
				continue;
			add_value(end, change,
			          estimate_scaled(amount_of(tally, change)->sum,
			                          reading->comparison->window_ns / series_ns));
			g_hash_table_remove(tally->amounts, change);
			reading->set->has_ended_workers = true;
		}
	}
}

static void gather_runs(const struct reading *reading)
{
	EACH (const struct run, run, reading->set->runs) {
		struct tally *start =
		        g_hash_table_lookup(reading->tally_by_process, run->processes->pdata[0]);
		start->runs++;
		start->run = run;
		EACH (const struct log_process, process, run->processes) {
			struct tally *tally =
			        g_hash_table_lookup(reading->tally_by_process, process);
			tally->start = start;
		}
	}
	EACH (const struct tally, tally, reading->tallies)
		if (tally->runs == 0)
			add_tally(tally->start, tally);
}

static void count_windows(struct run_set *set)
{
	EACH (const struct run, run, set->runs) {
		set->windows += run->window_ns > 0;
		set->series += run->window_ns > 0 && !run->next;
		set->windows_ns += run->window_ns;
	}
}

/* Adds a figure that grows with the length of a run. A window gives its rate, and weighs as much as
 * it is long, so that the mean is the rate of all the windows together. */
static void add_sum(const struct reading *reading, struct figure *figure, struct estimate sum,
                    const struct run *run, double runs)
{
	const struct run_set *set = reading->set;
	const double usual_ns = reading->comparison->window_ns;
	if (run && usual_ns > 0 && set->windows == set->runs->len)
		figure_add(figure, sum, run->window_ns / usual_ns,
		           run->window_ns * set->windows / set->windows_ns);
	else
		figure_add(figure, sum, runs, 1);
}

/* A merged log has lost the spread of these figures, so the mean of its runs counts as one. */
static void add_tallied_figures(const struct reading *reading, const struct tally *tally)
{
	const double p99 = 0.99;
	reading->set->count++;
	reading->set->all_runs += tally->runs;
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, tally->amounts);
	for (void *key, *data; g_hash_table_iter_next(&iterator, &key, &data);) {
		struct change *change = key;
		struct figure *figure = &change->sides[reading->side];
		const struct amount *amount = data;
		if (change->metric == METRIC_P99)
			figure_add(figure,
			           estimate_exact(histogram_quantile(&amount->durations, p99)), 1,
			           1);
		else if (change->is_maximum)
			figure_add(figure, amount->sum, 1, 1);
		else if (change->metric != METRIC_LIVE_HEAP)
			add_sum(reading, figure, amount->sum, tally->run, tally->runs);
		else if (!tally->run || !tally->run->next)
			figure_add(figure, amount->sum, tally->runs, 1);
	}
}

static struct figure *total_figure(const struct reading *reading, enum metric metric, bool is_known)
{
	reading->set->unmeasured[metric] |= !is_known;
	return &comparison_change(reading->comparison, ROW_TOTAL, metric, "")->sides[reading->side];
}

/* Even a merged log has these for each process, and so for each run. */
static void add_process_figures(const struct reading *reading, const struct run *run)
{
	const struct estimate faults = run_page_faults(run);
	add_sum(reading, total_figure(reading, METRIC_PAGE_FAULTS, faults.known), faults, run, 1);
	/* The windows of a series hold the same sampled blocks, so its levels count only once. */
	if (run->next)
		return;
	const struct estimate rss = run_peak_rss(run);
	const struct estimate heap = heap_estimate(reading->set->profile, run_heap_peak(run));
	figure_add(total_figure(reading, METRIC_PEAK_RSS, rss.known), rss, 1, 1);
	figure_add(total_figure(reading, METRIC_PEAK_HEAP, heap.known), heap, 1, 1);
}

void read_figures(struct comparison *comparison, enum side side, char *path, profile_loader *load)
{
	struct run_set *set = &comparison->sides[side];
	g_autoptr(GPtrArray) tallies = g_ptr_array_new_with_free_func(tally_free);
	g_autoptr(GHashTable) tally_by_process = g_hash_table_new(NULL, NULL);
	struct reading reading = {.comparison = comparison,
	                          .set = set,
	                          .side = side,
	                          .tallies = tallies,
	                          .tally_by_process = tally_by_process};
	const struct read_options options = {
	        .split = SPLIT_PROCESS, .take_part = add_log, .context = &reading};
	set->processes = g_ptr_array_new_with_free_func(g_free);
	set->profile = load((char *[]){path, NULL}, options);
	set->runs = group_runs(set->processes);
	count_windows(set);
	if (side == BASE && set->windows)
		comparison->window_ns = set->windows_ns / set->windows;
	EACH (const struct run, run, set->runs)
		if (run->window_ns > 0 && !run->next)
			rate_heaps_of_ended(&reading, run);
	gather_runs(&reading);
	EACH (const struct tally, tally, tallies)
		if (tally->runs > 0)
			add_tallied_figures(&reading, tally);
	EACH (const struct run, run, set->runs)
		add_process_figures(&reading, run);
}
