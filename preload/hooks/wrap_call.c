/* This file is compiled without vector registers, which may hold the call's arguments. */
#include "hooks/wrap_call.h"

#include "hooks/hooks.h"
#include "store/store.h"

#include <unwind.h>

#if ARCH_X86

enum { CALL_SITE_TRIES = 64 };

static struct wrapped {
	const struct name *name;
	uint64_t limit_us;
} functions[ARCH_WRAP_FUNCTIONS];
static uint32_t function_count;

/* Call sites are in an open-addressed table. This is the index for one of an address's tries. */
INLINE uint32_t call_site_index(uintptr_t address, uint32_t try)
{
	return (((uint32_t)address * UINT32_C(0x9e3779b1) >> 16) + try) % ARCH_WRAP_CALL_SITES;
}

INLINE const char *stub_at(uint32_t index)
{
	return arch_wrap_stubs + (size_t)index * ARCH_STUB_BYTES;
}

/* The frames of calls that were left by longjmp lie at or below the present one. */
INLINE bool top_is_stale(const uintptr_t *slot)
{
	const struct frame *const top = frame_on_top(BY_WRAP);
	return top && top->stack <= (uintptr_t)slot;
}

static const char *enter_quickly(uint32_t function, const uintptr_t *slot)
{
	uint32_t index = call_site_index(*slot, 0);
	if (unlikely(arch_wrap.call_sites[index] != *slot))
		index = call_site_index(*slot, 1);
	if (unlikely(arch_wrap.call_sites[index] != *slot) || top_is_stale(slot))
		return NULL;
	struct frame *const frame = frame_push(functions[function].name, BY_WRAP);
	if (unlikely(!frame))
		return NULL;
	frame->stack = (uintptr_t)slot;
	return stub_at(index);
}

static const char *stub_for(uintptr_t address)
{
	for (uint32_t try = 0; try < CALL_SITE_TRIES; try++) {
		const uint32_t index = call_site_index(address, try);
		uintptr_t found = 0;
		if (__atomic_compare_exchange_n(&arch_wrap.call_sites[index], &found, address,
		                                false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ||
		    found == address)
			return stub_at(index);
	}
	store_problem(PROBLEM_WRAP_FULL);
	return NULL;
}

static const char *enter(uint32_t function, const uintptr_t *slot)
{
	struct hook_call call;
	const bool is_wallprofs_own = self.cell == &detached_cell && self.busy;
	if (is_wallprofs_own || !hooks_begin(&call))
		return NULL;
	/* A tail call from a wrapped function returns through that one's stub, and ends with it. */
	const bool is_tail_call =
	        *slot >= (uintptr_t)stub_at(0) && *slot < (uintptr_t)stub_at(ARCH_WRAP_CALL_SITES);
	while (top_is_stale(is_tail_call ? slot - 1 : slot) &&
	       self.top[-1].stack + SAME_STACK_BYTES > (uintptr_t)slot)
		scope_close_top(&call);
	const char *const stub = is_tail_call ? NULL : stub_for(*slot);
	const struct wrapped *wrapped = &functions[function];
	struct frame *const frame =
	        is_tail_call || stub ? scope_open(&call, wrapped->name, BY_WRAP, wrapped->limit_us)
	                             : NULL;
	if (frame)
		frame->stack = (uintptr_t)slot;
	hook_call_end(&call);
	return frame ? stub : NULL;
}

INLINE bool is_call_at(const struct frame *frame, uintptr_t stack)
{
	return frame >= self.base && frame->opener == BY_WRAP && frame->stack == stack;
}

static bool leave_quickly(const uintptr_t *slot)
{
	return self.top > self.base && is_call_at(self.top - 1, (uintptr_t)slot) &&
	       !is_call_at(self.top - 2, (uintptr_t)slot) && frame_pop();
}

/* With no slot, this closes the innermost wrapped call. Tail calls close with their caller. */
static void leave(const uintptr_t *slot)
{
	struct hook_call call;
	if (!hooks_begin(&call))
		return;
	for (struct frame *frame = self.top; frame-- > self.base;) {
		if (frame->opener != BY_WRAP || (slot && frame->stack != (uintptr_t)slot))
			continue;
		while (is_call_at(frame - 1, frame->stack))
			frame--;
		scope_close(&call, frame);
		break;
	}
	hook_call_end(&call);
}

/* The unwinder calls this when an exception or a cancellation passes through a stub. */
static _Unwind_Reason_Code personality(int version, _Unwind_Action actions)
{
	(void)version;
	if (actions & _UA_CLEANUP_PHASE)
		leave(NULL);
	return _URC_CONTINUE_UNWIND;
}

static void connect_trampolines(void)
{
	arch_wrap.enter_quickly = enter_quickly;
	arch_wrap.enter = enter;
	arch_wrap.leave_quickly = leave_quickly;
	arch_wrap.leave = leave;
	arch_wrap.personality = (void *)personality;
	arch_wrap.vector_components = arch_vector_components();
}

const char *wrap_call_thunk(void *target, const struct name *name, uint64_t limit_us)
{
	const char *thunk = hash_get((uintptr_t)name, (uintptr_t)target);
	if (thunk)
		return thunk;
	if (function_count == ARCH_WRAP_FUNCTIONS) {
		store_problem(PROBLEM_WRAP_FULL);
		return NULL;
	}
	if (!function_count)
		connect_trampolines();
	arch_wrap.targets[function_count] = target;
	functions[function_count] = (struct wrapped){.name = name, .limit_us = limit_us};
	thunk = arch_wrap_thunks + (size_t)function_count++ * ARCH_STUB_BYTES;
	hash_put((uintptr_t)name, (uintptr_t)target, (void *)thunk);
	return thunk;
}

#else

const char *wrap_call_thunk(void *target, const struct name *name, uint64_t limit_us)
{
	(void)target, (void)name, (void)limit_us;
	return NULL;
}

#endif
