/* A spin lock for wallprof's own tables. A wait gives up after two seconds, since the holder may
 * have left by longjmp, so callers must be ready to do without the table. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

struct lock {
	uint32_t held;
};

bool lock_wait(struct lock *lock);

INLINE bool lock_try(struct lock *lock)
{
	return !__atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE);
}

INLINE bool lock_take(struct lock *lock)
{
	return lock_try(lock) || lock_wait(lock);
}

INLINE void lock_release(struct lock *lock)
{
	__atomic_store_n(&lock->held, 0, __ATOMIC_RELEASE);
}
