#include "analysis/settings.h"

enum {
	REFAULTS = 1 << CAUSE_REFAULTS,
	FIRST_TOUCH = 1 << CAUSE_FIRST_TOUCH,
	SMALL_CALLS = 1 << CAUSE_SMALL_CALLS,
	STALLS = 1 << CAUSE_STALLS,
	CONTENTION = 1 << CAUSE_CONTENTION,
};

const struct setting allocator_settings[] = {
        {"glibc",
         "keep memory",
         REFAULTS,
         {{"GLIBC_TUNABLES", "glibc.malloc.trim_threshold=1073741824:glibc.malloc.mmap_max=0"}}},
        /* Older releases ignore an mmap threshold above 32 MiB. */
        {"glibc",
         "pad the heap",
         REFAULTS,
         {{"GLIBC_TUNABLES",
           "glibc.malloc.mmap_threshold=33554432:glibc.malloc.top_pad=67108864"}}},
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
        {"glibc", "more arenas", CONTENTION, {{"GLIBC_TUNABLES", "glibc.malloc.arena_max=256"}}},

        /* Blocks over the oversize threshold are purged at once, and 0 turns that off. */
        {"jemalloc",
         "keep memory",
         REFAULTS,
         {{"MALLOC_CONF", "dirty_decay_ms:-1,oversize_threshold:0"}}},
        {"jemalloc",
         "purge thread",
         STALLS | REFAULTS,
         {{"MALLOC_CONF", "background_thread:true,oversize_threshold:0"}}},
        {"jemalloc",
         "huge pages",
         FIRST_TOUCH | REFAULTS,
         {{"MALLOC_CONF", "thp:always,metadata_thp:auto"}}},

        /* The second name of each is that of release 2.0. */
        {"mimalloc",
         "keep memory",
         REFAULTS | STALLS,
         {{"MIMALLOC_PURGE_DELAY", "-1"}, {"MIMALLOC_ALLOW_DECOMMIT", "0"}}},
        {"mimalloc",
         "huge pages",
         FIRST_TOUCH | REFAULTS,
         {{"MIMALLOC_ALLOW_LARGE_OS_PAGES", "1"}, {"MIMALLOC_LARGE_OS_PAGES", "1"}}},

        {"tcmalloc", "keep memory", REFAULTS | STALLS, {{"TCMALLOC_RELEASE_RATE", "0"}}},
        {"tcmalloc",
         "larger cache",
         CONTENTION,
         {{"TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES", "268435456"}}},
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
