/* wallprof links a private copy of libgcc's unwinder. No JIT registers tables with that copy, so it
 * takes no lock, and it stops at the first frame that no module describes. */
#include "stacks/unwinders.h"

#include <unwind.h>

const void *_Unwind_Find_FDE(void *instruction, void *bases[3]);

bool libgcc_has_table(void *instruction)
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
	int was_interrupted = 0;
	const uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
	/* Readers subtract 1 from every address, as they must from a return address. */
	if (address)
		walk->addresses[walk->count++] = (void *)(was_interrupted ? address + 1 : address);
	return walk->count < WALK_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

uint32_t libgcc_walk(void **addresses)
{
	struct walk walk = {.addresses = addresses};
	_Unwind_Backtrace(take_frame, &walk);
	return walk.count;
}
