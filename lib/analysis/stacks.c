#include "analysis/stacks.h"

#include "log/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

void measures_add(struct weighted *sums, const struct weighted *measures)
{
	for (size_t i = 0; i < SITE_MEASURES; i++) {
		sums[i].sum += measures[i].sum;
		sums[i].variance += measures[i].variance;
	}
}

static bool matches_any(const char *const *globs, const char *text)
{
	while (*globs && !((**globs == '*' || **globs == *text) && fnmatch(*globs, text, 0) == 0))
		globs++;
	return *globs;
}

static bool is_runtime(const char *module)
{
	static const char *const modules[] = {"libc.so*", "libstdc++.so*", "libc++*.so*",
	                                      "ld-linux*", NULL};
	return matches_any(modules, module);
}

bool frame_is_runtime(const struct named_frame *frame)
{
	return is_runtime(frame->module);
}

/* Language runtimes, and wrappers that are known by name. */
static bool is_known_wrapper(const struct named_frame *frame)
{
	static const char *const files[] = {"*/include/c++/*", "/rustc/*", NULL};
	static const char *const functions[] = {"operator new*",
	                                        "operator delete*",
	                                        "std::*",
	                                        "__gnu_cxx::*",
	                                        "xmalloc*",
	                                        "xcalloc",
	                                        "xrealloc*",
	                                        "xzalloc",
	                                        "xfree",
	                                        "xstr*dup",
	                                        "xmemdup",
	                                        "g_malloc*",
	                                        "g_realloc*",
	                                        "g_free",
	                                        "g_str*dup*",
	                                        "alloc::alloc::*",
	                                        "alloc::raw_vec::*",
	                                        "alloc::vec::*",
	                                        "alloc::string::*",
	                                        "alloc::boxed::*",
	                                        "alloc::fmt::*",
	                                        "<alloc::*",
	                                        "core::ptr::*",
	                                        "*__rust_*alloc*",
	                                        "*__rdl_*",
	                                        "*PyMem_*",
	                                        "*PyObject_Malloc",
	                                        "*PyObject_Calloc",
	                                        "*PyObject_Realloc",
	                                        "*PyObject_Free",
	                                        NULL};
	return frame_is_runtime(frame) || matches_any(files, frame->symbol.file) ||
	       matches_any(functions, frame->symbol.function);
}

static bool sounds_like_wrapper(const char *function)
{
	static const char *const endings[] = {"*malloc*",    "*calloc*",   "*realloc*", "*_alloc",
	                                      "*mem_alloc*", "*mem_free*", "*3_free",   "*dbfree*",
	                                      "*memfree*",   NULL};
	g_autofree char *lower = g_ascii_strdown(function, -1);
	return matches_any(endings, lower);
}

/* Requests weigh by their number, and frees, which have none, by their time. */
static double weight_of(const struct stack *stack, bool frees)
{
	const double allocations = stack->measures[SITE_ALLOCATIONS].sum;
	return !frees ? allocations : allocations > 0 ? 0 : fabs(stack->measures[SITE_TIME].sum);
}

struct callers {
	guint count;
	double top_share;
	double size_ratio; /* of the largest mean request to the smallest */
};

static struct callers callers_of(const GPtrArray *stacks, guint distance, bool frees)
{
	g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	double total = 0, top = 0, smallest = INFINITY, largest = 0;
	EACH (const struct stack, stack, stacks) {
		const struct named_frame *caller = stack_frame(stack, stack->site + distance);
		if (!caller || is_known_wrapper(caller) || weight_of(stack, frees) <= 0)
			continue;
		double *sum = g_hash_table_lookup(sums, caller->symbol.function);
		if (!sum)
			g_hash_table_insert(sums, (char *)caller->symbol.function,
			                    sum = g_new0(double, 2));
		sum[0] += weight_of(stack, frees);
		sum[1] += stack->measures[SITE_BYTES].sum;
		total += weight_of(stack, frees);
		top = fmax(top, sum[0]);
	}
	g_autoptr(GPtrArray) values = sorted_values(sums, NULL);
	EACH (const double, sum, values) {
		smallest = fmin(smallest, sum[1] / sum[0]);
		largest = fmax(largest, sum[1] / sum[0]);
	}
	return (struct callers){values->len, total > 0 ? top / total : 1,
	                        largest / fmax(smallest, 1)};
}

/* A function merely passes calls on if it has many callers, and either nearly every call goes
 * through it or they choose its sizes. It may hang under a short chain of others like it. */
