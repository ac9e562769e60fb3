/* Turns the stage tree, or call stacks, into the samples that export.h describes. */
#include "export/export.h"
#include "log/writer.h"

static void sample_free(void *sample)
{
	g_array_unref(((struct stack_sample *)sample)->frames);
	g_free(sample);
}

static struct stack_sample *add_sample(GPtrArray *samples, const struct node *node,
                                       const char *leaf)
{
	struct stack_sample *sample = g_new0(struct stack_sample, 1);
	sample->frames = g_array_new(false, false, sizeof(struct symbol));
	g_array_set_size(sample->frames, node->depth + 1);
	for (; node; node = node->parent) {
		const struct name *name = node->name;
		const struct symbol frame = {.function = name ? name->text : ROOT_NAME,
		                             .file = name && name->source.file ? name->source.file
		                                                               : "",
		                             .line = name ? name->source.line : 0};
		g_array_index(sample->frames, struct symbol, node->depth) = frame;
	}
	const struct symbol last = {.function = leaf, .file = ""};
	if (leaf)
		g_array_append_val(sample->frames, last);
	g_ptr_array_add(samples, sample);
	return sample;
}

bool value_is_measured(const struct profile *profile, enum sample_value value)
{
	if (value == VALUE_FIRST_TOUCH)
		return profile->headline.first_touch.known;
	if (value == VALUE_LIVE || value == VALUE_PEAK)
		return profile->has_heap;
	return value < VALUE_FIRST_TOUCH || profile->heap.has_growth;
}

static int64_t whole(double value)
{
	return MAX(round_signed(value), 0);
}

static void set_growth(int64_t *values, double bytes)
{
	values[VALUE_GROWTH] = whole(bytes);
	values[VALUE_SHRINKAGE] = whole(-bytes);
}

static void set_heap_values(int64_t *values, const struct weighted *measures)
{
	values[VALUE_FIRST_TOUCH] = whole(measures[SITE_FIRST_TOUCH].sum);
	values[VALUE_LIVE] = whole(measures[SITE_LIVE].sum);
	values[VALUE_PEAK] = whole(measures[SITE_PEAK].sum);
	set_growth(values, measures[SITE_GROWTH].sum);
	values[VALUE_LIVE_BLOCKS] = whole(measures[SITE_LIVE_BLOCKS].sum);
}

GPtrArray *samples_of_nodes(const struct profile *profile)
{
	GPtrArray *samples = g_ptr_array_new_with_free_func(sample_free);
	g_autoptr(GHashTable) by_node = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	EACH (struct node, node, profile->nodes)
		g_hash_table_insert(by_node, node, g_new0(struct weighted, SITE_MEASURES));
	EACH (const struct site, site, profile->sites)
		if (site->kind == SITE_HEAP)
			measures_add(g_hash_table_lookup(by_node, site->node), site->measures);
	EACH (struct node, node, profile->nodes) {
		int64_t *own = add_sample(samples, node, NULL)->values;
		set_heap_values(own, g_hash_table_lookup(by_node, node));
		own[VALUE_TIME] = whole(node->exclusive.value + node->other_threads_ns);
		own[VALUE_ALLOCATIONS] = (int64_t)MIN(node->allocations, INT64_MAX);
		own[VALUE_BYTES] = (int64_t)MIN(node->bytes, INT64_MAX);
		if (node->allocator.best.value > 0) {
			int64_t *allocator = add_sample(samples, node, "(allocator)")->values;
			allocator[VALUE_ALLOCATOR] = whole(node->allocator.best.value);
			allocator[VALUE_TIME] = allocator[VALUE_ALLOCATOR];
		}
	}
	add_sample(samples, profile->root, "(wallprof)")->values[VALUE_TIME] =
	        whole(profile->probe_ns);
	return samples;
}

GPtrArray *samples_of_stacks(const GPtrArray *stacks)
{
	GPtrArray *samples = g_ptr_array_new_with_free_func(sample_free);
	EACH (const struct stack, stack, stacks) {
		struct stack_sample *sample = add_sample(samples, stack->node, NULL);
		for (guint i = stack->frames->len; i--;)
			g_array_append_val(sample->frames, stack_frame(stack, i)->symbol);
		/* The other values are those of the heap, as in Go's profiles. */
		if (stack->source->kind != SITE_HEAP) {
			set_growth(sample->values, stack->measures[SITE_RESIDENT_GROWTH].sum);
			continue;
		}
		sample->values[VALUE_TIME] = whole(stack->measures[SITE_TIME].sum);
		sample->values[VALUE_ALLOCATOR] = sample->values[VALUE_TIME];
		sample->values[VALUE_ALLOCATIONS] = whole(stack->measures[SITE_ALLOCATIONS].sum);
		sample->values[VALUE_BYTES] = whole(stack->measures[SITE_BYTES].sum);
		set_heap_values(sample->values, stack->measures);
	}
	return samples;
}
