#include "linked/entry_points.h"

#include "symbols/function_names.h"

#include <fnmatch.h>
#include <string.h>

/* Each list is of globs, separated by bars. No function here takes more than four arguments. */
struct interface {
	const char *allocator;
	const char *mappers; /* These ask the kernel for memory, and have no fixed prefix. */
	const char *names[SORT_COUNT];
};

/* clang-format off */
static const struct interface interfaces[] = {
	{"jemalloc", "*_pages_map*|*_pages_unmap*|*os_pages_*|*_pages_commit*|*_pages_decommit*|"
	             "*_pages_purge_*|*extent_alloc_dss*", {
		[SORT_MALLOC] = "malloc|mallocx",
		[SORT_CALLOC] = "calloc",
		[SORT_REALLOC] = "realloc|rallocx",
		[SORT_XALLOCX] = "xallocx",
		[SORT_ALIGNED] = "valloc|pvalloc",
		[SORT_MEMALIGN] = "memalign|aligned_alloc",
		[SORT_POSIX_MEMALIGN] = "posix_memalign",
		[SORT_FREE] = "free|free_sized|free_aligned_sized|dallocx|sdallocx"}},
	{"mimalloc", "*mi_os_*|*mi_prim_*|*unix_mmap*|*unix_madvise*", {
		[SORT_MALLOC] = "mi_malloc|mi_malloc_small|mi_new|mi_new_nothrow",
		[SORT_MALLOC_ARRAY] = "mi_mallocn|mi_new_n",
		[SORT_STRDUP] = "mi_strdup",
		[SORT_STRNDUP] = "mi_strndup",
		[SORT_ZALLOC] = "mi_zalloc|mi_zalloc_small",
		[SORT_CALLOC] = "mi_calloc",
		[SORT_REALLOC] = "mi_realloc|mi_reallocf|mi_rezalloc|mi_new_realloc|mi_realloc_aligned|"
		                 "mi_realloc_aligned_at|mi_rezalloc_aligned|mi_rezalloc_aligned_at",
		[SORT_REALLOC_ARRAY] = "mi_reallocn|mi_recalloc|mi_reallocarray|mi_new_reallocn|"
		                       "mi_recalloc_aligned",
		[SORT_ALIGNED] = "mi_valloc|mi_pvalloc|mi_[mz]alloc_aligned|mi_[mz]alloc_aligned_at|"
		                 "mi_new_aligned|mi_new_aligned_nothrow",
		[SORT_ALIGNED_ARRAY] = "mi_calloc_aligned|mi_calloc_aligned_at",
		[SORT_MEMALIGN] = "mi_memalign|mi_aligned_alloc",
		[SORT_POSIX_MEMALIGN] = "mi_posix_memalign",
		[SORT_FREE] = "mi_free|mi_cfree|mi_free_size|mi_free_aligned|mi_free_size_aligned"}},
	{"tcmalloc", "*SysAllocator5Alloc*|*TCMalloc_System*", {
		[SORT_MALLOC] = "tc_malloc|tc_malloc_skip_new_handler|tc_new|tc_newarray|"
		                "tc_new_nothrow|tc_newarray_nothrow",
		[SORT_CALLOC] = "tc_calloc",
		[SORT_REALLOC] = "tc_realloc",
		[SORT_ALIGNED] = "tc_valloc|tc_pvalloc|tc_new*_aligned|tc_new*_aligned_nothrow",
		[SORT_MEMALIGN] = "tc_memalign",
		[SORT_POSIX_MEMALIGN] = "tc_posix_memalign",
		[SORT_FREE] = "tc_free|tc_cfree|tc_free_sized|tc_delete*"}},
	/* An allocator without a prefix may take the place of libc's, and of C++'s operators. */
	{"standard", "", {
		[SORT_MALLOC] = "malloc|_Zn[wa]m|_Zn[wa]mRKSt9nothrow_t",
		[SORT_CALLOC] = "calloc",
		[SORT_REALLOC] = "realloc",
		[SORT_ALIGNED] = "valloc|pvalloc|_Zn[wa]mSt11align_val_t|"
		                 "_Zn[wa]mSt11align_val_tRKSt9nothrow_t",
		[SORT_MEMALIGN] = "memalign|aligned_alloc",
		[SORT_POSIX_MEMALIGN] = "posix_memalign",
		[SORT_FREE] = "free|_Zd[la]Pv|_Zd[la]Pvm|_Zd[la]PvRKSt9nothrow_t|"
		              "_Zd[la]PvSt11align_val_t*|_Zd[la]PvmSt11align_val_t"}},
};
/* clang-format on */

enum { STANDARD = COUNT_OF(interfaces) - 1 };

/* A name that holds one of these words is of its sort, so the longer of two comes first. */
static const struct {
	const char *word;
	enum sort sort;
} sort_words[] = {{"posix_memalign", SORT_POSIX_MEMALIGN},
                  {"memalign", SORT_MEMALIGN},
                  {"realloc", SORT_REALLOC},
                  {"calloc", SORT_CALLOC},
                  {"malloc", SORT_MALLOC},
                  {"free", SORT_FREE}};

