#include "analysis/compare.h"

#include "analysis/groups.h"

#include <inttypes.h>
#include <math.h>

const char *const metric_names[] = {"allocations", "bytes", "time", "allocator-time", "counter"};

/* The figures of one process image, or of one merged log, until its run is known. */
struct image {
	char *id, *parent_id; /* null unless it is a single process */
	uint64_t start_ns, end_ns;
	bool execs;
	guint runs;         /* a merged log may hold several */
	GHashTable *values; /* struct change -> double */
	struct image *root; /* the first image of its run */
};

/* One side, while it is read. */
struct loading {
	struct comparison *comparison;
	enum side side;
	GPtrArray *images;
	double all_runs; /* counts those inside merged logs too */
};

bool metric_is_time(enum metric metric)
{
	return metric == METRIC_TIME || metric == METRIC_ALLOCATOR_TIME;
}

double change_mean(const struct change *change, enum side side)
{
	return change->sides[side].sum / change->sides[side].runs;
}

static char *key_of(enum row_kind kind, enum metric metric, const char *name)
{
	return g_strdup_printf("%d %d %s", kind, metric, name);
}

struct change *comparison_find(const struct comparison *comparison, enum row_kind kind,
                               enum metric metric, const char *name)
{
	g_autofree char *key = key_of(kind, metric, name);
	return g_hash_table_lookup(comparison->changes, key);
}

static struct change *change_of(const struct loading *loading, enum row_kind kind,
                                enum metric metric, const char *name)
{
	g_autofree char *key = key_of(kind, metric, name);
	struct change *change = g_hash_table_lookup(loading->comparison->changes, key);
	if (!change) {
		change = g_new(struct change, 1);
		*change = (struct change){.kind = kind, .metric = metric, .name = g_strdup(name)};
		g_hash_table_insert(loading->comparison->changes, g_steal_pointer(&key), change);
	}
	change->present[loading->side] = true;
	return change;
}

static void add_value(struct image *image, struct change *change, double value)
{
	if (!g_hash_table_contains(image->values, change))
		g_hash_table_insert(image->values, change, g_new0(double, 1));
	double *sum = g_hash_table_lookup(image->values, change);
	*sum = change->is_maximum ? fmax(*sum, value) : *sum + value;
}

static char *id_of(const struct log_process *process, uint64_t pid)
{
	return g_strdup_printf("%" PRIu64 " %s", pid, process->host);
}

static void keep_earliest(GHashTable *by_id, struct log_process *process)
{
	g_autofree char *id = id_of(process, process->pid);
	const struct log_process *known = g_hash_table_lookup(by_id, id);
	if (!known || process->start_ns < known->start_ns)
		g_hash_table_insert(by_id, g_steal_pointer(&id), process);
}

static bool follows(const struct log_process *process, GHashTable *by_id, uint64_t pid)
{
	g_autofree char *id = id_of(process, pid);
	const struct log_process *other = g_hash_table_lookup(by_id, id);
	return other && other != process && other->start_ns <= process->start_ns;
}

/* Counts the processes that follow neither a parent nor an exec under their own id. */
static guint count_runs(const GPtrArray *processes)
{
	g_autoptr(GHashTable) all = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) execs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	EACH (struct log_process, process, processes) {
		keep_earliest(all, process);
		if (strcmp(process->reason, "exec") == 0)
			keep_earliest(execs, process);
	}
	guint runs = 0;
	EACH (const struct log_process, process, processes)
		if (!follows(process, all, process->ppid) && !follows(process, execs, process->pid))
			runs++;
	return runs;
}

