/* C++'s new and delete. Each goes one of three ways, chosen at its first call:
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

static bool choose_route(enum entry entry);

/* Only the plugin's C++ library can run the new_handler and throw std::bad_alloc. */
static entry_function operator_of_plugin(enum entry entry, void *caller)
{
	const struct link_map *plugin = modules_map_of(caller);
	const char *const libraries[] = {plugin ? plugin->l_name : "", "libstdc++.so.6",
	                                 "libc++abi.so.1"};
	for (size_t i = 0; i < COUNT_OF(libraries); i++) {
		void *library =
		        *libraries[i] ? dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD) : NULL;
		void *function = library ? dlsym(library, entry_symbols[entry]) : NULL;
		if (library)
			dlclose(library);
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
	const entry_function theirs = operator_of_plugin(entry, caller);
	return theirs ? theirs(size, b, c, d) : 0;
}

#define DEFINE_NEW(id, symbol, op)                                                                 \
	static word counted_##id(word a, word b, word c, word d)                                   \
	{                                                                                          \
		return count_request(ENTRY_##id, op, a, a, b, c, d);                               \
	}                                                                                          \
	static word unrouted_##id(word a, word b, word c, word d)                                  \
	{                                                                                          \
		if (choose_route(ENTRY_##id))                                                      \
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
		return count_free(ENTRY_##id, a, b, c, d);                                         \
	}                                                                                          \
	static word unrouted_##id(word a, word b, word c, word d)                                  \
	{                                                                                          \
		if (choose_route(ENTRY_##id))                                                      \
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

/* Returns false if the operator has to stay unrouted. */
static bool choose_route(enum entry entry)
{
#define COUNTED(id, symbol, op) [ENTRY_##id] = counted_##id,
	static const entry_function counted[] = {NEW_ENTRIES(COUNTED) DELETE_ENTRIES(COUNTED)};
	const bool is_counted = process_start() && real_allocator.is_own[entry];
	if (real_allocator.functions[entry])
		routes[entry] = is_counted ? counted[entry] : real_allocator.functions[entry];
	return real_allocator.functions[entry];
}
