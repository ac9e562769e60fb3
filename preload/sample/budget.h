/* Holds all of wallprof's slow work to a share of the process's CPU time.
 *
 * Work adds to a debt, and CPU time pays it off. Each step of debt is a level, and each level
 * halves how often calls are timed and bytes are sampled. In most programs the level stays at 0. */
#pragma once

#include "base/arch.h"

enum { BUDGET_STEP_NS = 2000000, BUDGET_TOP_LEVEL = 32 };

extern HIDDEN int64_t budget_debt_ns;

void budget_spend(double ns);
void budget_earn(double cpu_ns);
/* Forgets all debt, as for a new process. */
void budget_reset(void);

INLINE uint32_t budget_level(void)
{
	const int64_t debt_ns = __atomic_load_n(&budget_debt_ns, __ATOMIC_RELAXED);
	return debt_ns > 0 ? (uint32_t)LESSER(debt_ns / BUDGET_STEP_NS, BUDGET_TOP_LEVEL) : 0;
}