/* The functions that return a sort return SORT_COUNT for none. */
static enum sort sort_by_word(const char *text, bool is_whole)
{
	for (size_t i = 0; i < COUNT_OF(sort_words); i++)
		if (is_whole ? g_str_equal(text, sort_words[i].word)
		             : strstr(text, sort_words[i].word) != NULL)
			return sort_words[i].sort;
	return SORT_COUNT;
}

char *bad_named_entry(const char *list)
{
	g_auto(GStrv) items = g_strsplit(list, ",", -1);
	for (char **item = items; *item; item++) {
		const char *equals = strchr(*item, '=');
		if (equals ? sort_by_word(equals + 1, true) == SORT_COUNT
		           : !strpbrk(*item, "*?[") && sort_by_word(*item, false) == SORT_COUNT)
			return g_strdup(*item);
	}
	return NULL;
}

static enum sort sort_by_user(char **items, const char *name)
{
	for (; *items; items++) {
		const char *equals = strchrnul(*items, '=');
		g_autofree char *glob = g_strndup(*items, (size_t)(equals - *items));
		if (fnmatch(glob, name, 0) == 0)
			return sort_by_word(*equals ? equals + 1 : name, *equals);
	}
	return SORT_COUNT;
}

static enum sort sort_in(size_t interface, const char *prefix, const char *name)
{
	static char **globs[COUNT_OF(interfaces)][SORT_COUNT];
	const char *const *names = interfaces[interface].names;
	if (!g_str_has_prefix(name, prefix) || strchr(name, '.'))
		return SORT_COUNT; /* A compiler's clone, such as free.cold, has arguments of its
		                      own. */
	enum sort sort = 0;
	while (sort < SORT_COUNT &&
	       !(names[sort] &&
	         matches_any(names[sort], &globs[interface][sort], name + strlen(prefix))))
		sort++;
	return sort;
}

/* A program may wrap a few entry points under a prefix of its own. The allocator's has the most. */
static char *find_prefix(size_t interface, const char *marker, const GArray *functions)
{
	char *best = NULL;
	guint most = 0;
	EACH_VALUE (const struct listed_function, marked, functions) {
		const int length = prefix_length(marked->name, marker);
		if (length < 0)
			continue;
		g_autofree char *prefix = g_strndup(marked->name, (size_t)length);
		guint count = 0;
		EACH_VALUE (const struct listed_function, function, functions)
			count += sort_in(interface, prefix, function->name) != SORT_COUNT;
		if (!best || count > most || (count == most && strlen(prefix) < strlen(best))) {
			g_free(best);
			best = g_steal_pointer(&prefix);
			most = count;
		}
	}
	return best;
}

static uint64_t address_of(const GArray *functions, const char *prefix, const char *name)
{
	g_autofree char *symbol = g_strconcat(prefix, name, NULL);
	EACH_VALUE (const struct listed_function, function, functions)
		if (g_str_equal(function->name, symbol))
			return function->address;
	return 0;
}

static void add_once(GArray *points, struct entry_point point)
{
	EACH_VALUE (const struct entry_point, alias, points)
		if (alias->function->address == point.function->address)
			return;
	g_array_append_val(points, point);
}

static void note_mappers(size_t interface, const GArray *functions, struct plan *plan)
{
	static char **globs[COUNT_OF(interfaces)];
	EACH_VALUE (const struct listed_function, function, functions)
		if (plan->range_count < PLAN_RANGES &&
		    matches_any(interfaces[interface].mappers, &globs[interface], function->name))
			plan->ranges[plan->range_count++] = (struct plan_range){
			        function->address, function->address + function->size};
}

GArray *find_entry_points(const struct linked_allocator *allocator, const GArray *functions,
                          const char *named, struct plan *plan)
{
	GArray *points = g_array_new(false, false, sizeof(struct entry_point));
	size_t interface = 0;
	while (!g_str_equal(interfaces[interface].allocator, allocator->name))
		interface++;
	g_autofree char *prefix = find_prefix(interface, allocator->function, functions);
	if (!prefix)
		return points;
	g_auto(GStrv) items = g_strsplit(named ? named : "", ",", -1);
	plan->defines_malloc = !*prefix && address_of(functions, "", "malloc");
	EACH_VALUE (const struct listed_function, function, functions) {
		enum sort sort = sort_in(interface, prefix, function->name);
		if (sort == SORT_COUNT && plan->defines_malloc)
			sort = sort_in(STANDARD, "", function->name);
		if (sort == SORT_COUNT && !strchr(function->name, '.'))
			sort = sort_by_user(items, function->name);
		if (sort != SORT_COUNT)
			add_once(points, (struct entry_point){function, sort});
	}
	note_mappers(interface, functions, plan);
	plan->mallctlnametomib = address_of(functions, prefix, "mallctlnametomib");
	plan->mallctlbymib = address_of(functions, prefix, "mallctlbymib");
	return points;
}
