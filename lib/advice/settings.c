#include "advice/settings.h"

#include <gnu/libc-version.h>
#include <string.h>

enum {
	REFAULTS = 1 << CAUSE_REFAULTS,
	FIRST_TOUCH = 1 << CAUSE_FIRST_TOUCH,
	SMALL_CALLS = 1 << CAUSE_SMALL_CALLS,
	STALLS = 1 << CAUSE_STALLS,
	CONTENTION = 1 << CAUSE_CONTENTION,
	SLOW_CALLS = 1 << CAUSE_SLOW_CALLS,
	HUGE_PAGES = 1 << CAUSE_HUGE_PAGES,
	HELD_AT_TOP = 1 << CAUSE_HELD_AT_TOP,
	HELD_IN_ARENAS = 1 << CAUSE_HELD_IN_ARENAS,
	HELD_IN_GAPS = 1 << CAUSE_HELD_IN_GAPS,
	HELD = HELD_AT_TOP | HELD_IN_ARENAS | HELD_IN_GAPS,
};

#define KEEP_MEMORY "glibc.malloc.trim_threshold=1073741824:glibc.malloc.mmap_max=0"
#define PAD_THE_HEAP "glibc.malloc.top_pad=268435456"

static const char stays_at_peak[] = "that RSS stays at its peak",
                  rounds_up[] = "up to 2 MiB of RSS for each place that is touched",
                  more_faults[] = "more system calls and page faults",
                  more_waits[] = "that threads wait for each other's allocations",
                  more_cached[] = "more free memory kept by each thread";

