/* A wrapped call's way in and out, for arch.S. `slot` is where the return address is on the stack,
 * and marks the call's frame. This file is compiled without vector registers. */
#include "hooks/wrap.h"
#include "runtime/calibration.h"
#include "scopes/scope.h"
#include "store/store.h"

#include <unwind.h>

#if ARCH_X86

HIDDEN uintptr_t wrap_call_sites[ARCH_WRAP_CALL_SITES];

/* The enter functions return the stub to call from. The quick one declines with null, and the other
 * then has the target called as it is. */
const char *wrap_enter_quickly(const struct wrapped *function, const uintptr_t *slot);
const char *wrap_enter(const struct wrapped *function, const uintptr_t *slot);
bool wrap_leave_quickly(const uintptr_t *slot);
void wrap_leave(const uintptr_t *slot);
_Unwind_Reason_Code wrap_personality(int version, _Unwind_Action actions);

INLINE uint32_t home_of(uintptr_t address)
{
	return ((uint32_t)address * UINT32_C(0x9e3779b1) >> 16) % ARCH_WRAP_CALL_SITES;
}

/* The frames of calls that were left by longjmp lie at or below the present one. */
INLINE bool top_is_stale(const uintptr_t *slot)
{
	return self.top > self.base && self.top[-1].opener == BY_WRAP &&
	       self.top[-1].mark <= (uintptr_t)slot;
}

const char *wrap_enter_quickly(const struct wrapped *function, const uintptr_t *slot)
{
	uint32_t index = home_of(*slot);
	if (unlikely(wrap_call_sites[index] != *slot) &&
	    wrap_call_sites[index = (index + 1) % ARCH_WRAP_CALL_SITES] != *slot)
		return NULL;
	struct frame *const frame =
	        top_is_stale(slot) ? NULL : scope_enter_quickly(function->name, BY_WRAP);
	if (unlikely(!frame))
		return NULL;
	frame->mark = (uintptr_t)slot;
	return wrap_stubs + (size_t)index * ARCH_STUB_BYTES;
}

static const char *stub_for(uintptr_t address)
{
	for (uint32_t tries = 0; tries < 64; tries++) {
		const uint32_t index = (home_of(address) + tries) % ARCH_WRAP_CALL_SITES;
		uintptr_t found = 0;
		if (wrap_call_sites[index] == address ||
		    __atomic_compare_exchange_n(&wrap_call_sites[index], &found, address, false,
		                                __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ||
		    found == address)
			return wrap_stubs + (size_t)index * ARCH_STUB_BYTES;
	}
	store_trouble(TROUBLE_WRAP_FULL);
	return NULL;
}

const char *wrap_enter(const struct wrapped *function, const uintptr_t *slot)
{
	struct visit visit;
	if (self.cell == &detached_cell && self.busy)
		return NULL; /* wallprof's own use of libc */
	calibrate_hooks();
	if (!visit_begin(&visit))
		return NULL;
	/* A tail call from another wrapped function returns through that one's stub, and ends with
	 * it. */
	const bool is_tail =
	        *slot - (uintptr_t)wrap_stubs < (uintptr_t)ARCH_WRAP_CALL_SITES * ARCH_STUB_BYTES;
	while (top_is_stale(slot - is_tail) && self.top[-1].mark + (8 << 20) > (uintptr_t)slot)
		scope_pop(&visit);
	const char *const stub = is_tail ? NULL : stub_for(*slot);
	struct frame *const frame =
	        is_tail || stub ? scope_push(&visit, function->name, BY_WRAP, function->limit_us)
	                        : NULL;
	if (frame)
		frame->mark = (uintptr_t)slot;
	visit_end(&visit);
	return frame ? stub : NULL;
}

INLINE bool is_marked(const struct frame *frame, uintptr_t mark)
{
	return frame >= self.base && frame->opener == BY_WRAP && frame->mark == mark;
}

bool wrap_leave_quickly(const uintptr_t *slot)
{
	return self.top > self.base && is_marked(self.top - 1, (uintptr_t)slot) &&
	       !is_marked(self.top - 2, (uintptr_t)slot) && scope_leave_quickly();
}

/* With no slot, closes the innermost wrapped call. */
void wrap_leave(const uintptr_t *slot)
{
	struct visit visit;
	if (!visit_begin(&visit))
		return;
	for (struct frame *frame = self.top; frame-- > self.base;) {
		if (frame->opener != BY_WRAP || (slot && frame->mark != (uintptr_t)slot))
			continue;
		while (is_marked(frame - 1, frame->mark))
			frame--;
		scope_close(&visit, frame);
		break;
	}
	visit_end(&visit);
}

/* An exception or a cancellation is passing through a stub. */
_Unwind_Reason_Code wrap_personality(int version, _Unwind_Action actions)
{
	(void)version;
	if (actions & _UA_CLEANUP_PHASE)
		wrap_leave(NULL);
	return _URC_CONTINUE_UNWIND;
}

#endif
