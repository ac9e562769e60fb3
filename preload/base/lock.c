#include "base/lock.h"

#include "base/system.h"

#include <linux/futex.h>

bool lock_wait(struct lock *lock)
{
	enum { SPINS = 2000, SLEEPS = 20000 };
	for (uint32_t sleeps = 0; sleeps < SLEEPS; sleeps++) {
		for (uint32_t spins = 0; spins < SPINS; spins++)
			if (!__atomic_load_n(&lock->held, __ATOMIC_RELAXED) && lock_try(lock))
				return true;
		/* Nobody wakes a sleeper, which keeps the release a plain store. */
		sys(futex, &lock->held, FUTEX_WAIT_PRIVATE, 1,
		    &(struct timespec){.tv_nsec = 50000});
	}
	return false;
}
