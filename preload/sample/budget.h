/* Holds the cost of sampling to a share of a thread's CPU time.
 *
 * A budget earns credit as the thread runs, and pays for each sample. When the credit runs out its
 * level rises, and when credit piles up its level falls. Each level samples half as often. */
#pragma once

#include "record/record.h"

/* There is a budget for each class of allocator call, and these two. */
enum { BUDGET_LEAVES = CLASSES, BUDGET_STACKS, BUDGETS };

/* A stream may be sampled up to this many levels more thinly than its budget allows. */
enum { MOST_THINNING = 4 };

struct budget {
	double share, credit_ns, usual_cost_ns, age_ns;
	double full_credit_ns; /* It pays for many samples, or a few dear ones would move the level.
	                        */
	uint64_t paid_until;
	uint32_t level;
};

void budgets_init(struct budget budgets[BUDGETS], uint64_t now);
/* Pays `ticks` for a sample of the given weight. `now` is on the thread's CPU clock. */
void budget_spend(struct budget *budget, uint32_t weight, uint64_t ticks, uint64_t now);
