/* The library's real sampler, feeding the tool's real estimators. The truth is the
 * sum of the durations that the test made up. */
#include "base/config.h"
#include "base/random.h"
#include "compare/spread.h"
#include "profile/trend.h"
#include "sample/budget.h"
#include "sample/sampler.h"
#include "store/store.h"
#include "suites.h"

#include <math.h>
#include <string.h>

/* What the sampler needs of the rest of the library. */
struct config config = {.mode = MODE_SAMPLED};
static _Alignas(64) char memory[1 << 15];
struct record *record = (struct record *)memory;
uint32_t record_used;

void *store_take(size_t size)
{
	record_used += (uint32_t)size;
	return memory + record_used - size;
}

void store_push(record_offset *list, void *object, record_offset *link)
{
	*link = *list;
	*list = offset_of(object);
}

enum pattern { CHEAP, SPREAD, HEAVY, PERIODIC, PATTERNS };
enum { PROBE_NS = 30, CALLS = 50000, RUNS = 100 };

static double sample_cost_ns = 200;

static double duration(enum pattern pattern, uint64_t call, GRand *random)
{
	switch (pattern) {
	case CHEAP: /* far below the clock's jitter, so that clamping at zero would show */
		return 1;
	case SPREAD:
		return -50 * log(g_rand_double(random));
	case HEAVY:
		return g_rand_int_range(random, 0, 100) ? 20 : 2000;
	default: /* in step with a fixed period */
		return call % 128 ? 20 : 2000;
	}
}

struct outcome {
	double truth, cpu_ns, probe_ns;
	uint64_t counted;
	struct estimate estimate;
};

static struct outcome simulate(enum pattern pattern, uint64_t calls, guint32 seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct record_stream stream = {0};
	uint64_t state = seed;
	double earned_until = 0;
	struct outcome outcome = {0};
	memset(memory, 0, sizeof memory);
	record_used = sizeof *record;
	budget_reset();
	for (uint64_t call = 0; call < calls; call++) {
		const double ns = round(duration(pattern, call, random));
		outcome.truth += ns;
		outcome.cpu_ns += ns + 10;
		if (stream.left > 0) {
			stream.left--;
			continue;
		}
		const struct pending_sample sample = sampler_take(&stream, OP_MALLOC, &state);
		const double jitter = g_rand_int_range(random, -10, 11);
		if (sample.stratum)
			sampler_record(sample.stratum, (uint64_t)(ns + (double)PROBE_NS + jitter),
			               PROBE_NS);
		budget_earn(outcome.cpu_ns - earned_until);
		earned_until = outcome.cpu_ns;
		budget_spend(sample_cost_ns);
		outcome.probe_ns += sample_cost_ns;
	}
	outcome.counted = stream_count(&stream);

	struct costs costs = {0};
	for (const struct record_stratum *s = OBJECT_AT(struct record_stratum, stream.strata); s;
	     s = OBJECT_AT(struct record_stratum, s->next)) {
		costs_add_stratum(&costs, &(struct stratum){.sums = {.weight = s->weight,
		                                                     .events = s->events,
		                                                     .samples = s->samples,
		                                                     .corrected_ns = s->corrected,
		                                                     .squares_ns2 = s->squares,
		                                                     .cubes_ns3 = s->cubes}});
		calls -= s->events;
	}
	costs_add_stratum(&costs,
	                  &(struct stratum){.sums = {.weight = stream.weight, .events = calls}});
	const struct uncertain time = strata_time(costs.strata, OP_MALLOC);
	outcome.estimate = estimate_of(time);
	g_array_unref(costs.strata);
	return outcome;
}

START_TEST(intervals_cover_the_truth_without_bias_or_waste)
{
	double covered = 0, error = 0, squares = 0, reach = 0;
	config.period = _i % 2 ? 32 : 0;
	for (guint32 seed = 1; seed <= RUNS; seed++) {
		const struct outcome outcome = simulate((enum pattern)(_i / 2), CALLS, seed);
		const double off = outcome.estimate.value / outcome.truth - 1;
		ck_assert_uint_eq(outcome.counted, CALLS);
		covered += outcome.estimate.low <= outcome.truth &&
		           outcome.truth <= outcome.estimate.high;
		error += off / RUNS;
		squares += off * off / RUNS;
		reach += (outcome.estimate.high - outcome.estimate.low) / 2 / outcome.truth / RUNS;
	}
	ck_assert_double_ge(covered, 90);
	ck_assert_double_lt(fabs(error), 3.5 * sqrt(squares / RUNS));
	ck_assert_double_lt(reach, 1.6 * 1.96 * sqrt(squares));
}
END_TEST

START_TEST(a_few_calls_are_all_timed)
{
	const struct outcome outcome = simulate(HEAVY, 20, 1);
	ck_assert_double_eq(outcome.estimate.low, outcome.estimate.high);
	ck_assert_double_eq_tol(outcome.estimate.value, outcome.truth, 20 * 10);
}
END_TEST

/* Unthinned, these samples would cost some 500 ms. The first credit and the levels that the budget
 * has to climb allow for 50. */
