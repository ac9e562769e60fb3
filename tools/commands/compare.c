#include "commands/compare.h"

#include "cli/command.h"
#include "cli/table.h"
#include "formats/sites.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *const metric_names[] = {"allocations", "bytes", "time", "allocator-time", "counter"};
const char *const row_kind_names[] = {"total", "node", "counter", "site"};

/* One process image's figures, until it is known which run it belongs to. */
struct image {
	uint64_t pid, ppid, start_ns, end_ns;
	char *host;
	bool execs;
	guint roots;        /* a merged log may hold several runs */
	GHashTable *values; /* struct change -> double */
	struct image *run;
};

struct loading {
	struct comparison *comparison;
	int side;
	GPtrArray *images;
	double true_runs; /* those inside merged logs too */
};

bool metric_is_time(enum metric metric)
{
	return metric == METRIC_TIME || metric == METRIC_ALLOCATOR_TIME;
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
	struct change *change = comparison_find(loading->comparison, kind, metric, name);
	if (!change) {
		change = g_memdup2(
		        &(struct change){.kind = kind, .metric = metric, .name = g_strdup(name)},
		        sizeof *change);
		g_hash_table_insert(loading->comparison->changes, key_of(kind, metric, name),
		                    change);
	}
	change->present[loading->side] = true;
	return change;
}

static void add_value(GHashTable *values, struct change *change, double value, bool is_maximum)
{
	double *sum = g_hash_table_lookup(values, change);
	if (!sum)
		g_hash_table_insert(values, change, sum = g_new0(double, 1));
	*sum = is_maximum ? fmax(*sum, value) : *sum + value;
}

static bool is_child(const struct process *process, const struct process *of)
{
	return strcmp(process->host, of->host) == 0 && of != process &&
	       process->start_ns >= of->start_ns &&
	       (process->ppid == of->pid ||
	        (process->pid == of->pid && strcmp(of->reason, "exec") == 0));
}

static void take_part(struct profile *part, void *context)
{
	const struct loading *loading = context;
	struct image *image = g_new0(struct image, 1);
	image->values = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_ptr_array_add(loading->images, image);
	EACH (const struct process, process, part->processes) {
		bool is_root = true;
		EACH (const struct process, other, part->processes)
			is_root = is_root && !is_child(process, other);
		image->roots += is_root;
		if (part->processes->len == 1)
			*image = (struct image){process->pid,
			                        process->ppid,
			                        process->start_ns,
			                        process->start_ns + process->wall_ns,
			                        g_strdup(process->host),
			                        strcmp(process->reason, "exec") == 0,
			                        1,
			                        image->values,
			                        NULL};
	}
	image->roots += (guint)part->headerless_logs;
	EACH (const struct node, node, part->nodes) {
		g_autofree char *path = node_path(node, "/");
		const double values[] = {
		        (double)node->subtree.allocations, (double)node->subtree.bytes,
		        node->parent ? node->inclusive.value : (double)part->wall_ns,
		        node->subtree.allocator.value};
		for (enum metric metric = 0;
		     metric < COUNT_OF(values) - !node->subtree.allocator.known; metric++)
			add_value(image->values,
			          change_of(loading, node->parent ? ROW_NODE : ROW_TOTAL, metric,
			                    path),
			          values[metric], false);
	}
	g_autoptr(GArray) counters = profile_counter_rows(part);
	EACH_VALUE (const struct counter, counter, counters) {
		g_autofree char *name = g_strdup_printf(counter->keyed ? "%s[%" PRId64 "]" : "%s",
		                                        counter->name, counter->key);
		struct change *change = change_of(loading, ROW_COUNTER, METRIC_COUNTER, name);
		change->is_maximum = counter->kind == KIND_HIGH_WATER;
		add_value(image->values, change, (double)counter_figure(counter),
		          change->is_maximum);
	}
}

static void image_free(void *data)
{
	struct image *image = data;
	g_hash_table_unref(image->values);
	g_free(image->host);
	g_free(image);
}

static int earlier_image(const void *left, const void *right)
{
	return COMPARE((*(struct image *const *)left)->start_ns,
	               (*(struct image *const *)right)->start_ns);
}

/* Ids are reused, so an image descends from the latest with the id, and only if that was alive. */
static void assign_runs(GPtrArray *images)
{
	g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_ptr_array_sort(images, earlier_image);
	EACH (struct image, image, images) {
		image->run = image;
		if (!image->host)
			continue;
		char *own = g_strdup_printf("%" PRIu64 " %s", image->pid, image->host);
		g_autofree char *parents =
		        g_strdup_printf("%" PRIu64 " %s", image->ppid, image->host);
		const struct image *before = g_hash_table_lookup(latest, own),
		                   *parent = g_hash_table_lookup(latest, parents);
		const struct image *source = before && before->execs ? before : parent;
		if (source && image->start_ns < source->end_ns + 1000000000)
			image->run = source->run;
		g_hash_table_replace(latest, own, image);
	}
}

