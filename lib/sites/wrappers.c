#include "sites/wrappers.h"

#include "sites/python_sites.h"
#include "symbols/function_names.h"

#include <math.h>

enum { LAYER_LIMIT = 6, CALLER_DISTANCE_LIMIT = 3 };

/* A list is of globs, separated by bars. */
static const char runtime_modules[] = "libc.so*|libstdc++.so*|libc++*.so*|libgcc_s.so*|ld-linux*";
/* Parts of the C, C++ and Rust libraries are compiled into the program, from these sources. */
static const char standard_sources[] =
        "*/include/bits/*|*/include/*/bits/*|*/include/c++/*|*/include/*/c++/*|"
        "*/libstdc++-v3/*|*/libcxx/*|"
        "/rustc/*|/rust/deps/*|*/rustlib/src/*|*/rustc-[0-9]*/library/*|*/rustc-[0-9]*/vendor/*";
/* Without debug data only their namespaces are left to tell them by. In Rust, nobody else may give
 * one of their traits to a built-in type. This is a regular expression. */
static const char standard_namespaces[] = "^(<*|<[^:]* as )(std|__gnu_cxx|core|alloc|hashbrown)::";
static const char wrapper_functions[] = "*operator new*|*operator delete*|*__rust_*alloc*|*__rdl_*|"
                                        "*__rg_*alloc*|*GlobalAlloc*::*alloc*|"
                                        "xmalloc*|xcalloc|xrealloc*|xzalloc|xfree|xstr*dup|xmemdup|"
                                        "g_malloc*|g_realloc*|g_free|g_str*dup*";
static const char linked_entries[] = "malloc|calloc|realloc|je_[mcr]*alloc*|_rjem_*alloc*|fallback_"
                                     "impl<*|mi_*alloc*|tc_*alloc|tc_new*";
static const char likely_wrappers[] = "*malloc*|*calloc*|*realloc*|*_alloc|*mem*free";

struct glob_list {
	const char *list;
	char **globs;
	GHashTable *answers;
};

/* Stacks share most of their frames, so each text is matched only once. */
static bool is_listed(struct glob_list *list, const char *text)
{
	void *answer;
	if (!list->answers)
		list->answers = g_hash_table_new(g_str_hash, g_str_equal);
	if (!g_hash_table_lookup_extended(list->answers, text, NULL, &answer)) {
		answer = GINT_TO_POINTER(matches_any(list->list, &list->globs, text));
		g_hash_table_insert(list->answers, g_strdup(text), answer);
	}
	return answer;
}

bool is_runtime_module(const char *name)
{
	static struct glob_list modules = {.list = runtime_modules};
	return is_listed(&modules, name);
}

static bool is_standard_library(const struct symbol *symbol)
{
	static struct glob_list sources = {.list = standard_sources};
	static GRegex *namespaces;
	if (*symbol->file)
		return is_listed(&sources, symbol->file);
	if (!namespaces)
		namespaces = g_regex_new(standard_namespaces, G_REGEX_RAW, 0, NULL);
	return g_regex_match(namespaces, symbol->function, 0, NULL);
}

bool is_known_wrapper(const struct named_frame *frame)
{
	static struct glob_list functions = {.list = wrapper_functions};
	return !frame_is_programs(frame) || is_standard_library(&frame->symbol) ||
	       is_listed(&functions, frame->symbol.function);
}

static bool is_named_like_wrapper(const struct named_frame *frame)
{
	static struct glob_list functions = {.list = likely_wrappers};
	g_autofree char *lower = g_ascii_strdown(frame->symbol.function, -1);
	return is_listed(&functions, lower);
}

/* Requests weigh by their number. Frees are not counted by site, so they weigh by their time. */
enum call_kind { REQUESTS, FREES, CALL_KINDS };

static double weight_of(const struct stack *stack, enum call_kind kind)
{
	const double allocations = stack->measures[SITE_ALLOCATIONS].sum;
	if (kind == REQUESTS)
		return allocations;
	return allocations > 0 ? 0 : fabs(stack->measures[SITE_TIME].sum);
}

struct callers {
	guint count;
	double top_share;  /* the heaviest caller's part of the weight */
	double size_ratio; /* of the largest mean request to the smallest */
};

/* Describes the functions that lie `distance` frames outside the call sites. */
static struct callers callers_of(const GPtrArray *stacks, guint distance, enum call_kind kind)
{
	struct usage {
		double weight, bytes;
	};
	g_autoptr(GHashTable) by_caller = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	double total = 0, top = 0, smallest = INFINITY, largest = 0;
	EACH (const struct stack, stack, stacks) {
		const struct named_frame *caller = stack_frame(stack, stack->site + distance);
		if (!caller || is_known_wrapper(caller) || weight_of(stack, kind) <= 0)
			continue;
		char *function = (char *)caller->name;
		if (!g_hash_table_contains(by_caller, function))
			g_hash_table_insert(by_caller, function, g_new0(struct usage, 1));
		struct usage *usage = g_hash_table_lookup(by_caller, function);
		usage->weight += weight_of(stack, kind);
		usage->bytes += stack->measures[SITE_BYTES].sum;
		total += weight_of(stack, kind);
		top = fmax(top, usage->weight);
	}
	g_autoptr(GPtrArray) usages = sorted_values(by_caller, NULL);
	EACH (const struct usage, usage, usages) {
		smallest = fmin(smallest, usage->bytes / usage->weight);
		largest = fmax(largest, usage->bytes / usage->weight);
	}
	return (struct callers){.count = usages->len,
	                        .top_share = total > 0 ? top / total : 1,
	                        .size_ratio = largest / fmax(smallest, 1)};
}

