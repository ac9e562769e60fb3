#include "formats/view.h"

#include <string.h>

bool view_matches(const char *filter, const char *text)
{
	return !filter || strstr(text, filter) || g_pattern_match_simple(filter, text);
}

/* No child outweighs its parent, so that the heaviest nodes form a tree. */
static double node_weight(const struct node *node, enum sort sort)
{
	switch (sort) {
	case SORT_SELF:
		return node->exclusive.value;
	case SORT_ALLOCATOR:
		return node->subtree.allocator.value;
	case SORT_CALLS:
		return (double)node->calls;
	case SORT_ALLOCATIONS:
		return (double)node->subtree.allocations;
	case SORT_BYTES:
		return (double)node->subtree.bytes;
	default:
		return node->inclusive.value + node->other_threads_ns;
	}
}

static int heavier_node(const void *left, const void *right, void *sort)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;
	return COMPARE(node_weight(b, *(enum sort *)sort), node_weight(a, *(enum sort *)sort));
}

static int node_order(const void *left, const void *right, void *sort)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;
	const int by_weight = *(enum sort *)sort < SORT_NAME ? heavier_node(left, right, sort) : 0;
	return by_weight || *(enum sort *)sort == SORT_ORDER ? by_weight
	                                                     : strcmp(a->name->text, b->name->text);
}

static bool is_wanted(const struct view *view, const struct node *node)
{
	/* A headerless log lists buckets that were never entered. */
	if (node->flat && !node->calls)
		return false;
	while (node->name && !view_matches(view->filter, node->name->text))
		node = node->parent;
	return node->name;
}

static void visit(const struct view *view, const struct node *node, GHashTable *shown,
                  GPtrArray *rows)
{
	g_ptr_array_add(rows, (void *)node);
	g_autoptr(GPtrArray) children = g_ptr_array_new();
	EACH (struct node, child, node->children)
		if (g_hash_table_contains(shown, child))
			g_ptr_array_add(children, child);
	g_ptr_array_sort_with_data(children, node_order, (void *)&view->sort);
	EACH (const struct node, child, children)
		visit(view, child, shown, rows);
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
		if (view->top && g_hash_table_size(shown) >= view->top &&
		    node->kind != KIND_OVERFLOW) {
			hidden += !g_hash_table_contains(shown, node);
			continue;
		}
		for (struct node *above = node; above->parent && g_hash_table_add(shown, above);)
			above = above->parent;
	}
	if (left_out)
		*left_out = hidden;
	GPtrArray *rows = g_ptr_array_new();
	visit(view, profile->root, shown, rows);
	return rows;
}

static double name_weight(const struct name *name, enum sort sort)
{
	const double weights[] = {[SORT_CALLS] = (double)name->calls,
	                          [SORT_ALLOCATIONS] = (double)name->allocations,
	                          [SORT_BYTES] = (double)name->bytes};
	return sort == SORT_NAME                          ? 0
	       : sort >= SORT_CALLS && sort <= SORT_BYTES ? weights[sort]
	                                                  : name->exclusive.value;
}

static int name_order(const void *left, const void *right, void *sort)
{
	const struct name *a = *(struct name *const *)left, *b = *(struct name *const *)right;
	const int by_weight =
	        COMPARE(name_weight(b, *(enum sort *)sort), name_weight(a, *(enum sort *)sort));
	return by_weight ? by_weight : strcmp(a->text, b->text);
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
	return COMPARE((*(struct spike *const *)right)->duration_ns,
	               (*(struct spike *const *)left)->duration_ns);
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

bool hit_rate(const GArray *counter_rows, const struct counter *hits, double *rate)
{
	if (!g_str_has_suffix(hits->name, "hits"))
		return false;
	const size_t stem = strlen(hits->name) - strlen("hits");
	EACH_VALUE (const struct counter, misses, counter_rows) {
		if (misses->keyed != hits->keyed || misses->key != hits->key ||
		    strncmp(misses->name, hits->name, stem) != 0 ||
		    strcmp(misses->name + stem, "misses") != 0)
			continue;
		const double lookups = (double)hits->amounts.total + (double)misses->amounts.total;
		*rate = lookups > 0 ? (double)hits->amounts.total / lookups : 0;
		return lookups > 0;
	}
	return false;
}