static void add_image(struct profile *part, void *context)
{
	const struct loading *loading = context;
	struct image *image = g_new0(struct image, 1);
	image->values = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	image->runs = count_runs(part->processes) + (guint)part->unlisted.count;
	g_ptr_array_add(loading->images, image);
	if (part->processes->len == 1) {
		const struct log_process *process = part->processes->pdata[0];
		image->id = id_of(process, process->pid);
		image->parent_id = id_of(process, process->ppid);
		image->start_ns = process->start_ns;
		image->end_ns = process->start_ns + process->wall_ns;
		image->execs = strcmp(process->reason, "exec") == 0;
	}
	EACH (const struct node, node, part->nodes) {
		g_autofree char *path = node_path(node, "/");
		const enum row_kind kind = node->parent ? ROW_NODE : ROW_TOTAL;
		const double values[] = {[METRIC_ALLOCATIONS] = (double)node->subtree.allocations,
		                         [METRIC_BYTES] = (double)node->subtree.bytes,
		                         [METRIC_TIME] = node->parent ? node->inclusive.value
		                                                      : (double)part->wall_ns,
		                         [METRIC_ALLOCATOR_TIME] = node->subtree.allocator.value};
		for (enum metric metric = 0; metric < COUNT_OF(values); metric++)
			if (metric != METRIC_ALLOCATOR_TIME || node->subtree.allocator.known)
				add_value(image, change_of(loading, kind, metric, path),
				          values[metric]);
	}
	g_autoptr(GArray) counters = profile_counter_rows(part);
	EACH_VALUE (const struct counter, counter, counters) {
		g_autofree char *keyed =
		        g_strdup_printf("%s[%" PRId64 "]", counter->name, counter->key);
		const char *name = counter->keyed ? keyed : counter->name;
		struct change *change = change_of(loading, ROW_COUNTER, METRIC_COUNTER, name);
		change->is_maximum = counter->kind == KIND_HIGH_WATER;
		add_value(image, change, (double)counter_figure(counter));
	}
}

static void image_free(void *data)
{
	struct image *image = data;
	g_hash_table_unref(image->values);
	g_free(image->id);
	g_free(image->parent_id);
	g_free(image);
}

static int earlier_image(const void *left, const void *right)
{
	const struct image *a = *(void *const *)left, *b = *(void *const *)right;
	return COMPARE(a->start_ns, b->start_ns);
}

/* Adds each image's figures to the first image of its run. Ids are reused, so an image descends
 * from the latest one with the id, and only if that was alive or had just ended. */
static void join_runs(GPtrArray *images)
{
	enum { JUST_ENDED_NS = 1000000000 };
	g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
	g_ptr_array_sort(images, earlier_image);
	EACH (struct image, image, images) {
		image->root = image;
		if (!image->id)
			continue;
		const struct image *source = g_hash_table_lookup(latest, image->id);
		if (!source || !source->execs)
			source = g_hash_table_lookup(latest, image->parent_id);
		g_hash_table_insert(latest, image->id, image);
		if (!source || image->start_ns >= source->end_ns + JUST_ENDED_NS)
			continue;
		image->root = source->root;
		GHashTableIter iterator;
		g_hash_table_iter_init(&iterator, image->values);
		for (void *change, *value; g_hash_table_iter_next(&iterator, &change, &value);)
			add_value(image->root, change, *(double *)value);
	}
}

static void add_runs(struct loading *loading)
{
	g_autoptr(GPtrArray) changes = sorted_values(loading->comparison->changes, NULL);
	EACH (const struct image, image, loading->images) {
		if (image->root != image)
			continue;
		/* A merged log has lost its spread, so the mean of its runs counts as one. */
		const double runs = MAX(image->runs, 1);
		loading->comparison->runs[loading->side]++;
		loading->all_runs += runs;
		EACH (struct change, change, changes) {
			const double *sum = g_hash_table_lookup(image->values, change);
			const double divisor = change->is_maximum ? 1 : runs;
			spread_add(&change->sides[loading->side], sum ? *sum / divisor : 0);
		}
	}
}

