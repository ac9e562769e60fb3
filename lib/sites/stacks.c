#include "sites/stacks.h"

#include "sites/namesakes.h"
#include "sites/runtime_blocks.h"
#include "sites/wrappers.h"
#include "symbols/perf_map.h"
#include "symbols/symbols.h"

#include <inttypes.h>

static void add_frames(GArray *frames, struct profile *profile, struct address address,
                       bool name_all)
{
	struct named_frame frame = {.module = module_name(address.module), .address = address};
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

static void add_placeholder(GArray *frames, const char *name, bool in_runtime)
{
	const struct named_frame frame = {
	        .symbol = {.function = name, .file = ""}, .module = "", .in_runtime = in_runtime};
	g_array_append_val(frames, frame);
}

/* A whole stack ends where a process or a thread starts. A walk stops sooner at the greatest depth,
 * and at code with no unwind table: generated code, or Go's. */
static bool was_cut(const struct site *site, const struct named_frame *outermost)
{
	static const char *const entry_points[] = {"_start", "clone",    "__clone",
	                                           "clone3", "__clone3", NULL};
	const struct module *module = outermost->address.module;
	if (g_strv_contains(entry_points, outermost->symbol.function))
		return false;
	if (site->depth == STACK_DEPTH_LIMIT || !module || is_perf_map(module))
		return true;
	/* Any other frame may be an entry point whose name is not known. */
	return !outermost->in_runtime && frame_has_name(outermost);
}

struct stack *stack_new(struct profile *profile, const struct site *site, enum naming naming)
{
	struct stack *stack = g_new0(struct stack, 1);
	stack->source = site;
	stack->node = site->node;
	stack->frames = g_array_new(false, false, sizeof(struct named_frame));
	memcpy(stack->measures, site->measures, sizeof stack->measures);
	weighted_add(&stack->measures[SITE_COST], site->measures[SITE_TIME]);
	weighted_add(&stack->measures[SITE_COST], site->measures[SITE_FIRST_TOUCH]);
	/* A mapping is often reserved once and filled later. */
	if (site->kind != SITE_HEAP)
		stack->measures[SITE_GROWTH] = site->measures[SITE_RESIDENT_GROWTH];
	stack->frees = site->frees;
	if (naming == NAME_NOTHING) {
		add_placeholder(stack->frames, "", false);
		return stack;
	}
	/* A stack that never leaves the runtime has its call site there, which needs a name. */
	bool all_runtime = true;
	for (uint32_t i = 0; i < site->depth; i++)
		all_runtime = all_runtime && is_runtime_module(module_name(site->frames[i].module));
	const bool name_all = all_runtime || naming == NAME_ALL_FRAMES;
	for (uint32_t i = 0; i < site->depth; i++)
		add_frames(stack->frames, profile, site->frames[i], name_all);
	if (!site->depth)
		add_placeholder(stack->frames,
		                site->overflow    ? "(overflow)"
		                : site->inherited ? "(before the fork)"
		                                  : "(no stack)",
		                false);
	else if (was_cut(site, stack_frame(stack, stack->frames->len - 1)))
		add_placeholder(stack->frames, CUT_STACK_NAME, true);
	stack->kept_by_runtime = is_kept_by_runtime(profile, stack);
	return stack;
}

void stack_free(void *stack)
{
	g_array_unref(((struct stack *)stack)->frames);
	g_free(stack);
}

GPtrArray *profile_stacks(struct profile *profile, enum naming naming)
{
	GPtrArray *stacks = g_ptr_array_new_with_free_func(stack_free);
	EACH (const struct site, site, profile->sites)
		g_ptr_array_add(stacks, stack_new(profile, site, naming));
	tell_namesakes_apart(profile, stacks);
	skip_wrappers(stacks);
	return stacks;
}