/* clang-format off */
const struct setting allocator_settings[] = {
	/* Whatever these say, a thread's empty heap is unmapped, and a block too large for one is
	 * mapped. */
	{"glibc", "keep memory", REFAULTS, {{"GLIBC_TUNABLES", KEEP_MEMORY}},
	 stays_at_peak, .reach = MAIN_THREAD},
	/* A block that fits in the pad is not mapped, and a thread's spare heap is not unmapped. */
	{"glibc", "pad the heap", REFAULTS, {{"GLIBC_TUNABLES", PAD_THE_HEAP}},
	 "up to 256 MiB of freed memory kept, and all that threads free",
	 .reach = MAIN_THREAD_OR_SMALL_BLOCKS},
	{"glibc", "keep memory in one arena", REFAULTS,
	 {{"GLIBC_TUNABLES", KEEP_MEMORY ":glibc.malloc.arena_max=1"}},
	 "that RSS stays at its peak, and threads wait for each other's allocations",
	 .reach = MANY_THREADS},
	/* Without a pad, a thread's heap and a mapped block of under 2 MiB get no huge page. */
	{"glibc", "huge pages, padded", FIRST_TOUCH | REFAULTS,
	 {{"GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:" PAD_THE_HEAP}},
	 "freed memory kept, and up to 2 MiB of RSS for each place that is touched",
	 .reach = ANY_THREAD},
	{"glibc", "huge pages", FIRST_TOUCH | REFAULTS, {{"GLIBC_TUNABLES", "glibc.malloc.hugetlb=1"}},
	 rounds_up, .reach = MAIN_THREAD},
	{"glibc", "no huge pages", HUGE_PAGES, {{"GLIBC_TUNABLES", "glibc.malloc.hugetlb=0"}},
	 more_faults, .is_default = true},
	/* A stall is often the merging of all the blocks in the fast bins at once. */
	{"glibc", "no fast bins", STALLS, {{"GLIBC_TUNABLES", "glibc.malloc.mxfast=0"}},
	 "slower frees of small blocks", .reach = ANY_THREAD},
	{"glibc", "more arenas", CONTENTION, {{"GLIBC_TUNABLES", "glibc.malloc.arena_max=4096"}},
	 more_cached, .reach = MANY_THREADS},
	{"glibc", "larger cache", SMALL_CALLS | CONTENTION,
	 {{"GLIBC_TUNABLES", "glibc.malloc.tcache_count=4096"}}, more_cached, .reach = ANY_THREAD},
	{"glibc", "cache large blocks", SMALL_CALLS | SLOW_CALLS | CONTENTION,
	 {{"GLIBC_TUNABLES", "glibc.malloc.tcache_max=1048576"}}, more_cached, .first_glibc = "2.42"},
	/* This is the default, but setting it stops the trim and mmap thresholds from rising. */
	{"glibc", "trim early", HELD_AT_TOP | HELD_IN_GAPS,
	 {{"GLIBC_TUNABLES", "glibc.malloc.trim_threshold=131072"}}, more_faults, .reach = ANY_THREAD},
	{"glibc", "map more blocks", HELD_IN_GAPS,
	 {{"GLIBC_TUNABLES", "glibc.malloc.mmap_threshold=32768"}}, more_faults, .reach = ANY_THREAD},
	/* A cached block counts as in use, so the free space around it cannot merge. */
	{"glibc", "no caches", HELD_AT_TOP | HELD_IN_GAPS,
	 {{"GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"}},
	 "slower calls for small blocks", .reach = ANY_THREAD},
	{"glibc", "two arenas", HELD_IN_ARENAS, {{"GLIBC_TUNABLES", "glibc.malloc.arena_max=2"}},
	 more_waits, .reach = MANY_THREADS},
	{"glibc", "one arena", HELD_IN_ARENAS, {{"GLIBC_TUNABLES", "glibc.malloc.arena_max=1"}},
	 more_waits, .reach = MANY_THREADS},

	/* Blocks over the oversize threshold are purged at once, and 0 turns that off. */
	{"jemalloc", "keep memory", REFAULTS,
	 {{"MALLOC_CONF", "dirty_decay_ms:-1,oversize_threshold:0"}}, stays_at_peak, .reach = ANY_THREAD},
	{"jemalloc", "purge thread", STALLS, {{"MALLOC_CONF", "background_thread:true"}},
	 "a few more threads", .reach = ANY_THREAD},
	{"jemalloc", "huge pages", FIRST_TOUCH | REFAULTS,
	 {{"MALLOC_CONF", "thp:always,metadata_thp:auto"}}, rounds_up, .reach = ANY_THREAD},
	{"jemalloc", "no huge pages", HUGE_PAGES, {{"MALLOC_CONF", "thp:never"}},
	 more_faults, .reach = ANY_THREAD},
	/* Without the thread only allocator calls purge, so no decay time helps an idle program. */
	{"jemalloc", "purge when idle", HELD,
	 {{"MALLOC_CONF", "background_thread:true,dirty_decay_ms:1000,muzzy_decay_ms:0"}},
	 "a few more threads, and page faults after a pause", .reach = ANY_THREAD},
	{"jemalloc", "purge at once", HELD, {{"MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0"}},
	 more_faults, .reach = ANY_THREAD},
	{"jemalloc", "one arena", HELD_IN_ARENAS, {{"MALLOC_CONF", "narenas:1"}},
	 more_waits, .reach = MANY_THREADS},

	/* The second name of each is that of release 2.0. */
	{"mimalloc", "keep memory", REFAULTS | STALLS,
	 {{"MIMALLOC_PURGE_DELAY", "-1"}, {"MIMALLOC_ALLOW_DECOMMIT", "0"}},
	 stays_at_peak, .reach = ANY_THREAD, .largest_block_bytes = 16 << 20},
	/* Release 2.0 unmaps a huge block when it is freed, unless it is in a reserved arena. */
	{"mimalloc", "reserve memory", REFAULTS, {{"MIMALLOC_RESERVE_OS_MEMORY", "1GiB"}},
	 "up to 1 GiB of freed memory kept", .reach = ANY_THREAD},
	{"mimalloc", "huge pages", FIRST_TOUCH | REFAULTS,
	 {{"MIMALLOC_ALLOW_LARGE_OS_PAGES", "1"}, {"MIMALLOC_LARGE_OS_PAGES", "1"}},
	 rounds_up, .reach = ANY_THREAD},
	{"mimalloc", "no huge pages", HUGE_PAGES,
	 {{"MIMALLOC_ALLOW_THP", "0"}, {"MIMALLOC_LARGE_OS_PAGES", "0"}},
	 more_faults, .reach = ANY_THREAD},
	{"mimalloc", "purge at once", HELD,
	 {{"MIMALLOC_PURGE_DELAY", "0"}, {"MIMALLOC_DECOMMIT_DELAY", "0"}},
	 more_faults, .reach = ANY_THREAD},

	{"tcmalloc", "keep memory", REFAULTS | STALLS, {{"TCMALLOC_RELEASE_RATE", "0"}},
	 stays_at_peak, .reach = ANY_THREAD},
	{"tcmalloc", "larger cache", CONTENTION,
	 {{"TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES", "268435456"}}, more_cached, .reach = MANY_THREADS},
	{"tcmalloc", "purge at once", HELD, {{"TCMALLOC_AGGRESSIVE_DECOMMIT", "true"}},
	 more_faults, .reach = ANY_THREAD},
	{"tcmalloc", "smaller cache", HELD_IN_ARENAS,
	 {{"TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES", "1048576"}}, more_waits, .reach = MANY_THREADS},
	{0},
};
/* clang-format on */

/* Two variables are lists of options, in which a later one overrides an earlier one. This returns
 * what separates them, or null for any other variable. */
static const char *separator_of(const struct variable *variable)
{
	if (g_str_equal(variable->name, "GLIBC_TUNABLES"))
		return ":";
	return g_str_has_suffix(variable->name, "MALLOC_CONF") ? "," : NULL;
}

struct setting setting_through(const struct setting *setting, const char *variable)
{
	struct setting own = *setting;
	/* The name comes from a log, and ends up in a line that is pasted into a shell. */
	if (g_str_has_suffix(variable, own.variables[0].name) &&
	    !variable[strspn(variable, G_CSET_A_2_Z G_CSET_DIGITS "_")])
		own.variables[0].name = variable;
	return own;
}

