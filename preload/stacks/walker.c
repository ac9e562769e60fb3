#include "stacks/walker.h"

#include "base/config.h"
#include "base/side_stack.h"
#include "log/writer.h"
#include "store/store.h"

#include <errno.h>

static bool using_libunwind;

void walker_record(void)
{
	if (config.stacks != STACKS_OFF)
		copy_text(record->unwinder, sizeof record->unwinder,
		          using_libunwind ? "libunwind" : "libgcc");
}

/* libunwind is used unless there is a reason against it. */
static void choose_unwinder(const char *reason)
{
	using_libunwind = !reason;
	walker_record();
	if (!reason || config.unwinder != UNWINDER_LIBUNWIND)
		return;
	char text[160];
	struct writer out = WRITER(text);
	put_text(&out, "WALLPROF_UNWINDER=libunwind gave way to libgcc: ", reason);
	store_warning(writer_string(&out));
}

void walker_load(void)
{
	if (config.stacks != STACKS_OFF && config.unwinder != UNWINDER_LIBGCC)
		choose_unwinder(config.wrap ? "it cannot step through wrapped calls"
		                            : libunwind_load());
}

uint32_t walk_stack(void **addresses)
{
	const int saved_errno = errno;
	const char *reason = NULL;
	uint32_t count = using_libunwind ? libunwind_walk(addresses, &reason) : 0;
	if (reason)
		choose_unwinder(reason);
	if (!count)
		count = libgcc_walk(addresses);
	errno = saved_errno;
	return count;
}

static void walk_with_both(void *unused)
{
	void *addresses[WALK_DEPTH];
	(void)unused;
	walk_stack(addresses);
	libgcc_walk(addresses);
}

void walker_warm_up(void)
{
	if (config.stacks != STACKS_OFF)
		side_stack_run(walk_with_both, NULL, JOB_BRIEF);
}
