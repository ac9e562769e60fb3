/* Guards wallprof's own tables. A wait ends in failure after two seconds, since the holder may have
 * left by longjmp. */
#pragma once

#include "base/arch.h"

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
