#include "profile/profile.h"

#include <string.h>

enum { STALLS_KEPT = 16, WARNING_LIMIT = 200 };

const char *const method_names[] = {"none", "sampled", "full", "observer"};

static void node_free(void *data)
{
	struct node *node = data;
	for (size_t role = 0; role < ROLES; role++)
		g_clear_pointer(&node->costs[role].strata, g_array_unref);
	g_ptr_array_unref(node->children);
	g_free(node);
}

static void name_free(void *data)
{
	struct name *name = data;
	g_clear_pointer(&name->histogram, g_array_unref);
	g_clear_pointer(&name->spikes, g_ptr_array_unref);
	g_free(name);
}

static void module_free(void *data)
{
	g_hash_table_unref(((struct module *)data)->symbols);
	g_free(data);
}

static void spike_free(void *spike)
{
	g_array_unref(((struct spike *)spike)->steps);
	g_free(spike);
}

static guint counter_hash(const void *data)
{
	const struct counter *counter = data;
	return g_direct_hash(counter->name) + g_int64_hash(&counter->key) * 31;
}

static gboolean counter_equal(const void *left, const void *right)
{
	const struct counter *a = left, *b = right;
	return a->name == b->name && a->kind == b->kind && a->keyed == b->keyed && a->key == b->key;
}

static guint site_hash(const void *data)
{
	const struct site *site = data;
	uint64_t hash = (uintptr_t)site->node;
	for (uint32_t i = 0; i < site->depth; i++)
		hash = hash * 33 + site->frames[i].offset;
	return (guint)(hash ^ hash >> 32);
}

static gboolean site_equal(const void *left, const void *right)
{
	const struct site *a = left, *b = right;
	return a->node == b->node && a->depth == b->depth && a->overflow == b->overflow &&
	       memcmp(a->frames, b->frames, a->depth * sizeof *a->frames) == 0;
}

static struct node *add_node(struct profile *profile, struct node *parent, struct name *name)
{
	struct node *node = g_new0(struct node, 1);
	node->name = name;
	node->parent = parent;
	node->children = g_ptr_array_new();
	g_ptr_array_add(profile->nodes, node);
	if (parent) {
		node->depth = parent->depth + 1;
		g_ptr_array_add(parent->children, node);
	}
	return node;
}

struct profile *profile_new(void)
{
	struct profile *profile = g_new0(struct profile, 1);
	profile->strings = g_string_chunk_new(4096);
	profile->processes = g_ptr_array_new_with_free_func(g_free);
	profile->nodes = g_ptr_array_new_with_free_func(node_free);
	profile->root = add_node(profile, NULL, NULL);
	profile->paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	profile->names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, name_free);
	profile->counters = g_hash_table_new_full(counter_hash, counter_equal, g_free, NULL);
	profile->modules = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, module_free);
	profile->sites = g_hash_table_new_full(site_hash, site_equal, g_free, NULL);
	profile->wraps = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	profile->warnings = g_ptr_array_new_with_free_func(g_free);
	profile->stalls = g_array_new(false, false, sizeof(struct stall));
	profile->events = g_array_new(false, false, sizeof(struct event));
	profile->timeline = g_array_new(false, false, sizeof(struct record_point));
	profile->parts = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
	return profile;
}

void profile_free(struct profile *profile)
{
	GPtrArray *const lists[] = {profile->parts, profile->processes, profile->nodes,
	                            profile->warnings};
	GHashTable *const tables[] = {profile->paths,   profile->names, profile->counters,
	                              profile->modules, profile->sites, profile->wraps};
	GArray *const arrays[] = {profile->stalls, profile->events, profile->timeline};
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		g_ptr_array_unref(lists[i]);
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		g_hash_table_unref(tables[i]);
	for (size_t i = 0; i < COUNT_OF(arrays); i++)
		g_array_unref(arrays[i]);
	g_string_chunk_free(profile->strings);
	g_free(profile->title);
	g_free(profile);
}

const char *profile_string(struct profile *profile, const char *text)
{
	return g_string_chunk_insert_const(profile->strings, text);
}

struct name *profile_name(struct profile *profile, const char *text)
{
	struct name *name = g_hash_table_lookup(profile->names, text);
	if (!name) {
		name = g_new0(struct name, 1);
		name->text = profile_string(profile, text);
		g_hash_table_insert(profile->names, (char *)name->text, name);
	}
	return name;
}

struct node *profile_child(struct profile *profile, struct node *parent, const char *name)
{
	char key[48];
	struct name *interned = profile_name(profile, name);
	g_snprintf(key, sizeof key, "%p %p", (void *)parent, (void *)interned);
	struct node *node = g_hash_table_lookup(profile->paths, key);
	if (!node) {
		node = add_node(profile, parent, interned);
		g_hash_table_insert(profile->paths, g_strdup(key), node);
	}
	return node;
}

struct counter *profile_counter(struct profile *profile, const char *name, enum kind kind,
                                const int64_t *key)
{
	const struct counter wanted = {
	        profile_string(profile, name), kind, key != NULL, key ? *key : 0, {0}};
	struct counter *counter = g_hash_table_lookup(profile->counters, &wanted);
	if (!counter)
		g_hash_table_add(profile->counters, counter = g_memdup2(&wanted, sizeof wanted));
	return counter;
}

struct module *profile_module(struct profile *profile, const char *path, const char *build)
{
	const char *key = profile_string(profile, *build ? build : path);
	struct module *module = g_hash_table_lookup(profile->modules, key);
	if (!module) {
		module = g_new0(struct module, 1);
		module->build = profile_string(profile, build);
		module->symbols =
		        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
		g_hash_table_insert(profile->modules, (char *)key, module);
	}
	if (!module->path || strcmp(path, module->path) < 0)
		module->path = profile_string(profile, path);
	return module;
}

