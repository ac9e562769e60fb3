/* wallprof's hooks, for C99 and C++. They need no link flag, do nothing unless libwallprof.so is
 * preloaded, and compile to nothing under -DWALLPROF_DISABLE. See wallprof(3).
 *
 * Macros take string literals, and those that open something close it at the end of their block.
 * Functions take any string and copy it. Names that end in an underscore are not for users. */
#ifndef WALLPROF_H
#define WALLPROF_H

#include <stddef.h>
#include <stdint.h>

#define WALLPROF_STAGE(name) WALLPROF_BLOCK_(WALLPROF_STAGE_, 0, name, 0)
#define WALLPROF_SCOPE(name) WALLPROF_BLOCK_(WALLPROF_SCOPE_, 0, name, 0)
#define WALLPROF_LEAF(name) WALLPROF_BLOCK_(WALLPROF_LEAF_, 0, name, 0)
#define WALLPROF_SPIKE(name, limit_us) WALLPROF_BLOCK_(WALLPROF_SPIKE_, 0, name, limit_us)

#define WALLPROF_SCOPE_IN(category, name) WALLPROF_BLOCK_(WALLPROF_SCOPE_, "" category, name, 0)
#define WALLPROF_BLOCKED(name) WALLPROF_SCOPE_IN("blocked", name)
#define WALLPROF_CACHE_LOAD(name) WALLPROF_SCOPE_IN("cache-load", name)
#define WALLPROF_IDLE() WALLPROF_SCOPE_IN("idle", "idle")
#define WALLPROF_GC() WALLPROF_SCOPE_IN("gc", "gc")
#define WALLPROF_SYSTEM() WALLPROF_SCOPE_IN("system", "system")
#define WALLPROF_IGNORE() WALLPROF_SCOPE_IN("ignored", "ignored")

#define WALLPROF_COUNT(name, n) WALLPROF_POINT_(WALLPROF_COUNT_, count, name, 0, n)
#define WALLPROF_COUNT_KEY(name, key, n) WALLPROF_POINT_(WALLPROF_KEYED_, note, name, key, n)
#define WALLPROF_VALUE(name, value) WALLPROF_POINT_(WALLPROF_VALUE_, count, name, 0, value)
#define WALLPROF_HIGH_WATER(name, value)                                                           \
	WALLPROF_POINT_(WALLPROF_HIGH_WATER_, count, name, 0, value)
#define WALLPROF_CACHE_HIT(name) WALLPROF_POINT_(WALLPROF_CACHE_HIT_, note, name, 0, 1)
#define WALLPROF_MARK(name) WALLPROF_POINT_(WALLPROF_MARK_, note, name, 0, 1)

#define WALLPROF_UNDER(context) WALLPROF_CONTEXT_(wallprof_context_begin(context))
#define WALLPROF_APPEND(context) WALLPROF_CONTEXT_(wallprof_context_append(context))
#define WALLPROF_ONCE(name) WALLPROF_CONTEXT_(wallprof_once_begin("" name))

/* Define this before the include to name the module; the default is the binary's file name. */
#ifndef WALLPROF_MODULE
#define WALLPROF_MODULE 0
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A stack of open scopes as a value: never freed, valid on any thread. Null is the empty stack. */
typedef const struct wallprof_stack_ *wallprof_context;
typedef void (*wallprof_watcher)(wallprof_context now, void *data);

enum wallprof_hook_ {
	WALLPROF_STAGE_,
	WALLPROF_SCOPE_,
	WALLPROF_LEAF_,
	WALLPROF_SPIKE_,
	WALLPROF_COUNT_,
	WALLPROF_KEYED_,
	WALLPROF_VALUE_,
	WALLPROF_HIGH_WATER_,
	WALLPROF_CACHE_HIT_,
	WALLPROF_MARK_
};

/* One use of a macro. Compiled into programs, so the layout is fixed. */
struct wallprof_site_ {
	const void *resolved;
	uint8_t off; /* no preload, or filtered out */
	uint8_t hook;
	uint16_t shortcut;
	uint32_t line;
	const char *name, *category, *module, *file;
};

/* The library's entry points. Members are only ever appended; `size` says which exist.
 * Every library has those up to context_watch. The use of a later one must test `size` first. */
struct wallprof_hooks_ {
	size_t size;
	uint32_t (*enter)(struct wallprof_site_ *);
	void (*leave)(uint32_t);
	uint32_t (*enter_leaf)(struct wallprof_site_ *);
	void (*leave_leaf)(uint32_t);
	void (*count)(struct wallprof_site_ *, int64_t, uint64_t);
	void (*note)(struct wallprof_site_ *, int64_t, uint64_t);
	uint32_t (*enter_spike)(struct wallprof_site_ *, uint64_t);
	void (*begin)(int, const char *, const char *, uint64_t);
	void (*end)(int);
	void (*point)(int, const char *, int64_t, uint64_t);
	void (*label)(const char *);
	void (*dump)(void);
	void (*reset)(void);
	wallprof_context (*context_capture)(void);
	wallprof_context (*context_switch)(wallprof_context);
	void (*context_begin)(wallprof_context);
	void (*context_append)(wallprof_context);
	void (*once_begin)(const char *);
	void (*context_end)(void);
	size_t (*context_names)(wallprof_context, const char **, size_t);
	void (*context_watch)(wallprof_watcher, void *);
};

