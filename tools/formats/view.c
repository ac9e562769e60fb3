#include "formats/view.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

bool view_matches(const char *filter, const char *text)
{
	return !filter || strstr(text, filter) || g_pattern_match_simple(filter, text);
}

/* Most weights include the children, so that the heaviest nodes form a tree. */
static double node_weight(const struct node *node, enum sort sort)
{
	const double weights[] = {[SORT_TIME] = node->inclusive.value + node->other_threads_ns,
	                          [SORT_SELF] = node->exclusive.value,
	                          [SORT_ALLOCATOR] = node->subtree.allocator.value,
	                          [SORT_CALLS] = (double)node->calls,
	                          [SORT_ALLOCATIONS] = (double)node->subtree.allocations,
	                          [SORT_BYTES] = (double)node->subtree.bytes};
	return weights[sort < COUNT_OF(weights) ? sort : SORT_TIME];
}

static int heavier_node(const void *left, const void *right, void *sort)
{
	const struct node *a = *(void *const *)left, *b = *(void *const *)right;
	return COMPARE(node_weight(b, *(enum sort *)sort), node_weight(a, *(enum sort *)sort));
}

static int node_order(const void *left, const void *right, void *sort)
{
	const struct node *a = *(void *const *)left, *b = *(void *const *)right;
	const int order = *(enum sort *)sort == SORT_NAME ? 0 : heavier_node(left, right, sort);
	return order ? order : strcmp(a->name->text, b->name->text);
}

static bool is_wanted(const struct view *view, const struct node *node)
{
	/* A log may list a node that was never entered. */
	if (!node->calls && !node->allocations && !node->frees && node_weight(node, SORT_TIME) <= 0)
		return false;
	while (node->name && !view_matches(view->filter, node->name->text))
		node = node->parent;
	return node->name;
}

static void add_subtree(const struct view *view, const struct node *node, GHashTable *shown,
                        GPtrArray *rows)
{
	g_ptr_array_add(rows, (void *)node);
	g_autoptr(GPtrArray) children = g_ptr_array_new();
	EACH (struct node, child, node->children)
		if (g_hash_table_contains(shown, child))
			g_ptr_array_add(children, child);
	if (view->sort != SORT_ORDER)
		g_ptr_array_sort_with_data(children, node_order, (void *)&view->sort);
	EACH (const struct node, child, children)
		add_subtree(view, child, shown, rows);
}

GPtrArray *view_nodes(const struct view *view, const struct profile *profile, guint *left_out)
{
	g_autoptr(GPtrArray) wanted = g_ptr_array_new();
	EACH (struct node, node, profile->nodes)
		if (is_wanted(view, node))
			g_ptr_array_add(wanted, node);
	if (view->top)
		g_ptr_array_sort_with_data(wanted, heavier_node, (void *)&view->sort);

	g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
	guint hidden = 0;
	EACH (struct node, node, wanted) {
		const bool full = view->top && g_hash_table_size(shown) >= view->top;
		if (full && node->kind != KIND_OVERFLOW && !g_hash_table_contains(shown, node))
			hidden++;
		else
			for (; node->parent && !g_hash_table_contains(shown, node);
			     node = node->parent)
				g_hash_table_add(shown, node);
	}
	if (left_out)
		*left_out = hidden;
	GPtrArray *rows = g_ptr_array_new();
	add_subtree(view, profile->root, shown, rows);
	return rows;
}

static double name_weight(const struct name *name, enum sort sort)
{
	const double counts[] = {[SORT_CALLS] = (double)name->calls,
	                         [SORT_ALLOCATIONS] = (double)name->allocations,
	                         [SORT_BYTES] = (double)name->bytes,
	                         [SORT_NAME] = 0};
	return sort >= SORT_CALLS && sort <= SORT_NAME ? counts[sort] : name->exclusive.value;
}

static int name_order(const void *left, const void *right, void *sort)
{
	const struct name *a = *(void *const *)left, *b = *(void *const *)right;
	const enum sort by = *(enum sort *)sort;
	const int order = COMPARE(name_weight(b, by), name_weight(a, by));
	return order ? order : strcmp(a->text, b->text);
}

GPtrArray *view_names(const struct view *view, const struct profile *profile)
{
	g_autoptr(GPtrArray) all = sorted_values(profile->names, NULL);
	GPtrArray *names = g_ptr_array_new();
	EACH (struct name, name, all)
		if ((name->calls || name->cache_hits || name->inclusive.value > 0) &&
		    view_matches(view->filter, name->text))
			g_ptr_array_add(names, name);
	g_ptr_array_sort_with_data(names, name_order, (void *)&view->sort);
	if (view->top && names->len > view->top)
		g_ptr_array_set_size(names, (gint)view->top);
	return names;
}

static int slower_spike(const void *left, const void *right)
{
	const struct spike *a = *(void *const *)left, *b = *(void *const *)right;
	return COMPARE(b->line.duration_ns, a->line.duration_ns);
}

GPtrArray *view_spikes(const struct view *view, const struct profile *profile)
{
	g_autoptr(GPtrArray) names = sorted_values(profile->names, NULL);
	GPtrArray *spikes = g_ptr_array_new();
	EACH (const struct name, name, names)
		if (name->spikes && view_matches(view->filter, name->text))
			g_ptr_array_extend(spikes, name->spikes, NULL, NULL);
	g_ptr_array_sort(spikes, slower_spike);
	return spikes;
}

/* Returns what a counter of hits shares with its counter of misses: the key, and the name less its
 * suffix. Returns null if the name does not end in the suffix. */
static char *cache_id(const struct counter *counter, const char *suffix)
{
	if (!g_str_has_suffix(counter->name, suffix))
		return NULL;
	const int stem = (int)(strlen(counter->name) - strlen(suffix));
	return g_strdup_printf("%d %" PRId64 " %.*s", counter->keyed, counter->key, stem,
	                       counter->name);
}

GArray *view_counters(const struct view *view, const struct profile *profile)
{
	g_autoptr(GArray) counters = profile_counter_rows(profile);
	g_autoptr(GHashTable) by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	EACH_VALUE (struct counter, counter, counters) {
		g_autofree char *id = cache_id(counter, "misses");
		if (id && !g_hash_table_contains(by_id, id))
			g_hash_table_insert(by_id, g_steal_pointer(&id), &counter->amounts);
	}
	GArray *rows = g_array_new(false, false, sizeof(struct counter_row));
	EACH_VALUE (const struct counter, counter, counters) {
		g_autofree char *id = cache_id(counter, "hits");
		const struct amounts *misses = id ? g_hash_table_lookup(by_id, id) : NULL;
		const double hits = (double)counter->amounts.total;
		struct counter_row row = {.counter = *counter, .hit_rate = NAN};
		if (misses && (hits > 0 || misses->total))
			row.hit_rate = hits / (hits + (double)misses->total);
		if (view_matches(view->filter, counter->name))
			g_array_append_val(rows, row);
	}
	return rows;
}
