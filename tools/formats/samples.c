/* Turns the stage tree, or call stacks, into the samples that export.h describes. */
#include "formats/export.h"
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
	for (; node; node = node->parent) {
		const struct name *name = node->name;
		const struct symbol frame = {.function = name ? name->text : ROOT_NAME,
		                             .file = name && name->source.file ? name->source.file
		                                                               : "",
		                             .line = name ? name->source.line : 0};
		g_array_prepend_val(sample->frames, frame);
	}
	const struct symbol last = {.function = leaf, .file = ""};
	if (leaf)
		g_array_append_val(sample->frames, last);
	g_ptr_array_add(samples, sample);
	return sample;
}

GPtrArray *samples_of_nodes(const struct profile *profile)
{
	GPtrArray *samples = g_ptr_array_new_with_free_func(sample_free);
	EACH (const struct node, node, profile->nodes) {
		uint64_t *own = add_sample(samples, node, NULL)->values;
		own[VALUE_TIME] = round_unsigned(node->exclusive.value + node->other_threads_ns);
		own[VALUE_ALLOCATIONS] = node->allocations;
		own[VALUE_BYTES] = node->bytes;
		if (node->allocator.best.value > 0) {
			uint64_t *allocator = add_sample(samples, node, "(allocator)")->values;
			allocator[VALUE_ALLOCATOR] = round_unsigned(node->allocator.best.value);
			allocator[VALUE_TIME] = allocator[VALUE_ALLOCATOR];
		}
	}
	add_sample(samples, profile->root, "(wallprof)")->values[VALUE_TIME] =
	        round_unsigned(profile->probe_ns);
	return samples;
}

GPtrArray *samples_of_stacks(const GPtrArray *stacks)
{
	GPtrArray *samples = g_ptr_array_new_with_free_func(sample_free);
	EACH (const struct stack, stack, stacks) {
		struct stack_sample *sample = add_sample(samples, stack->node, NULL);
		for (guint i = stack->frames->len; i--;)
			g_array_append_val(sample->frames, stack_frame(stack, i)->symbol);
		sample->values[VALUE_TIME] = round_unsigned(stack->measures[SITE_TIME].sum);
		sample->values[VALUE_ALLOCATOR] = sample->values[VALUE_TIME];
		sample->values[VALUE_ALLOCATIONS] =
		        round_unsigned(stack->measures[SITE_ALLOCATIONS].sum);
		sample->values[VALUE_BYTES] = round_unsigned(stack->measures[SITE_BYTES].sum);
	}
	return samples;
}
