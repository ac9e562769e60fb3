/* C++'s new and delete. Each goes one of three ways, chosen at the start:
 *   - the allocator has its own (jemalloc, tcmalloc): counted here, and forwarded to it;
 *   - the C++ library has one: forwarded, and counted in the malloc or free that it calls;
 *   - there is none yet, because C++ will arrive with a plugin: done here, with malloc. */
#include "entry/fast_path.h"
#include "runtime/process.h"
#include "store/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#define DECLARE(id, symbol, op) EXPORT word symbol(word a, word b, word c, word d);
NEW_ENTRIES(DECLARE)
DELETE_ENTRIES(DECLARE)

static entry_function routes[ENTRY_COUNT];

/* Starts wallprof, which may give the operator a better route than `unrouted`. */
static bool is_routed(enum entry entry, entry_function unrouted)
{
	process_start();
	return routes[entry] != unrouted;
}

/* Only the plugin's C++ library can run the new_handler and throw std::bad_alloc. */
static entry_function plugins_operator(enum entry entry, void *caller)
{
	const struct link_map *plugin = modules_map_of(caller);
	const char *const homes[] = {plugin ? plugin->l_name : "", "libstdc++.so.6",
	                             "libc++abi.so.1"};
	for (size_t i = 0; i < COUNT_OF(homes); i++) {
		void *home = *homes[i] ? dlopen(homes[i], RTLD_LAZY | RTLD_NOLOAD) : NULL;
		void *function = home ? dlsym(home, entry_symbols[entry]) : NULL;
		if (home)
			dlclose(home);
		if (function && modules_map_of(function)->l_ld != _DYNAMIC)
			return (entry_function)function;
	}
	return NULL;
}

static word new_by_malloc(word size, word b, word c, word d, enum entry entry, void *caller)
{
	void *block = entry_ops[entry] == OP_ALIGNED ? aligned_alloc(b, size ? size : 1)
	                                             : malloc(size ? size : 1);
	if (block)
		return (word)block;
	const entry_function theirs = plugins_operator(entry, caller);
	return theirs ? theirs(size, b, c, d) : 0;
}

#define DEFINE_NEW(id, symbol, op)                                                                 \
	static word counted_##id(word a, word b, word c, word d)                                   \
	{                                                                                          \
		return request(ENTRY_##id, op, a, a, b, c, d);                                     \
	}                                                                                          \
	static word unrouted_##id(word a, word b, word c, word d)                                  \
	{                                                                                          \
		if (is_routed(ENTRY_##id, unrouted_##id))                                          \
			return routes[ENTRY_##id](a, b, c, d);                                     \
		return new_by_malloc(a, b, c, d, ENTRY_##id, __builtin_return_address(0));         \
	}                                                                                          \
	word symbol(word a, word b, word c, word d)                                                \
	{                                                                                          \
		if ((op) == OP_ALIGNED)                                                            \
			self.aligned_new_size = a;                                                 \
		return routes[ENTRY_##id](a, b, c, d);                                             \
	}
NEW_ENTRIES(DEFINE_NEW)

#define DEFINE_DELETE(id, symbol, op)                                                              \
	static word counted_##id(word a, word b, word c, word d)                                   \
	{                                                                                          \
		return release(ENTRY_##id, a, b, c, d);                                            \
	}                                                                                          \
	static word unrouted_##id(word a, word b, word c, word d)                                  \
	{                                                                                          \
		if (is_routed(ENTRY_##id, unrouted_##id))                                          \
			return routes[ENTRY_##id](a, b, c, d);                                     \
		free((void *)a);                                                                   \
		return 0;                                                                          \
	}                                                                                          \
	word symbol(word a, word b, word c, word d)                                                \
	{                                                                                          \
		return routes[ENTRY_##id](a, b, c, d);                                             \
	}
DELETE_ENTRIES(DEFINE_DELETE)

#define UNROUTED(id, symbol, op) [ENTRY_##id] = unrouted_##id,
static entry_function routes[ENTRY_COUNT] = {NEW_ENTRIES(UNROUTED) DELETE_ENTRIES(UNROUTED)};

void operators_route(bool counting)
{
#define COUNTED(id, symbol, op) [ENTRY_##id] = counted_##id,
	static const entry_function counted[] = {NEW_ENTRIES(COUNTED) DELETE_ENTRIES(COUNTED)};
	for (size_t entry = ENTRY_NEW; entry < ENTRY_COUNT; entry++)
		if (next.real[entry])
			routes[entry] =
			        counting && next.own[entry] ? counted[entry] : next.real[entry];
}