static void add_sites(const struct loading *loading, struct profile *profile)
{
	static const enum site_measure measures[] = {
	        [METRIC_ALLOCATIONS] = SITE_ALLOCATIONS, [METRIC_BYTES] = SITE_BYTES};
	g_autoptr(GPtrArray) stacks = profile_stacks(profile, NAME_SITES);
	g_autoptr(GPtrArray) groups = group_stacks(stacks, label_across_builds, SITE_BYTES);
	const double runs = loading->all_runs;
	EACH (const struct stack_group, group, groups) {
		if (group->measures[SITE_BYTES].sum <= 0)
			continue;
		for (enum metric metric = 0; metric < COUNT_OF(measures); metric++) {
			struct change *change = change_of(loading, ROW_SITE, metric, group->label);
			const struct weighted total = group->measures[measures[metric]];
			/* This replaces the zeros that add_runs() gave to the base's sites. */
			change->sides[loading->side] =
			        (struct spread){.runs = 1, .sum = total.sum / runs};
			change->variances[loading->side] = total.variance / runs / runs;
		}
	}
}

static enum trend trend_of(const struct change *change)
{
	const struct estimate *difference = &change->difference;
	const bool significant = difference->low > 0 || difference->high < 0;
	/* A site may be absent merely by chance, and allocator time because of the mode. */
	if (change->present[BASE] != change->present[NEW] &&
	    change->metric != METRIC_ALLOCATOR_TIME && (significant || change->kind != ROW_SITE))
		return change->present[NEW] ? TREND_NEW : TREND_VANISHED;
	if (significant)
		return difference->value > 0 ? TREND_UP : TREND_DOWN;
	return difference->low == difference->high ? TREND_SAME : TREND_INCONCLUSIVE;
}

static void estimate_changes(const struct comparison *comparison)
{
	g_autoptr(GPtrArray) changes = sorted_values(comparison->changes, NULL);
	double uncertain_rows = 0;
	EACH (const struct change, change, changes)
		if (metric_is_time(change->metric) || change->kind == ROW_SITE)
			uncertain_rows++;
	const double alpha = ALPHA_95 / uncertain_rows; /* This is Bonferroni's correction. */
	EACH (struct change, change, changes) {
		struct spread *sides = change->sides;
		for (enum side side = BASE; side < SIDES; side++)
			if (sides[side].runs == 0)
				sides[side].runs = comparison->runs[side];
		const double rise = change_mean(change, NEW) - change_mean(change, BASE);
		const double variance = 2 * fmax(change->variances[BASE], change->variances[NEW]);
		const double margin = student_t(alpha, INFINITY) * sqrt(variance);
		if (metric_is_time(change->metric))
			change->difference = spread_difference(&sides[BASE], &sides[NEW], alpha);
		else
			change->difference = estimate_around(rise, margin);
		change->trend = trend_of(change);
	}
}

static void change_free(void *change)
{
	g_free(((struct change *)change)->name);
	g_free(change);
}

bool comparison_init(struct comparison *comparison, char *const paths[SIDES], profile_loader *load,
                     GError **error)
{
	comparison->changes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, change_free);
	for (enum side side = BASE; side < SIDES; side++) {
		g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func(image_free);
		struct loading loading = {.comparison = comparison, .side = side, .images = images};
		const struct read_options options = {
		        .split = SPLIT_PROCESS, .take_part = add_image, .context = &loading};
		struct profile *profile = load((char *[]){paths[side], NULL}, options);
		comparison->profiles[side] = profile;
		if (!images->len)
			return FAIL(error, "%s holds no run to compare", paths[side]);
		join_runs(images);
		add_runs(&loading);
		add_sites(&loading, profile);
		if (!profile->allocator.best.known)
			comparison->unmeasured[METRIC_ALLOCATOR_TIME] = true;
		if (profile->unlisted.count)
			comparison->unmeasured[METRIC_BYTES] = true;
	}
	estimate_changes(comparison);
	return true;
}

void comparison_deinit(struct comparison *comparison)
{
	g_clear_pointer(&comparison->changes, g_hash_table_unref);
	for (enum side side = BASE; side < SIDES; side++)
		g_clear_pointer(&comparison->profiles[side], profile_free);
}
