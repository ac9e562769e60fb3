#include "stacks/walker.h"

#include "base/config.h"
#include "base/side_stack.h"
#include "state/thread.h"
#include "store/store.h"

#include <errno.h>
#include <unwind.h>

const void *_Unwind_Find_FDE(void *instruction, void *bases[3]);

static bool using_libunwind;

void walker_record(void)
{
	if (config.stacks != STACKS_OFF)
		copy_text(record->unwinder, sizeof record->unwinder,
		          using_libunwind ? "libunwind" : "libgcc");
}

static void give_up_libunwind(const char *reason)
{
	using_libunwind = false;
	walker_record();
	if (config.unwinder != UNWINDER_LIBUNWIND)
		return;
	char text[160];
	struct line_writer out = LINE_WRITER(text);
	put_text(&out, "WALLPROF_UNWINDER=libunwind gave way to libgcc: ");
	put_text(&out, reason);
	store_note(line_string(&out));
}

static void load_libunwind(void)
{
	const char *reason =
	        config.wrap ? "it cannot step through wrapped calls" : libunwind_load();
	using_libunwind = true;
	if (reason)
		give_up_libunwind(reason);
	walker_record();
}

void walker_load(void)
{
	if (config.stacks != STACKS_OFF && config.unwinder != UNWINDER_LIBGCC)
		thread_run_aside(load_libunwind);
}

bool walk_has_table(void *instruction)
{
	void *bases[3];
	return _Unwind_Find_FDE(instruction, bases);
}

struct walk {
	void **addresses;
	uint32_t count;
};

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *argument)
{
	struct walk *const walk = argument;
	int exact = 0;
	const uintptr_t address = _Unwind_GetIPInfo(context, &exact);
	if (address)
		walk->addresses[walk->count++] = (void *)(address + (exact != 0));
	return walk->count < WALK_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

uint32_t walk_stack(void **addresses)
{
	if (using_libunwind) {
		const char *reason = NULL;
		const int count = libunwind_walk(addresses, &reason);
		if (count > 0)
			return (uint32_t)count;
		if (count < 0)
			give_up_libunwind(reason);
	}
	/* This is a private copy of libgcc's walker. No JIT registers tables with it, so it takes
	 * no lock, and it stops at the first frame that no module describes. */
	struct walk walk = {addresses, 0};
	_Unwind_Backtrace(take_frame, &walk);
	return walk.count;
}

static void walk_with_both(void *unused)
{
	void *addresses[WALK_DEPTH];
	(void)unused;
	walk_stack(addresses);
	_Unwind_Backtrace(take_frame, &(struct walk){addresses, 0});
}

void walker_warm_up(void)
{
	const int before = errno;
	if (config.stacks != STACKS_OFF)
		sidestack_run(walk_with_both, NULL, true);
	errno = before;
}
