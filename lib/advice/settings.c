#include "advice/settings.h"

enum {
	REFAULTS = 1 << CAUSE_REFAULTS,
	FIRST_TOUCH = 1 << CAUSE_FIRST_TOUCH,
	SMALL_CALLS = 1 << CAUSE_SMALL_CALLS,
	STALLS = 1 << CAUSE_STALLS,
	CONTENTION = 1 << CAUSE_CONTENTION,
	HELD_AT_TOP = 1 << CAUSE_HELD_AT_TOP,
	HELD_IN_ARENAS = 1 << CAUSE_HELD_IN_ARENAS,
	HELD_IN_GAPS = 1 << CAUSE_HELD_IN_GAPS,
	HELD = HELD_AT_TOP | HELD_IN_ARENAS | HELD_IN_GAPS,
};

const struct setting allocator_settings[] = {
        {"glibc",
         "keep memory",
         REFAULTS,
         {{"GLIBC_TUNABLES", "glibc.malloc.trim_threshold=1073741824:glibc.malloc.mmap_max=0"}}},
        /* A block that fits in the pad is not mapped, and a thread's spare heap is not unmapped. */
        {"glibc", "pad the heap", REFAULTS, {{"GLIBC_TUNABLES", "glibc.malloc.top_pad=268435456"}}},
        {"glibc",
         "huge pages",
         FIRST_TOUCH | REFAULTS,
         {{"GLIBC_TUNABLES", "glibc.malloc.hugetlb=1"}}},
        /* A stall is often the merging of all the blocks in the fast bins at once. */
        {"glibc", "no fast bins", STALLS, {{"GLIBC_TUNABLES", "glibc.malloc.mxfast=0"}}},
        {"glibc",
         "larger cache",
         SMALL_CALLS | CONTENTION,
         {{"GLIBC_TUNABLES", "glibc.malloc.tcache_count=4096"}}},
        {"glibc", "more arenas", CONTENTION, {{"GLIBC_TUNABLES", "glibc.malloc.arena_max=4096"}}},
        /* This is the default, but setting it stops the trim and mmap thresholds from rising. */
        {"glibc",
         "trim early",
         HELD_AT_TOP | HELD_IN_GAPS,
         {{"GLIBC_TUNABLES", "glibc.malloc.trim_threshold=131072"}}},
        {"glibc",
         "map more blocks",
         HELD_IN_GAPS,
         {{"GLIBC_TUNABLES", "glibc.malloc.mmap_threshold=32768"}}},
        /* A cached block counts as in use, so the free space around it cannot merge. */
        {"glibc",
         "no caches",
         HELD_AT_TOP | HELD_IN_GAPS,
         {{"GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"}}},
        {"glibc", "two arenas", HELD_IN_ARENAS, {{"GLIBC_TUNABLES", "glibc.malloc.arena_max=2"}}},
        {"glibc", "one arena", HELD_IN_ARENAS, {{"GLIBC_TUNABLES", "glibc.malloc.arena_max=1"}}},

        /* Blocks over the oversize threshold are purged at once, and 0 turns that off. */
        {"jemalloc",
         "keep memory",
         REFAULTS,
         {{"MALLOC_CONF", "dirty_decay_ms:-1,oversize_threshold:0"}}},
        {"jemalloc", "purge thread", STALLS, {{"MALLOC_CONF", "background_thread:true"}}},
        {"jemalloc",
         "huge pages",
         FIRST_TOUCH | REFAULTS,
         {{"MALLOC_CONF", "thp:always,metadata_thp:auto"}}},
        {"jemalloc", "purge at once", HELD, {{"MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0"}}},
        {"jemalloc", "one arena", HELD_IN_ARENAS, {{"MALLOC_CONF", "narenas:1"}}},

        /* The second name of each is that of release 2.0. */
        {"mimalloc",
         "keep memory",
         REFAULTS | STALLS,
         {{"MIMALLOC_PURGE_DELAY", "-1"}, {"MIMALLOC_ALLOW_DECOMMIT", "0"}}},
        /* Release 2.0 unmaps a huge block when it is freed, unless it is in a reserved arena. */
        {"mimalloc", "reserve memory", REFAULTS, {{"MIMALLOC_RESERVE_OS_MEMORY", "1GiB"}}},
        {"mimalloc",
         "huge pages",
         FIRST_TOUCH | REFAULTS,
         {{"MIMALLOC_ALLOW_LARGE_OS_PAGES", "1"}, {"MIMALLOC_LARGE_OS_PAGES", "1"}}},
        {"mimalloc",
         "purge at once",
         HELD,
         {{"MIMALLOC_PURGE_DELAY", "0"}, {"MIMALLOC_DECOMMIT_DELAY", "0"}}},

        {"tcmalloc", "keep memory", REFAULTS | STALLS, {{"TCMALLOC_RELEASE_RATE", "0"}}},
        {"tcmalloc",
         "larger cache",
         CONTENTION,
         {{"TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES", "268435456"}}},
        {"tcmalloc", "purge at once", HELD, {{"TCMALLOC_AGGRESSIVE_DECOMMIT", "true"}}},
        {"tcmalloc",
         "smaller cache",
         HELD_IN_ARENAS,
         {{"TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES", "1048576"}}},
        {0},
};

char *setting_for(const char *allocator, enum cause cause)
{
	for (const struct setting *setting = allocator_settings; setting->allocator; setting++) {
		if (g_strcmp0(setting->allocator, allocator) != 0 ||
		    !(setting->causes >> cause & 1))
			continue;
		GString *text = g_string_new(NULL);
		for (int i = 0; i < SETTING_VARIABLES && setting->variables[i].name; i++)
			g_string_append_printf(text, "%s%s=%s", i ? " " : "",
			                       setting->variables[i].name,
			                       setting->variables[i].value);
		return g_string_free(text, false);
	}
	return NULL;
}