START_TEST(the_budget_holds_whatever_a_sample_costs)
{
	sample_cost_ns = 50000;
	const struct outcome outcome = simulate((enum pattern)_i, 20000000, 1);
	ck_assert_double_lt(outcome.probe_ns, 0.01 * outcome.cpu_ns + 50e6);
	ck_assert_uint_gt(budget_level(), 0);
	budget_earn(100 * outcome.probe_ns);
	ck_assert_uint_eq(budget_level(), 0);
}
END_TEST

START_TEST(the_samplers_arithmetic_agrees_with_libm)
{
	uint64_t a = 7, b = a;
	for (int i = 0; i < 10000; i++) {
		const double x = -log(random_uniform(&a));
		ck_assert_double_eq_tol(random_exponential(&b), x, 1e-6 * x);
		ck_assert_double_eq_tol(chance_of_hit(x * x), -expm1(-x * x), 1e-6 * x * x);
	}
}
END_TEST

START_TEST(students_t_agrees_with_the_tables)
{
	ck_assert_double_eq_tol(student_t(0.05, 1), 12.706, 0.01);
	ck_assert_double_eq_tol(student_t(0.05, 5), 2.571, 0.002);
	ck_assert_double_eq_tol(student_t(0.001, 10), 4.587, 0.005);
	ck_assert_double_eq_tol(student_t(0.01, 120), 2.617, 0.002);
}
END_TEST

START_TEST(a_sum_of_equal_lumps_gets_the_exact_poisson_interval)
{
	static const double tables[][3] = {
	        {1, 0.025, 5.572}, {5, 1.623, 11.668}, {50, 37.11, 65.92}};
	const double *row = tables[_i];
	const struct estimate found = estimate_of((struct uncertain){
	        .value = row[0], .variance = row[0], .skew = row[0], .samples = 1000});
	ck_assert_double_eq_tol(found.low, row[1], 0.02);
	ck_assert_double_eq_tol(found.high, row[2], 0.02);
}
END_TEST

START_TEST(same_against_same_seldom_differs)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int alarms = 0;
	for (int trial = 0; trial < 2000; trial++) {
		struct spread sides[2] = {{0}};
		for (int run = 0; run < 10; run++)
			spread_add(&sides[run % 2], 100 - 10 * log(g_rand_double(random)));
		const struct estimate difference = spread_difference(&sides[0], &sides[1], 0.05);
		alarms += difference.low > 0 || difference.high < 0;
	}
	ck_assert_int_le(alarms, 100);
	ck_assert_int_ge(alarms, 20);
}
END_TEST

START_TEST(a_dip_anywhere_leaves_the_rate_of_growth_alone)
{
	enum { BYTES_PER_S = 1000, DIP_BYTES = 500 };
	g_autoptr(GArray) history = g_array_new(false, false, sizeof(struct log_point));
	for (uint64_t s = 0; s < TREND_POINTS; s++) {
		const uint64_t dip = s == (uint64_t)_i ? DIP_BYTES : 0;
		history_append(history,
		               (struct log_point){s * 1000000000, {s * BYTES_PER_S - dip}});
	}
	const struct period period = {.ns = (TREND_POINTS - 1) * 1e9, .process = history};
	ck_assert_double_eq_tol(trend_of(history, 0, &period).per_s, BYTES_PER_S, 50);
}
END_TEST

/* A rise that ends at four fifths of the run is growth only if the program then goes idle. */
START_TEST(a_level_at_which_work_goes_on_is_no_growth)
{
	enum { TOP = TREND_POINTS * 4 / 5 };
	const bool goes_idle = _i;
	g_autoptr(GArray) history = g_array_new(false, false, sizeof(struct log_point));
	for (uint64_t s = 0; s < TREND_POINTS; s++) {
		struct log_point point = {.ns = s * 1000000000};
		point.levels[LEVEL_RSS] = MIN(s, TOP) << 20;
		point.levels[LEVEL_CPU_NS] = (goes_idle ? MIN(s, TOP) : s) * 1000000;
		history_append(history, point);
	}
	const struct period period = {.ns = (TREND_POINTS - 1) * 1e9, .process = history};
	ck_assert(trend_of(history, LEVEL_RSS, &period).is_steady == goes_idle);
}
END_TEST

Suite *estimator_suite(void)
{
	Suite *suite = suite_create("estimator");
	TCase *tests = tcase_create("estimator");
	tcase_set_timeout(tests, 120);
	tcase_add_loop_test(tests, intervals_cover_the_truth_without_bias_or_waste, 0,
	                    2 * PATTERNS);
	tcase_add_test(tests, a_few_calls_are_all_timed);
	tcase_add_loop_test(tests, the_budget_holds_whatever_a_sample_costs, 0, PATTERNS);
	tcase_add_test(tests, the_samplers_arithmetic_agrees_with_libm);
	tcase_add_test(tests, students_t_agrees_with_the_tables);
	tcase_add_loop_test(tests, a_sum_of_equal_lumps_gets_the_exact_poisson_interval, 0, 3);
	tcase_add_test(tests, same_against_same_seldom_differs);
	tcase_add_loop_test(tests, a_dip_anywhere_leaves_the_rate_of_growth_alone, 45, 52);
	tcase_add_loop_test(tests, a_level_at_which_work_goes_on_is_no_growth, 0, 2);
	suite_add_tcase(suite, tests);
	return suite;
}
