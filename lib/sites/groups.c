#include "sites/groups.h"

#include "log/text.h"
#include "profile/memory.h"
#include "sites/python_sites.h"

#include <inttypes.h>

static void group_free(void *data)
{
	struct stack_group *group = data;
	g_ptr_array_unref(group->stacks);
	g_free(group->label);
	g_free(group);
}

static int heavier_group(const void *left, const void *right, void *rank)
{
	const struct stack_group *a = *(void *const *)left, *b = *(void *const *)right;
	const enum site_measure measure = *(enum site_measure *)rank;
	int order = COMPARE(b->measures[measure].sum, a->measures[measure].sum);
	if (!order && measure == SITE_RESIDENT_GROWTH)
		order = COMPARE(b->measures[SITE_GROWTH].sum, a->measures[SITE_GROWTH].sum);
	return order ? order : strcmp(a->label, b->label);
}

GPtrArray *group_stacks(const GPtrArray *stacks, stack_labeller *label_of, enum site_measure rank)
{
	g_autoptr(GHashTable) by_label = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
	EACH (struct stack, stack, stacks) {
		g_autofree char *label = label_of(stack);
		struct stack_group *group = g_hash_table_lookup(by_label, label);
		if (!group) {
			group = g_new0(struct stack_group, 1);
			group->label = g_steal_pointer(&label);
			group->stacks = g_ptr_array_new();
			group->heaviest = stack;
			g_ptr_array_add(groups, group);
			g_hash_table_insert(by_label, group->label, group);
		}
		g_ptr_array_add(group->stacks, stack);
		if (stack->measures[rank].sum > group->heaviest->measures[rank].sum)
			group->heaviest = stack;
		measures_add(group->measures, stack->measures);
	}
	g_ptr_array_sort_with_data(groups, heavier_group, &rank);
	return groups;
}

GPtrArray *held_stacks(const GPtrArray *stacks, const struct footprint *footprint)
{
	g_autoptr(GHashTable) by_site = g_hash_table_new(NULL, NULL);
	GPtrArray *copies = g_ptr_array_new_with_free_func(g_free);
	EACH (struct stack, stack, stacks)
		g_hash_table_insert(by_site, (void *)stack->source, stack);
	EACH_VALUE (const struct holding, holding, footprint->holdings) {
		struct stack *copy =
		        g_memdup2(g_hash_table_lookup(by_site, holding->site), sizeof *copy);
		struct weighted *measures = copy->measures;
		const struct weighted bytes = measures[SITE_BYTES];
		const double lump = bytes.sum > 0 ? bytes.variance / bytes.sum : 0;
		measures[HELD_AT_PEAK] =
		        (struct weighted){holding->peak_bytes, lump * holding->peak_bytes};
		measures[HELD_AT_END] =
		        (struct weighted){holding->end_bytes, lump * holding->end_bytes};
		measures[HELD_PER_SECOND] = (struct weighted){holding->bytes_per_s, 0};
		measures[HELD_BRIEFLY] =
		        (struct weighted){holding_is_brief(holding) ? holding->peak_bytes : 0, 0};
		g_ptr_array_add(copies, copy);
	}
	return copies;
}

GPtrArray *summable_stacks(const GPtrArray *stacks)
{
	GPtrArray *copies = g_ptr_array_new_with_free_func(g_free);
	EACH (const struct stack, stack, stacks) {
		struct stack *copy = g_memdup2(stack, sizeof *stack);
		for (size_t i = 0; i < SITE_MEASURES && stack->source->kind != SITE_HEAP; i++)
			if (i != SITE_RESIDENT && i != SITE_RESIDENT_GROWTH)
				copy->measures[i] = (struct weighted){0};
		g_ptr_array_add(copies, copy);
	}
	return copies;
}

enum site_measure default_rank(const struct profile *profile)
{
	return profile->allocator.best.known ? SITE_COST : SITE_BYTES;
}

char *label_by_function(const struct stack *stack)
{
	return g_strdup(stack_frame(stack, stack->site)->name);
}

static char *note_of(const struct stack *stack)
{
	if (stack->source->kind != SITE_HEAP)
		return g_strdup_printf(" [%s]", site_kind_names[stack->source->kind]);
	if (stack->frees)
		return g_strdup(stack->source->trims ? " [trim]" : " [free]");
	return g_strdup(stack->kept_by_runtime ? " " RUNTIME_MARK : "");
}

char *label_by_site(const struct stack *stack)
{
	const struct named_frame *frame = stack_frame(stack, stack->site);
	const struct symbol *symbol = &frame->symbol;
	g_autofree char *note = note_of(stack);
	if (!symbol->line)
		return g_strconcat(frame->name, note, NULL);
	/* Namesakes in files of one name need the folders that their qualifiers have. */
	const char *qualifier = frame->qualifier ? frame->qualifier : "";
	const int folders = (int)(base_name(qualifier) - qualifier);
	return g_strdup_printf("%s (%.*s%s:%" PRIu64 ")%s", symbol->function, folders, qualifier,
	                       base_name(symbol->file), symbol->line, note);
}

char *group_title(const struct stack_group *group)
{
	g_autofree char *through = site_went_through(group->heaviest);
	return g_strconcat(group->label, through ? " in " : NULL, through, NULL);
}

char *label_across_builds(const struct stack *stack)
{
	for (guint i = stack->site; stack_frame(stack, i) && !stack_frame(stack, i)->in_runtime;
	     i++)
		if (frame_has_name(stack_frame(stack, i)))
			return g_strdup(stack_frame(stack, i)->symbol.function);
	return label_by_function(stack);
}

char *label_by_node(const struct stack *stack)
{
	return stack->node->parent ? node_path(stack->node, "/") : g_strdup(ROOT_NAME);
}

char *label_by_all_frames(const struct stack *stack)
{
	GString *label = g_string_new(site_kind_names[stack->source->kind]);
	EACH_VALUE (const struct named_frame, frame, stack->frames)
		g_string_append_printf(label, "%s\n%s\n%" PRIu64 "\n", frame->name,
		                       frame->symbol.file, frame->symbol.line);
	return g_string_free(label, false);
}