static void sum_runs(struct loading *loading)
{
	struct comparison *comparison = loading->comparison;
	GHashTableIter iterator;
	void *change, *value;
	assign_runs(loading->images);
	EACH (const struct image, image, loading->images) {
		g_hash_table_iter_init(&iterator, image->values);
		while (image->run != image && g_hash_table_iter_next(&iterator, &change, &value))
			add_value(image->run->values, change, *(double *)value,
			          ((struct change *)change)->is_maximum);
	}
	g_autoptr(GPtrArray) changes = sorted_values(comparison->changes, NULL);
	EACH (const struct image, run, loading->images) {
		/* A merged log has lost the spread between its runs, so it counts as one: their
		 * mean. */
		const double roots = MAX(run->roots, 1);
		if (run->run != run)
			continue;
		comparison->runs[loading->side]++;
		loading->true_runs += roots;
		EACH (struct change, row, changes) {
			const double *sum = g_hash_table_lookup(run->values, row);
			spread_add(&row->sides[loading->side],
			           sum ? *sum / (row->is_maximum ? 1 : roots) : 0);
		}
	}
}

static void add_sites(const struct loading *loading, struct profile *profile)
{
	static const enum site_measure measures[] = {
	        [METRIC_ALLOCATIONS] = SITE_ALLOCATIONS, [METRIC_BYTES] = SITE_BYTES};
	g_autoptr(GPtrArray) stacks = profile_stacks(profile, NAME_SITES);
	g_autoptr(GPtrArray) rows = group_stacks(stacks, label_across_builds, SITE_BYTES);
	const double runs = loading->true_runs;
	EACH (const struct stack_group, row, rows) {
		for (enum metric metric = 0;
		     metric < COUNT_OF(measures) && row->measures[SITE_BYTES].sum > 0; metric++) {
			struct change *change = change_of(loading, ROW_SITE, metric, row->label);
			const struct weighted sum = row->measures[measures[metric]];
			change->sides[loading->side] = (struct spread){1, sum.sum / runs, 0};
			change->variances[loading->side] = sum.variance / runs / runs;
		}
	}
}

static void load_side(struct comparison *comparison, int side, char **paths)
{
	g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func(image_free);
	struct loading loading = {comparison, side, images, 0};
	g_autoptr(Profile) profile =
	        load_or_die(paths, &(struct read_options){.split = SPLIT_PROCESS,
	                                                  .take_part = take_part,
	                                                  .context = &loading});
	if (!images->len)
		die("%s holds no run to compare", paths[0]);
	sum_runs(&loading);
	add_sites(&loading, profile);
	comparison->unmeasured[METRIC_ALLOCATOR_TIME] |= !profile->allocator.best.known;
	comparison->unmeasured[METRIC_BYTES] |= profile->headerless_logs > 0;
	EACH (const struct warning, warning, profile->warnings) {
		g_autofree char *text = warning_text(warning);
		g_ptr_array_add(comparison->warnings,
		                g_strconcat(side == BASE ? "base: " : "new: ", text, NULL));
	}
}

static void change_free(void *change)
{
	g_free(((struct change *)change)->name);
	g_free(change);
}

void comparison_load(struct comparison *comparison, char **base_paths, char **new_paths)
{
	comparison->changes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, change_free);
	comparison->warnings = g_ptr_array_new_with_free_func(g_free);
	load_side(comparison, BASE, base_paths);
	load_side(comparison, NEW, new_paths);

	g_autoptr(GPtrArray) changes = sorted_values(comparison->changes, NULL);
	double uncertain_rows = 0;
	EACH (const struct change, change, changes)
		uncertain_rows += metric_is_time(change->metric) || change->kind == ROW_SITE;
	const double alpha = 0.05 / uncertain_rows; /* Bonferroni */
	EACH (struct change, change, changes) {
		for (int side = BASE; side <= NEW; side++)
			if (change->sides[side].runs == 0)
				change->sides[side].runs = comparison->runs[side];
		const double difference = change_mean(change, NEW) - change_mean(change, BASE);
		const double reach =
		        student_t(alpha, INFINITY) *
		        sqrt(2 * fmax(change->variances[BASE], change->variances[NEW]));
		change->difference = (struct estimate){difference, difference - reach,
		                                       difference + reach, true, false};
		if (metric_is_time(change->metric))
			change->difference =
			        spread_difference(&change->sides[BASE], &change->sides[NEW], alpha);
	}
}

void comparison_clear(struct comparison *comparison)
{
	g_clear_pointer(&comparison->changes, g_hash_table_unref);
	g_clear_pointer(&comparison->warnings, g_ptr_array_unref);
}

double change_mean(const struct change *change, int side)
{
	return change->sides[side].sum / change->sides[side].runs;
}

const char *change_verdict(const struct change *change)
{
	const struct estimate *difference = &change->difference;
	const bool sure = difference->low > 0 || difference->high < 0;
	/* A site may be absent only because no sample hit it, and allocator time because of the
	 * mode. */
	if (change->present[BASE] != change->present[NEW] &&
	    change->metric != METRIC_ALLOCATOR_TIME && (sure || change->kind != ROW_SITE))
		return change->present[NEW] ? "new" : "vanished";
	if (sure)
		return difference->value > 0 ? "up" : "down";
	return difference->low == difference->high ? "same" : "inconclusive";
}