/* Returns the last of `options` that sets the same key as `option`, or null. */
static const char *last_like(char **options, const char *option)
{
	const char *last = NULL;
	for (; *options; options++)
		if (strncmp(*options, option, strcspn(option, "=:") + 1) == 0)
			last = *options;
	return last;
}

/* glibc also takes glibc.malloc.top_pad as MALLOC_TOP_PAD_, and arena_max as MALLOC_ARENA_MAX. */
static bool has_older_variable(char **environment, const char *option)
{
	static const char prefix[] = "glibc.malloc.";
	if (!g_str_has_prefix(option, prefix))
		return false;
	const char *key = option + strlen(prefix), *equals = strchr(key, '=');
	g_autofree char *upper = g_ascii_strup(key, equals - key);
	g_autofree char *name =
	        g_strconcat("MALLOC_", upper, g_str_has_prefix(key, "arena") ? "" : "_", NULL);
	return g_strcmp0(g_environ_getenv(environment, name), equals + 1) == 0;
}

static bool is_in_force(const struct variable *variable, bool is_default, char **environment)
{
	const char *value = g_environ_getenv(environment, variable->name);
	const char *separator = separator_of(variable);
	if (!separator)
		return value ? g_str_equal(value, variable->value) : is_default;
	g_auto(GStrv) present = g_strsplit(value ? value : "", separator, -1);
	g_auto(GStrv) wanted = g_strsplit(variable->value, separator, -1);
	for (char **option = wanted; *option; option++) {
		const char *last = last_like(present, *option);
		if (last ? !g_str_equal(last, *option)
		         : !is_default && !has_older_variable(environment, *option))
			return false;
	}
	return true;
}

bool setting_is_new(const struct setting *setting, char **environment)
{
	if (setting->first_glibc && strverscmp(gnu_get_libc_version(), setting->first_glibc) < 0)
		return false;
	for (int i = 0; i < SETTING_VARIABLES && setting->variables[i].name; i++)
		if (is_in_force(&setting->variables[i], setting->is_default, environment))
			return false;
	return true;
}

char **with_setting(char **environment, const struct setting *setting)
{
	char **merged = g_strdupv(environment);
	for (int i = 0; i < SETTING_VARIABLES && setting->variables[i].name; i++) {
		const struct variable *variable = &setting->variables[i];
		const char *before = g_environ_getenv(merged, variable->name);
		const char *separator = separator_of(variable);
		g_autofree char *value =
		        separator && before && *before
		                ? g_strconcat(before, separator, variable->value, NULL)
		                : g_strdup(variable->value);
		merged = g_environ_setenv(merged, variable->name, value, true);
	}
	return merged;
}

static char **environment_of(const struct log_process *process)
{
	return g_strsplit(process->settings, " ", -1);
}

static bool has_blocks_beyond(const struct profile *profile, uint64_t largest_bytes)
{
	double bytes = 0;
	for (size_t i = 0; i < SIZE_BUCKETS; i++)
		bytes += profile->sizes[i].up_to_bytes > largest_bytes ? profile->sizes[i].bytes.sum
		                                                       : 0;
	return bytes > (double)profile->bytes / 4;
}

static bool reaches(const struct setting *setting, const struct profile *profile,
                    const struct log_process *process)
{
	const uint64_t most_in_a_thread_heap = 32 << 20;
	if (setting->largest_block_bytes &&
	    has_blocks_beyond(profile, setting->largest_block_bytes))
		return false;
	if (process->threads <= 1)
		return setting->reach != MANY_THREADS;
	return setting->reach == ANY_THREAD || setting->reach == MANY_THREADS ||
	       (setting->reach == MAIN_THREAD_OR_SMALL_BLOCKS &&
	        !has_blocks_beyond(profile, most_in_a_thread_heap));
}

const struct setting *setting_for(const struct profile *profile, const struct log_process *process,
                                  enum cause cause)
{
	g_auto(GStrv) environment = environment_of(process);
	for (const struct setting *setting = allocator_settings; setting->allocator; setting++) {
		const struct setting own = setting_through(setting, process->variable);
		if (g_str_equal(setting->allocator, process->allocator) &&
		    setting->causes >> cause & 1 && reaches(setting, profile, process) &&
		    setting_is_new(&own, environment))
			return setting;
	}
	return NULL;
}

char **setting_assignments(const struct setting *setting, const struct log_process *process)
{
	g_auto(GStrv) before = environment_of(process);
	const struct setting own = setting_through(setting, process->variable);
	g_auto(GStrv) after = with_setting(before, &own);
	char **assignments = g_new0(char *, SETTING_VARIABLES + 1);
	for (int i = 0; i < SETTING_VARIABLES && own.variables[i].name; i++) {
		const char *name = own.variables[i].name;
		assignments[i] = g_strconcat(name, "=", g_environ_getenv(after, name), NULL);
	}
	return assignments;
}