static bool passes_on(const GPtrArray *stacks, const double totals[2], bool frees)
{
	const struct stack *first = stacks->pdata[0];
	const struct named_frame *frame = stack_frame(first, first->site);
	double weight = 0;
	bool one_place = true;
	EACH (const struct stack, stack, stacks) {
		weight += weight_of(stack, frees);
		const struct named_frame *other = stack_frame(stack, stack->site);
		one_place &= other->symbol.line == frame->symbol.line &&
		             (other->inlined || frame->inlined || other->offset == frame->offset);
	}
	const bool dominant = weight >= 0.8 * totals[frees],
	           unnamed = strstr(frame->symbol.function, "+0x");
	const bool by_name = sounds_like_wrapper(frame->symbol.function);
	for (guint distance = 1; distance <= 3; distance++) {
		const struct callers callers = callers_of(stacks, distance, frees);
		const bool direct = distance == 1;
		if (callers.count >= 2 &&
		    (by_name || (dominant && one_place && callers.top_share < 0.98 &&
		                 (direct || callers.count >= 3))))
			return true;
		if (callers.count >= 2 && callers.size_ratio > (callers.count == 2 ? 8 : 2) &&
		    one_place && (direct || unnamed) &&
		    (frame->symbol.line || weight >= totals[frees] / 4))
			return true;
	}
	return false;
}

static void skip_known_wrappers(struct stack *stack, guint from)
{
	while (from < stack->frames->len && is_known_wrapper(stack_frame(stack, from)))
		from++;
	if (from < stack->frames->len)
		stack->site = from;
}

static bool skip_one_layer(const GPtrArray *stacks)
{
	g_autoptr(GHashTable) groups =
	        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	double totals[2] = {0};
	EACH (struct stack, stack, stacks) {
		char *function = (char *)stack_frame(stack, stack->site)->symbol.function;
		if (!g_hash_table_contains(groups, function))
			g_hash_table_insert(groups, function, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(groups, function), stack);
		totals[0] += weight_of(stack, false);
		totals[1] += weight_of(stack, true);
	}
	bool skipped = false;
	g_autoptr(GPtrArray) lists = sorted_values(groups, NULL);
	EACH (const GPtrArray, group, lists) {
		bool frees = true;
		EACH (const struct stack, stack, group)
			frees &= weight_of(stack, false) <= 0;
		if (!passes_on(group, totals, frees))
			continue;
		EACH (struct stack, stack, group)
			skip_known_wrappers(stack, stack->site + 1);
		skipped = true;
	}
	return skipped;
}

static const char *module_name(struct address address)
{
	return address.module ? base_name(address.module->path) : "(generated code)";
}

static bool is_all_runtime(const struct site *site)
{
	for (uint32_t i = 0; i < site->depth; i++)
		if (!is_runtime(module_name(site->frames[i])))
			return false;
	return true;
}

static void add_frames(GArray *frames, struct profile *profile, struct symbolizer *symbolizer,
                       struct address address, enum naming naming)
{
	struct named_frame frame = {{NULL, "", 0}, module_name(address), address.offset, false};
	const GArray *symbols = naming == NAME_ALL_FRAMES || !is_runtime(frame.module)
	                                ? symbolize(symbolizer, profile, address)
	                                : NULL;
	EACH_VALUE (const struct symbol, symbol, symbols) {
		frame.symbol = *symbol;
		frame.inlined = symbol != &g_array_index(symbols, struct symbol, symbols->len - 1);
		g_array_append_val(frames, frame);
	}
	if (!symbols) {
		g_autofree char *name =
		        g_strdup_printf("%s+0x%" PRIx64, frame.module, address.offset);
		frame.symbol.function = profile_string(profile, name);
		g_array_append_val(frames, frame);
	}
}

static void stack_free(void *stack)
{
	g_array_unref(((struct stack *)stack)->frames);
	g_free(stack);
}

GPtrArray *profile_stacks(struct profile *profile, struct symbolizer *symbolizer,
                          enum naming naming)
{
	GPtrArray *stacks = g_ptr_array_new_with_free_func(stack_free);
	g_autoptr(GPtrArray) sites = sorted_values(profile->sites, NULL);
	EACH (const struct site, site, sites) {
		struct stack *stack = g_new0(struct stack, 1);
		stack->node = site->node;
		stack->frames = g_array_new(false, false, sizeof(struct named_frame));
		measures_add(stack->measures, site->measures);
		const enum naming wanted = is_all_runtime(site) ? NAME_ALL_FRAMES : naming;
		for (uint32_t i = 0; i < site->depth; i++)
			add_frames(stack->frames, profile, symbolizer, site->frames[i], wanted);
		if (!site->depth)
			g_array_append_vals(
			        stack->frames,
			        &(struct named_frame){
			                {site->overflow ? "(overflow)" : "(no stack)", "", 0},
			                "",
			                0,
			                false},
			        1);
		/* Where every frame is known, as when a lambda is inlined into std::thread, this is
		 * the best. */
		while (stack->site + 1 < stack->frames->len &&
		       frame_is_runtime(stack_frame(stack, stack->site)))
			stack->site++;
		skip_known_wrappers(stack, 0);
		g_ptr_array_add(stacks, stack);
	}
	for (int layers = 0; layers < 6 && skip_one_layer(stacks); layers++)
		;
	return stacks;
}
