#include "sample/budget.h"

static const double share = 0.01;
/* The credit pays for a start or a burst, when stacks are new and heaps are built. */
enum { MOST_CREDIT_NS = 4 * BUDGET_STEP_NS };

int64_t budget_debt_ns = -MOST_CREDIT_NS;

void budget_spend(double ns)
{
	__atomic_fetch_add(&budget_debt_ns, (int64_t)ns, __ATOMIC_RELAXED);
}

void budget_earn(double cpu_ns)
{
	const int64_t room = __atomic_load_n(&budget_debt_ns, __ATOMIC_RELAXED) + MOST_CREDIT_NS;
	if (room > 0)
		budget_spend(-LESSER(cpu_ns * share, (double)room));
}

void budget_reset(void)
{
	__atomic_store_n(&budget_debt_ns, -MOST_CREDIT_NS, __ATOMIC_RELAXED);
}