/* Allocators come in layers, as in Python, that are too many for the callers to show beyond them.
 */
static bool is_inner_layer(const GPtrArray *stacks)
{
	EACH (const struct stack, stack, stacks) {
		const struct named_frame *caller = stack_frame(stack, stack->site + 1);
		if (!caller || !is_named_like_wrapper(caller) ||
		    !is_named_like_wrapper(stack_frame(stack, stack->site)))
			return false;
	}
	return true;
}

/* The stacks have their call sites in one function. It is a wrapper if it has several callers, and
 * it is named like one, or nearly every call goes through it, or the callers choose its sizes. The
 * callers may lie beyond a short chain of other wrappers. */
static bool is_wrapper(const GPtrArray *stacks, const double totals[CALL_KINDS])
{
	const double dominant_share = 0.8, large_share = 0.25, sole_caller_share = 0.98;
	const double size_ratio_of_two = 8, size_ratio_of_many = 2;
	const struct stack *first = stacks->pdata[0];
	const struct named_frame *frame = stack_frame(first, first->site);
	double weights[CALL_KINDS] = {0};
	bool one_place = true;
	EACH (const struct stack, stack, stacks) {
		const struct named_frame *other = stack_frame(stack, stack->site);
		weights[REQUESTS] += weight_of(stack, REQUESTS);
		weights[FREES] += weight_of(stack, FREES);
		one_place = one_place && other->symbol.line == frame->symbol.line &&
		            (other->inlined || frame->inlined ||
		             other->address.offset == frame->address.offset);
	}
	const enum call_kind kind = weights[REQUESTS] > 0 ? REQUESTS : FREES;
	const bool dominant = weights[kind] >= dominant_share * totals[kind];
	const bool trust_sizes = frame->symbol.line || weights[kind] >= large_share * totals[kind];
	for (guint distance = 1; distance <= CALLER_DISTANCE_LIMIT; distance++) {
		const struct callers callers = callers_of(stacks, distance, kind);
		const bool direct = distance == 1, many = callers.count > 2;
		const bool funnels =
		        dominant && callers.top_share < sole_caller_share && (direct || many);
		const bool sizes_vary =
		        trust_sizes && (direct || !frame_has_name(frame)) &&
		        callers.size_ratio > (many ? size_ratio_of_many : size_ratio_of_two);
		if (callers.count > 1 &&
		    (is_named_like_wrapper(frame) || (one_place && (funnels || sizes_vary))))
			return true;
	}
	return false;
}

/* The call site stays where it is if only wrappers are left. */
static void skip_known_wrappers(struct stack *stack, guint from)
{
	while (from < stack->frames->len && is_known_wrapper(stack_frame(stack, from)))
		from++;
	if (from < stack->frames->len)
		stack->site = from;
}

/* An allocator that is linked in maps memory from deep within its own malloc. */
static guint depth_of_own_allocator(const struct stack *stack)
{
	static struct glob_list entries = {.list = linked_entries};
	guint depth = 0;
	for (guint i = 0; stack->source->kind == SITE_MMAP && i < stack->frames->len; i++)
		if (is_listed(&entries, stack_frame(stack, i)->symbol.function))
			depth = i + 1;
	return depth;
}

static bool skip_one_layer(const GPtrArray *stacks)
{
	g_autoptr(GHashTable) by_function =
	        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	double totals[CALL_KINDS] = {0};
	EACH (struct stack, stack, stacks) {
		char *function = (char *)stack_frame(stack, stack->site)->name;
		if (!g_hash_table_contains(by_function, function))
			g_hash_table_insert(by_function, function, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(by_function, function), stack);
		totals[REQUESTS] += weight_of(stack, REQUESTS);
		totals[FREES] += weight_of(stack, FREES);
	}
	bool skipped = false;
	g_autoptr(GPtrArray) groups = sorted_values(by_function, NULL);
	EACH (const GPtrArray, group, groups) {
		if (!is_inner_layer(group) && !is_wrapper(group, totals))
			continue;
		EACH (struct stack, stack, group)
			skip_known_wrappers(stack, stack->site + 1);
		skipped = true;
	}
	return skipped;
}

void skip_wrappers(const GPtrArray *stacks)
{
	g_autoptr(GPtrArray) native = g_ptr_array_new();
	EACH (struct stack, stack, stacks) {
		/* Every frame may be a known wrapper, as when a lambda is inlined into std::thread.
		 * The first one outside the runtime is then the best. */
		guint first = 0;
		while (first < stack->frames->len && !frame_is_programs(stack_frame(stack, first)))
			first++;
		stack->site = first < stack->frames->len ? first : 0;
		skip_known_wrappers(stack, depth_of_own_allocator(stack));
		if (!find_python_site(stack, is_known_wrapper))
			g_ptr_array_add(native, stack);
	}
	for (int layer = 0; layer < LAYER_LIMIT; layer++)
		if (!skip_one_layer(native))
			break;
}
