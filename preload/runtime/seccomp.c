#include "runtime/seccomp.h"

#include "base/side_stack.h"
#include "base/system.h"
#include "runtime/process.h"
#include "runtime/threads.h"
#include "store/store.h"

#include <linux/seccomp.h>

enum { SPARE_RECORD_BYTES = 1 << 20 };

static bool jump_is_taken(const struct sock_filter *step, uint32_t value)
{
	switch (BPF_OP(step->code)) {
	case BPF_JEQ:
		return value == step->k;
	case BPF_JGT:
		return value > step->k;
	case BPF_JGE:
		return value >= step->k;
	default:
		return value & step->k;
	}
}

/* A filter that looks at the call's arguments, or does arithmetic, is taken to forbid the call. */
static bool filter_allows(const struct sock_fprog *program, uint32_t number)
{
	uint32_t value = 0;
	for (uint32_t at = 0; program && at < program->len; at++) {
		const struct sock_filter *step = &program->filter[at];
		const uint32_t action = step->k & SECCOMP_RET_ACTION_FULL;
		if (step->code == (BPF_RET | BPF_K))
			return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
		if (step->code == (BPF_LD | BPF_W | BPF_ABS) &&
		    step->k <= offsetof(struct seccomp_data, arch))
			value = step->k == offsetof(struct seccomp_data, nr) ? number : ARCH_AUDIT;
		else if (step->code == (BPF_JMP | BPF_JA))
			at += step->k;
		else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K)
			at += jump_is_taken(step, value) ? step->jt : step->jf;
		else
			break;
	}
	return false;
}

void seccomp_stop_clock(void)
{
	if (!ARCH_X86 || !process_enter())
		return;
	store_warning(
	        PROBLEM_CLOCK,
	        "the program switched the time stamp counter off: no time was measured after that");
	clock_stop();
	threads_set_slow(SLOW_CLOCK, true);
	thread_leave();
}

void seccomp_prepare_for(const struct sock_fprog *program)
{
	if (!process_owns_record())
		return;
	if (process_enter()) {
		/* Memory that could not be mapped later is mapped now. */
		side_stack_prepare();
		if (!filter_allows(program, SYS_mremap) || !filter_allows(program, SYS_madvise))
			mapping_grow(record_used + SPARE_RECORD_BYTES);
		thread_leave();
	}
	if (!program)
		seccomp_stop_clock();
	for (uint32_t number = 0; number < SYSTEM_CALLS; number++)
		if (!filter_allows(program, number))
			system_forbidden.by_number[number] = true;
}