#if defined(WALLPROF_LIBRARY_)

#define WALLPROF_FUNCTION_ __attribute__((visibility("default")))
#define WALLPROF_HOOKS_ (&wallprof_hooks)
extern WALLPROF_FUNCTION_ const struct wallprof_hooks_ wallprof_hooks;

#elif defined(WALLPROF_DISABLE)

#define WALLPROF_FUNCTION_ static inline __attribute__((always_inline, unused))
#define WALLPROF_HOOKS_ ((const struct wallprof_hooks_ *)0)
#define WALLPROF_BLOCK_(hook, category, name, limit_us)                                            \
	((void)sizeof("" name), (void)sizeof(limit_us))
#define WALLPROF_POINT_(hook, member, name, key, n)                                                \
	((void)sizeof("" name), (void)sizeof((int64_t)(key)), (void)sizeof((uint64_t)(n)))
#define WALLPROF_CONTEXT_(begin) ((void)(0 && ((begin), 0)))

#else

#include <dlfcn.h>

#define WALLPROF_FUNCTION_ static inline __attribute__((unused))
#define WALLPROF_HOOKS_ wallprof_table_

/* One pointer per module, filled by dlsym: a weak reference would stay null in a non-PIE program.
 */
extern const struct wallprof_hooks_ *wallprof_table_;
/* NOLINTNEXTLINE(misc-definitions-in-headers) */
__attribute__((weak, visibility("hidden"))) const struct wallprof_hooks_ *wallprof_table_;

__attribute__((constructor(101))) static void wallprof_connect_(void)
{
	const struct wallprof_hooks_ *found;
	if (wallprof_table_)
		return;
	found = (const struct wallprof_hooks_ *)dlsym(NULL, "wallprof_hooks");
	if (!found)
		(void)dlerror();
	else if (found->size > offsetof(struct wallprof_hooks_, context_watch))
		wallprof_table_ = found;
}

static inline __attribute__((always_inline, unused)) int wallprof_on_(struct wallprof_site_ *site)
{
	if (__builtin_expect(__atomic_load_n(&site->off, __ATOMIC_RELAXED), 1))
		return 0;
	if (wallprof_table_)
		return 1;
	__atomic_store_n(&site->off, 1, __ATOMIC_RELAXED);
	return 0;
}

struct wallprof_block_ {
	uint32_t token; /* 0 if nothing was entered */
	int hook;
};

static inline __attribute__((always_inline, unused)) uint32_t
wallprof_enter_(struct wallprof_site_ *site, int hook, uint64_t limit_us)
{
	if (!wallprof_on_(site))
		return 0;
	if (hook == WALLPROF_SPIKE_)
		return wallprof_table_->enter_spike(site, limit_us);
	return (hook == WALLPROF_LEAF_ ? wallprof_table_->enter_leaf
	                               : wallprof_table_->enter)(site);
}

static inline __attribute__((always_inline, unused)) void
wallprof_leave_(const struct wallprof_block_ *block)
{
	if (__builtin_expect(block->token != 0, 0))
		(block->hook == WALLPROF_LEAF_ ? wallprof_table_->leave_leaf
		                               : wallprof_table_->leave)(block->token);
}

static inline __attribute__((unused)) void wallprof_leave_context_(const int *unused)
{
	(void)unused;
	if (wallprof_table_)
		wallprof_table_->context_end();
}

#define WALLPROF_JOIN_(a, b) a##b
#define WALLPROF_ID_(prefix, n) WALLPROF_JOIN_(prefix, n)
#define WALLPROF_SITE_(site, hook, category, name)                                                 \
	static struct wallprof_site_ site = {                                                      \
	        0, 0, hook, 0, __LINE__, "" name, category, WALLPROF_MODULE, __FILE__}

#define WALLPROF_BLOCK_(hook, category, name, limit_us)                                            \
	WALLPROF_BLOCK_AT_(hook, category, name, limit_us, WALLPROF_ID_(wallprof_at_, __COUNTER__))
#define WALLPROF_BLOCK_AT_(hook, category, name, limit_us, site)                                   \
	WALLPROF_SITE_(site, hook, category, name);                                                \
	__attribute__((cleanup(wallprof_leave_), unused)) const struct wallprof_block_             \
	WALLPROF_ID_(site, _block) = {wallprof_enter_(&(site), hook, (uint64_t)(limit_us)), hook}

