#include "profile/profile.h"

#include <string.h>

enum { WARNING_LIMIT = 200 };

const char *const method_names[] = {"none", "sampled", "full", "observer"};

static void node_free(void *data)
{
	struct node *node = data;
	for (size_t role = 0; role < ROLES; role++) {
		if (node->costs[role])
			g_clear_pointer(&node->costs[role]->strata, g_array_unref);
		g_free(node->costs[role]);
	}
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

static void module_free(void *module)
{
	g_hash_table_unref(((struct module *)module)->symbols);
	g_free(module);
}

/* A node starts with the two pointers that identify it. */
#define NODE_KEY_BYTES offsetof(struct node, children)

static guint node_hash(const void *node)
{
	return (guint)hash_bytes(HASH_SEED, node, NODE_KEY_BYTES);
}

static gboolean node_equal(const void *a, const void *b)
{
	return memcmp(a, b, NODE_KEY_BYTES) == 0;
}

static guint counter_hash(const void *data)
{
	const struct counter *counter = data;
	return (guint)hash_bytes(g_str_hash(counter->name), &counter->key, sizeof counter->key);
}

static int counter_order(const void *left, const void *right)
{
	const struct counter *a = *(void *const *)left, *b = *(void *const *)right;
	if (a->name != b->name)
		return strcmp(a->name, b->name);
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return a->keyed != b->keyed ? COMPARE(a->keyed, b->keyed) : COMPARE(a->key, b->key);
}

static gboolean counter_equal(const void *a, const void *b)
{
	return counter_order(&a, &b) == 0;
}

static guint site_hash(const void *data)
{
	const struct site *site = data;
	return (guint)hash_bytes((uintptr_t)site->node, site->frames,
	                         site->depth * sizeof *site->frames);
}

static gboolean site_equal(const void *left, const void *right)
{
	const struct site *a = left, *b = right;
	return a->node == b->node && a->depth == b->depth && a->kind == b->kind &&
	       a->overflow == b->overflow && a->inherited == b->inherited &&
	       memcmp(a->frames, b->frames, a->depth * sizeof *a->frames) == 0;
}

static struct node *add_node(struct profile *profile, struct node *parent, struct name *name)
{
	struct node *node = g_new(struct node, 1);
	*node = (struct node){.name = name,
	                      .parent = parent,
	                      .children = g_ptr_array_new(),
	                      .depth = parent ? parent->depth + 1 : 0,
	                      .costs[ROLE_OWN] = g_new0(struct costs, 1)};
	g_ptr_array_add(profile->nodes, node);
	g_hash_table_add(profile->node_set, node);
	if (parent)
		g_ptr_array_add(parent->children, node);
	return node;
}

static void stall_deinit(void *stall)
{
	g_free(((struct stall *)stall)->stack);
}

static void footprint_free(void *data)
{
	struct footprint *footprint = data;
	g_array_unref(footprint->history);
	g_array_unref(footprint->owners);
	g_array_unref(footprint->holdings);
	g_free(footprint);
}

struct footprint *profile_add_footprint(struct profile *profile)
{
	struct footprint *footprint = g_new(struct footprint, 1);
	*footprint =
	        (struct footprint){.history = g_array_new(false, false, sizeof(struct log_point)),
	                           .owners = g_array_new(false, false, sizeof(struct log_point)),
	                           .holdings = g_array_new(false, false, sizeof(struct holding))};
	g_ptr_array_add(profile->footprints, footprint);
	return footprint;
}

struct profile *profile_new(void)
{
	static const struct footprint no_footprint;
	struct profile *profile = g_new(struct profile, 1);
	*profile = (struct profile){
	        .strings = g_string_chunk_new(4096),
	        .processes = g_ptr_array_new_with_free_func(g_free),
	        .nodes = g_ptr_array_new_with_free_func(node_free),
	        .sites = g_ptr_array_new_with_free_func(g_free),
	        .warnings = g_ptr_array_new_with_free_func(g_free),
	        .parts = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free),
	        .names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, name_free),
	        .counters = g_hash_table_new_full(counter_hash, counter_equal, g_free, NULL),
	        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, module_free),
	        .wraps = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
	        .node_set = g_hash_table_new(node_hash, node_equal),
	        .site_set = g_hash_table_new(site_hash, site_equal),
	        .footprints = g_ptr_array_new_with_free_func(footprint_free),
	        .largest = &no_footprint,
	        .stalls = g_array_new(false, false, sizeof(struct stall)),
	        .events = g_array_new(false, false, sizeof(struct log_event)),
	        .timeline = g_array_new(false, false, sizeof(struct log_timeline)),
	};
	g_array_set_clear_func(profile->stalls, stall_deinit);
	profile->root = add_node(profile, NULL, NULL);
	return profile;
}

