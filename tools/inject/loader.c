#include "inject/loader.h"

#include <link.h>
#include <pthread.h>

static bool is_held_recursive_mutex(const char *bytes)
{
	enum { LOCKED = 1, CONTENDED = 2 };
	struct __pthread_mutex_s mutex;
	memcpy(&mutex, bytes, sizeof mutex);
	return mutex.__kind == PTHREAD_MUTEX_RECURSIVE &&
	       (mutex.__lock == LOCKED || mutex.__lock == CONTENDED) && mutex.__nusers <= 1 &&
	       !mutex.__list.__prev && !mutex.__list.__next;
}

/* The locks move within the loader's private state from one glibc to the next, so they are found by
 * their form. */
static bool are_locks_free(const struct host *host)
{
	uint64_t size = 0;
	const uint64_t address = exported_symbol(host->loader, "_rtld_global", &size);
	g_autofree char *state = g_malloc(size);
	if (!address || !host_read(host, address, state, size))
		return false;
	for (size_t at = 0; at + sizeof(pthread_mutex_t) <= size; at += _Alignof(pthread_mutex_t))
		if (is_held_recursive_mutex(state + at))
			return false;
	return true;
}

bool is_loader_idle(const struct host *host)
{
	struct r_debug debug;
	return host_read(host, exported_symbol(host->loader, "_r_debug", NULL), &debug,
	                 sizeof debug) &&
	       debug.r_state == RT_CONSISTENT && are_locks_free(host);
}