/* The amounts are evaluated with and without the preload, so that a program behaves the same. */
#define WALLPROF_POINT_(hook, member, name, key, n)                                                \
	do {                                                                                       \
		WALLPROF_SITE_(wallprof_point_, hook, 0, name);                                    \
		const int64_t wallprof_key_ = (int64_t)(key);                                      \
		const uint64_t wallprof_amount_ = (uint64_t)(n);                                   \
		if (wallprof_on_(&wallprof_point_))                                                \
			wallprof_table_->member(&wallprof_point_, wallprof_key_,                   \
			                        wallprof_amount_);                                 \
	} while (0)

#define WALLPROF_CONTEXT_(begin)                                                                   \
	__attribute__((cleanup(wallprof_leave_context_), unused)) const int WALLPROF_ID_(          \
	        wallprof_under_, __COUNTER__) = ((begin), 0)

#endif

/* The library exports each function below under the same name, for other languages. */

#define WALLPROF_DEFINE_(name, parameters, call)                                                   \
	WALLPROF_FUNCTION_ void wallprof_##name parameters;                                        \
	WALLPROF_FUNCTION_ void wallprof_##name parameters                                         \
	{                                                                                          \
		const struct wallprof_hooks_ *const hooks = WALLPROF_HOOKS_;                       \
		if (hooks)                                                                         \
			hooks->call;                                                               \
	}
#define WALLPROF_DEFINE_RESULT_(type, name, parameters, call)                                      \
	WALLPROF_FUNCTION_ type wallprof_##name parameters;                                        \
	WALLPROF_FUNCTION_ type wallprof_##name parameters                                         \
	{                                                                                          \
		const struct wallprof_hooks_ *const hooks = WALLPROF_HOOKS_;                       \
		return hooks ? hooks->call : 0;                                                    \
	}

#ifndef WALLPROF_TYPES_ONLY_
/* clang-format off */
WALLPROF_DEFINE_(stage_begin, (const char *name), begin(WALLPROF_STAGE_, 0, name, 0))
WALLPROF_DEFINE_(stage_end, (void), end(WALLPROF_STAGE_))
WALLPROF_DEFINE_(scope_begin, (const char *name), begin(WALLPROF_SCOPE_, 0, name, 0))
WALLPROF_DEFINE_(scope_begin_in, (const char *category, const char *name),
                 begin(WALLPROF_SCOPE_, category, name, 0))
WALLPROF_DEFINE_(scope_end, (void), end(WALLPROF_SCOPE_))
WALLPROF_DEFINE_(leaf_begin, (const char *name), begin(WALLPROF_LEAF_, 0, name, 0))
WALLPROF_DEFINE_(leaf_end, (void), end(WALLPROF_LEAF_))
WALLPROF_DEFINE_(spike_begin, (const char *name, uint64_t limit_us),
                 begin(WALLPROF_SPIKE_, 0, name, limit_us))
WALLPROF_DEFINE_(spike_end, (void), end(WALLPROF_SCOPE_))
WALLPROF_DEFINE_(label, (const char *text), label(text))

WALLPROF_DEFINE_(count, (const char *name, uint64_t n), point(WALLPROF_COUNT_, name, 0, n))
WALLPROF_DEFINE_(count_key, (const char *name, int64_t key, uint64_t n),
                 point(WALLPROF_KEYED_, name, key, n))
WALLPROF_DEFINE_(value, (const char *name, uint64_t value), point(WALLPROF_VALUE_, name, 0, value))
WALLPROF_DEFINE_(high_water, (const char *name, uint64_t value),
                 point(WALLPROF_HIGH_WATER_, name, 0, value))
WALLPROF_DEFINE_(cache_hit, (const char *name), point(WALLPROF_CACHE_HIT_, name, 0, 1))
WALLPROF_DEFINE_(mark, (const char *name), point(WALLPROF_MARK_, name, 0, 1))

WALLPROF_DEFINE_(dump, (void), dump())
WALLPROF_DEFINE_(reset, (void), reset())

WALLPROF_DEFINE_RESULT_(wallprof_context, context_capture, (void), context_capture())
WALLPROF_DEFINE_RESULT_(wallprof_context, context_switch, (wallprof_context to), context_switch(to))
WALLPROF_DEFINE_(context_begin, (wallprof_context context), context_begin(context))
WALLPROF_DEFINE_(context_append, (wallprof_context context), context_append(context))
WALLPROF_DEFINE_(once_begin, (const char *name), once_begin(name))
WALLPROF_DEFINE_(context_end, (void), context_end())
WALLPROF_DEFINE_RESULT_(size_t, context_names,
                        (wallprof_context context, const char **names, size_t capacity),
                        context_names(context, names, capacity))
WALLPROF_DEFINE_(context_watch, (wallprof_watcher watcher, void *data), context_watch(watcher, data))
/* clang-format on */
#endif

#ifdef __cplusplus
}
#endif

#endif
