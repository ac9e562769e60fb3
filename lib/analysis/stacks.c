#include "analysis/stacks.h"

#include "analysis/symbols.h"
#include "analysis/wrappers.h"
#include "log/text.h"

#include <inttypes.h>

static const char *module_name(struct address address)
{
	return address.module ? base_name(address.module->path) : "(generated code)";
}

static void add_frames(GArray *frames, struct profile *profile, struct address address,
                       bool name_all)
{
	struct named_frame frame = {.module = module_name(address), .address = address};
	frame.in_runtime = is_runtime_module(frame.module);
	const GArray *symbols = name_all || !frame.in_runtime ? symbolize(profile, address) : NULL;
	if (!symbols) {
		g_autofree char *name =
		        g_strdup_printf("%s+0x%" PRIx64, frame.module, address.offset);
		frame.symbol =
		        (struct symbol){.function = profile_string(profile, name), .file = ""};
		g_array_append_val(frames, frame);
	}
	for (guint i = 0; symbols && i < symbols->len; i++) {
		frame.symbol = g_array_index(symbols, struct symbol, i);
		frame.inlined = i + 1 < symbols->len;
		g_array_append_val(frames, frame);
	}
}

static struct stack *stack_new(struct profile *profile, const struct site *site, enum naming naming)
{
	struct stack *stack = g_new0(struct stack, 1);
	stack->node = site->node;
	stack->frames = g_array_new(false, false, sizeof(struct named_frame));
	memcpy(stack->measures, site->measures, sizeof stack->measures);
	weighted_add(&stack->measures[SITE_COST], site->measures[SITE_TIME]);
	weighted_add(&stack->measures[SITE_COST], site->measures[SITE_FIRST_TOUCH]);
	stack->frees = site->frees;
	/* A stack that never leaves the runtime has its call site there, which needs a name. */
	bool all_runtime = true;
	for (uint32_t i = 0; i < site->depth; i++)
		all_runtime = all_runtime && is_runtime_module(module_name(site->frames[i]));
	const bool name_all = all_runtime || naming == NAME_ALL_FRAMES;
	for (uint32_t i = 0; i < site->depth; i++)
		add_frames(stack->frames, profile, site->frames[i], name_all);
	if (!site->depth) {
		struct named_frame placeholder = {.symbol.file = "", .module = ""};
		placeholder.symbol.function = site->overflow ? "(overflow)" : "(no stack)";
		g_array_append_val(stack->frames, placeholder);
	}
	return stack;
}

static void stack_free(void *stack)
{
	g_array_unref(((struct stack *)stack)->frames);
	g_free(stack);
}

GPtrArray *profile_stacks(struct profile *profile, enum naming naming)
{
	GPtrArray *stacks = g_ptr_array_new_with_free_func(stack_free);
	EACH (const struct site, site, profile->sites)
		g_ptr_array_add(stacks, stack_new(profile, site, naming));
	skip_wrappers(stacks);
	return stacks;
}