void profile_free(struct profile *p)
{
	GPtrArray *const lists[] = {p->parts, p->processes, p->nodes,
	                            p->sites, p->warnings,  p->footprints};
	GHashTable *const tables[] = {p->names, p->counters, p->modules,
	                              p->wraps, p->node_set, p->site_set};
	GArray *const arrays[] = {p->stalls, p->events, p->timeline};
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		g_ptr_array_unref(lists[i]);
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		g_hash_table_unref(tables[i]);
	for (size_t i = 0; i < COUNT_OF(arrays); i++)
		g_array_unref(arrays[i]);
	g_string_chunk_free(p->strings);
	g_free(p->title);
	g_free(p);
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
	const struct node like = {.name = profile_name(profile, name), .parent = parent};
	struct node *node = g_hash_table_lookup(profile->node_set, &like);
	return node ? node : add_node(profile, parent, like.name);
}

struct counter *profile_counter(struct profile *profile, struct counter like)
{
	like.name = profile_string(profile, like.name);
	if (!g_hash_table_contains(profile->counters, &like))
		g_hash_table_add(profile->counters, g_memdup2(&like, sizeof like));
	return g_hash_table_lookup(profile->counters, &like);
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
	/* One build may lie at several paths. The choice must not depend on the order of the logs.
	 */
	if (!module->path || strcmp(path, module->path) < 0)
		module->path = profile_string(profile, path);
	return module;
}

struct site *profile_site(struct profile *profile, const struct site *like)
{
	struct site *site = g_hash_table_lookup(profile->site_set, like);
	if (!site) {
		site = g_memdup2(like, sizeof *like + like->depth * sizeof *like->frames);
		g_hash_table_add(profile->site_set, site);
		g_ptr_array_add(profile->sites, site);
	}
	return site;
}

void profile_warn(struct profile *profile, uint64_t count, enum problem problem, const char *format,
                  ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *formatted = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	/* A problem that is left out keeps its code, since a gate may depend on it. */
	const bool full = profile->warnings->len >= WARNING_LIMIT;
	const struct warning new = {
	        profile_string(profile, full ? "more warnings were left out" : formatted), count,
	        problem};
	EACH (struct warning, warning, profile->warnings) {
		if (warning->text == new.text && warning->problem == problem) {
			ADD(warning->count, count);
			return;
		}
	}
	g_ptr_array_add(profile->warnings, g_memdup2(&new, sizeof new));
}

void costs_add_stratum(struct costs *costs, const struct stratum *stratum)
{
	EACH_VALUE (struct stratum, sum, costs->strata) {
		if (sum->sums.weight == stratum->sums.weight && sum->op == stratum->op) {
			log_add(LOG_SAMPLE, &sum->sums, &stratum->sums);
			sum->calibration_ns += stratum->calibration_ns;
			return;
		}
	}
	if (!costs->strata)
		costs->strata = g_array_new(false, false, sizeof *stratum);
	g_array_append_vals(costs->strata, stratum, 1);
}

void amounts_add(struct amounts *sum, const struct amounts *amounts)
{
	ADD(sum->count, amounts->count);
	ADD(sum->total, amounts->total);
	sum->max = MAX(sum->max, amounts->max);
}

void measures_add(struct weighted *sums, const struct weighted *measures)
{
	for (size_t i = 0; i < SITE_MEASURES; i++)
		weighted_add(&sums[i], measures[i]);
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

GArray *profile_counter_rows(const struct profile *profile)
{
	g_autoptr(GPtrArray) counters = sorted_values(profile->counters, counter_order);
	GArray *rows = g_array_new(false, false, sizeof(struct counter));
	struct counter total = {0};
	guint total_at = 0;
	EACH (const struct counter, counter, counters) {
		if (total.name != counter->name || total.kind != counter->kind) {
			total = (struct counter){.name = counter->name, .kind = counter->kind};
			total_at = rows->len;
			g_array_append_val(rows, total);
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

const struct log_process *profile_main_process(const struct profile *profile)
{
	const struct log_process *busiest = NULL;
	EACH (const struct log_process, process, profile->processes)
		if (!busiest || process->cpu_ns > busiest->cpu_ns ||
		    (process->cpu_ns == busiest->cpu_ns && process->wall_ns > busiest->wall_ns))
			busiest = process;
	return busiest;
}

guint profile_image_count(const struct profile *profile)
{
	g_autoptr(GHashTable) windowed = g_hash_table_new(g_int64_hash, g_int64_equal);
	guint count = 0;
	EACH (struct log_process, process, profile->processes)
		if (!process->image_start_ns ||
		    g_hash_table_add(windowed, &process->image_start_ns))
			count++;
	return count;
}

bool profile_has_family(const struct profile *profile)
{
	EACH (const struct log_process, process, profile->processes)
		if (process->pid != ((struct log_process *)profile->processes->pdata[0])->pid)
			return true;
	return false;
}

enum mode process_mode(const struct log_process *process)
{
	const int mode = word_index(mode_names, MODES, process->mode);
	return mode < 0 ? MODE_SAMPLED : (enum mode)mode;
}

bool process_has_died(const struct log_process *process)
{
	return process && !process->complete && g_str_equal(process->reason, "unknown");
}

char *node_path(const struct node *node, const char *separator)
{
	g_autofree const char **names = g_new0(const char *, node->depth + 1);
	for (; node->parent; node = node->parent)
		names[node->depth - 1] = node->name->text;
	return g_strjoinv(separator, (char **)names);
}

double profile_tick_ns(const struct profile *profile)
{
	return (double)profile->observation.watched_ns / (double)MAX(profile->observation.looks, 1);
}
