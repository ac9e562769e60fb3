#include "sample/budget.h"

#include "base/clock.h"

/* Below COARSE_LEVELS the level rises two at a time, to leave dense sampling quickly. */
enum { COARSE_LEVELS = 6, TOP_LEVEL = 18 };

void budgets_init(struct budget budgets[BUDGETS], uint64_t now)
{
	static const struct {
		double share, first_credit_ns, full_credit_ns;
	} allowances[BUDGETS] = {
	        [CLASS_SMALL] = {0.006, 1e5, 1e5},   [CLASS_LARGE] = {0.0015, 3e5, 1e5},
	        [CLASS_HUGE] = {0.003, 1e6, 1e5},    [CLASS_INSPECTED] = {0.0025, 1e5, 1e5},
	        [CLASS_TOP] = {0.001, 2e5, 1e5},     [CLASS_MERGE] = {0.001, 2e5, 1e5},
	        [BUDGET_LEAVES] = {0.005, 5e5, 1e5}, [BUDGET_STACKS] = {0.02, 5e6, 4e6},
	};
	for (size_t i = 0; i < BUDGETS; i++)
		budgets[i] = (struct budget){.share = allowances[i].share,
		                             .credit_ns = allowances[i].first_credit_ns,
		                             .full_credit_ns = allowances[i].full_credit_ns,
		                             .usual_cost_ns = 500,
		                             .paid_until = now};
}

/* A short run needs more than its share, so the share starts three times as high and soon falls. */
static double earn(struct budget *budget, uint64_t now)
{
	const double youth_ns = 5e7;
	const double passed_ns = clock_ns(rise_between(budget->paid_until, now));
	budget->paid_until = now;
	budget->age_ns += passed_ns;
	const double youth = youth_ns / (youth_ns + budget->age_ns);
	return passed_ns * budget->share * (1 + 2 * youth * youth);
}

static uint32_t raised(uint32_t level)
{
	return level < COARSE_LEVELS ? level + 2 : LESSER(level + 1, TOP_LEVEL);
}

void budget_spend(struct budget *budget, uint32_t weight, uint64_t ticks, uint64_t now)
{
	/* It grows with the thread's age, so that the level of a steady program settles. */
	const double full_credit_ns =
	        budget->full_credit_ns * (1 + LESSER(budget->age_ns / 2e8, 7));
	const double ceiling = GREATER(budget->credit_ns, full_credit_ns);
	/* A sample that cost far more than usual was interrupted. */
	const double cost_ns = LESSER(clock_ns(ticks), 4 * budget->usual_cost_ns);
	budget->usual_cost_ns += (cost_ns - budget->usual_cost_ns) / 8;
	budget->credit_ns += earn(budget, now);
	/* A higher level would not spare a sample of lower weight, so that one is not charged. A
	 * thinned one pays for those that it spared too, or the level would fall to make up for
	 * them. */
	budget->credit_ns -= cost_ns * LESSER(weight >> budget->level, 1U << MOST_THINNING);

	if (budget->credit_ns < 0) {
		budget->level = raised(budget->level);
		budget->credit_ns = full_credit_ns / 2;
	} else if (budget->level && budget->credit_ns >= full_credit_ns) {
		budget->level--;
		budget->credit_ns = full_credit_ns / 2;
	} else if (budget->credit_ns > ceiling) {
		budget->credit_ns = ceiling;
	}
}