struct site *profile_site(struct profile *profile, const struct site *like)
{
	struct site *site = g_hash_table_lookup(profile->sites, like);
	if (!site) {
		site = g_memdup2(like, sizeof *like + like->depth * sizeof *like->frames);
		memset(site->measures, 0, sizeof site->measures);
		g_hash_table_add(profile->sites, site);
	}
	return site;
}

void profile_add_spike(struct profile *profile, struct spike *spike)
{
	struct name *name = profile_name(profile, spike->name);
	if (!name->spikes)
		name->spikes = g_ptr_array_new_with_free_func(spike_free);
	guint at = name->spikes->len;
	while (at &&
	       ((struct spike *)name->spikes->pdata[at - 1])->duration_ns < spike->duration_ns)
		at--;
	g_ptr_array_insert(name->spikes, (gint)at, spike);
	if (name->spikes->len > SPIKES_KEPT)
		g_ptr_array_remove_index(name->spikes, SPIKES_KEPT);
}

void profile_add_stall(struct profile *profile, const struct stall *stall)
{
	guint at = profile->stalls->len;
	while (at && g_array_index(profile->stalls, struct stall, at - 1).duration_ns <
	                     stall->duration_ns)
		at--;
	g_array_insert_vals(profile->stalls, at, stall, 1);
	g_array_set_size(profile->stalls, MIN(profile->stalls->len, STALLS_KEPT));
}

void profile_warn(struct profile *profile, uint64_t count, enum warning_source source,
                  const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *formatted = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	const bool full = profile->warnings->len >= WARNING_LIMIT;
	const char *text =
	        profile_string(profile, full ? "more warnings were left out" : formatted);
	EACH (struct warning, warning, profile->warnings) {
		if (warning->text == text) {
			warning->count = add_saturating(warning->count, count);
			return;
		}
	}
	g_ptr_array_add(profile->warnings,
	                g_memdup2(&(struct warning){text, count, source}, sizeof(struct warning)));
}

void costs_add_stratum(struct costs *costs, const struct stratum *stratum)
{
	if (!costs->strata)
		costs->strata = g_array_new(false, false, sizeof *stratum);
	EACH_VALUE (struct stratum, sum, costs->strata) {
		if (sum->weight != stratum->weight || sum->op != stratum->op ||
		    sum->class != stratum->class)
			continue;
		sum->events = add_saturating(sum->events, stratum->events);
		sum->samples = add_saturating(sum->samples, stratum->samples);
		sum->preempted += stratum->preempted;
		sum->raw_ns += stratum->raw_ns;
		sum->corrected_ns += stratum->corrected_ns;
		sum->squares_ns2 += stratum->squares_ns2;
		sum->cubes_ns3 += stratum->cubes_ns3;
		sum->calibration_ns += stratum->calibration_ns;
		return;
	}
	g_array_append_vals(costs->strata, stratum, 1);
}

void amounts_add(struct record_amounts *sum, const struct record_amounts *amounts)
{
	sum->count = add_saturating(sum->count, amounts->count);
	sum->total = add_saturating(sum->total, amounts->total);
	sum->max = MAX(sum->max, amounts->max);
}

GPtrArray *sorted_values(GHashTable *table, GCompareFunc compare)
{
	GPtrArray *values = g_ptr_array_sized_new(g_hash_table_size(table));
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, table);
	for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);)
		g_ptr_array_add(values, value);
	if (compare)
		g_ptr_array_sort(values, compare);
	return values;
}

static int counter_order(const void *left, const void *right)
{
	const struct counter *a = *(struct counter *const *)left,
	                     *b = *(struct counter *const *)right;
	if (a->name != b->name)
		return strcmp(a->name, b->name);
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return a->keyed != b->keyed ? COMPARE(a->keyed, b->keyed) : COMPARE(a->key, b->key);
}

GArray *profile_counter_rows(const struct profile *profile)
{
	g_autoptr(GPtrArray) counters = sorted_values(profile->counters, counter_order);
	GArray *rows = g_array_new(false, false, sizeof(struct counter));
	guint total_at = 0;
	EACH (const struct counter, counter, counters) {
		const struct counter *total =
		        rows->len ? &g_array_index(rows, struct counter, total_at) : NULL;
		if (!total || total->name != counter->name || total->kind != counter->kind) {
			total_at = rows->len;
			g_array_append_vals(
			        rows,
			        &(struct counter){.name = counter->name, .kind = counter->kind}, 1);
		}
		amounts_add(&g_array_index(rows, struct counter, total_at).amounts,
		            &counter->amounts);
		if (counter->keyed)
			g_array_append_vals(rows, counter, 1);
	}
	return rows;
}

uint64_t counter_figure(const struct counter *counter)
{
	return counter->kind == KIND_HIGH_WATER ? counter->amounts.max : counter->amounts.total;
}

char *node_path(const struct node *node, const char *separator)
{
	g_autofree const char **names = g_new0(const char *, node->depth + 1);
	for (; node->parent; node = node->parent)
		names[node->depth - 1] = node->name->text;
	return g_strjoinv(separator, (char **)names);
}

const struct process *profile_longest_process(const struct profile *profile)
{
	const struct process *longest = NULL;
	EACH (const struct process, process, profile->processes)
		if (!longest || process->wall_ns > longest->wall_ns)
			longest = process;
	return longest;
}
