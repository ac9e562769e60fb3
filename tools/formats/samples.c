#include "formats/flame.h"

#include "log/writer.h"

static void flame_free(void *flame)
{
	g_array_unref(((struct flame *)flame)->frames);
	g_free(flame);
}

static struct flame *add_flame(GPtrArray *flames, const struct node *node, const char *last)
{
	struct flame *flame = g_new0(struct flame, 1);
	flame->frames = g_array_new(false, false, sizeof(struct symbol));
	for (; node; node = node->parent) {
		const struct name *name = node->name;
		const struct symbol frame = {name ? name->text : ROOT_NAME,
		                             name && name->file ? name->file : "",
		                             name ? name->line : 0};
		g_array_prepend_val(flame->frames, frame);
	}
	if (last)
		g_array_append_vals(flame->frames, &(struct symbol){last, "", 0}, 1);
	g_ptr_array_add(flames, flame);
	return flame;
}

GPtrArray *flames_of_nodes(const struct profile *profile)
{
	GPtrArray *flames = g_ptr_array_new_with_free_func(flame_free);
	EACH (const struct node, node, profile->nodes) {
		uint64_t *own = add_flame(flames, node, NULL)->values;
		own[FLAME_TIME] = round_unsigned(node->exclusive.value + node->other_threads_ns);
		own[FLAME_ALLOCATIONS] = node->allocations;
		own[FLAME_BYTES] = node->bytes;
		if (node->allocator.best.value > 0) {
			uint64_t *allocator = add_flame(flames, node, "(allocator)")->values;
			allocator[FLAME_TIME] = allocator[FLAME_ALLOCATOR] =
			        round_unsigned(node->allocator.best.value);
		}
	}
	add_flame(flames, profile->root, "(wallprof)")->values[FLAME_TIME] =
	        round_unsigned(profile->probe_ns);
	return flames;
}

GPtrArray *flames_of_stacks(const GPtrArray *stacks)
{
	GPtrArray *flames = g_ptr_array_new_with_free_func(flame_free);
	EACH (const struct stack, stack, stacks) {
		struct flame *flame = add_flame(flames, stack->node, NULL);
		for (guint i = stack->frames->len; i--;)
			g_array_append_val(flame->frames, stack_frame(stack, i)->symbol);
		flame->values[FLAME_TIME] = flame->values[FLAME_ALLOCATOR] =
		        round_unsigned(stack->measures[SITE_TIME].sum);
		flame->values[FLAME_ALLOCATIONS] =
		        round_unsigned(stack->measures[SITE_ALLOCATIONS].sum);
		flame->values[FLAME_BYTES] = round_unsigned(stack->measures[SITE_BYTES].sum);
	}
	return flames;
}
