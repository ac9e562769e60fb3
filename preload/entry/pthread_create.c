/* pthread_create is interposed so that a thread's time counts from its start, even if it never
 * allocates. The routine waits in a slot here, and is tail-called so that it leaves no frame. */
#include "base/lock.h"
#include "base/system.h"
#include "runtime/process.h"

static struct start {
	struct lock taken;
	void *(*routine)(void *);
	void *argument;
} starts[1024];

static struct start *take_slot(void)
{
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (lock_try(&starts[i].taken))
			return &starts[i];
	return NULL;
}

static void *start_thread(void *data)
{
	struct start *slot = data;
	void *(*const routine)(void *) = slot->routine;
	void *const argument = slot->argument;
	lock_release(&slot->taken);
	process_attach_thread();
	return routine(argument);
}

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *),
                          void *argument)
{
	struct start *slot = process_start() ? take_slot() : NULL;
	if (!slot)
		return real_libc.pthread_create(id, attributes, routine, argument);
	slot->routine = routine;
	slot->argument = argument;
	const int error = real_libc.pthread_create(id, attributes, start_thread, slot);
	if (error)
		lock_release(&slot->taken);
	return error;
}
