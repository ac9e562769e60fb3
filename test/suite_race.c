/* The race of `allocators`, on made-up figures whose true ratios are known. */
#include "suites.h"
#include "tune/race.h"
#include "tune/variants.h"

#include <math.h>

enum { ALTERNATIVES = 12, ROUNDS = 8, RACES = 400 };

struct machine {
	double ratios[1 + ALTERNATIVES]; /* These are the true costs over the baseline's. */
	double noise;                    /* This is the standard deviation of a run's log. */
	guint changes[1 + ALTERNATIVES];
	enum cost aim;
	bool keeps_losers, has_control; /* The control is the first alternative. */
	double baseline_cost;
	guint fails_at_run; /* The first alternative does, unless this is 0. */

	GRand *random;
	const GPtrArray *variants;
	double drift;
	guint runs[1 + ALTERNATIVES];
};

static double normal(GRand *random)
{
	return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

static void measure(struct variant *variant, double cost[COSTS], void *context)
{
	struct machine *machine = context;
	guint index = 0;
	g_ptr_array_find((GPtrArray *)machine->variants, variant, &index);
	/* One run in twenty meets another job, and is delayed by much more than the usual noise. */
	const double delay = g_rand_int_range(machine->random, 0, 20) == 0 ? 5 : 0;
	const double luck = exp(machine->noise * (normal(machine->random) + delay));
	const double drift =
	        machine->aim == COST_TIME ? exp(0.3 * sin(machine->drift += 0.002)) : 1;
	for (enum cost each = 0; each < COSTS; each++)
		cost[each] = machine->baseline_cost;
	cost[machine->aim] *= machine->ratios[index] * drift * luck;
	if (++machine->runs[index] == machine->fails_at_run && index == 1)
		variant->problem = g_strdup("it failed");
}

static void announce(G_GNUC_UNUSED const struct race *race, G_GNUC_UNUSED const GPtrArray *runners,
                     G_GNUC_UNUSED guint round, G_GNUC_UNUSED void *context)
{
}

/* The first alternative costs `first`, and the others `rest`. */
static struct machine machine_of(double first, double rest, double noise)
{
	struct machine machine = {.ratios = {1, first}, .noise = noise, .baseline_cost = 1e8};
	for (int i = 2; i <= ALTERNATIVES; i++)
		machine.ratios[i] = rest;
	return machine;
}

struct result {
	guint winner; /* It is 0 if nothing won. */
	struct estimate ratio;
};

static struct result race_on(struct machine *machine, guint32 seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GPtrArray) variants = variants_new();
	for (int i = 0; i <= ALTERNATIVES; i++)
		variants_add(variants, "variant", NULL)->changes = machine->changes[i];
	machine->random = random;
	machine->variants = variants;
	struct race race = {.aim = machine->aim, .rounds = ROUNDS, .variants = variants};
	race.keeps_losers = machine->keeps_losers;
	((struct variant *)variants->pdata[1])->is_control = machine->has_control;
	race_run(&race, &(struct race_driver){.measure = measure,
	                                      .announce = announce,
	                                      .context = machine,
	                                      .random = random});
	struct result result = {0};
	if (race.has_winner) {
		g_ptr_array_find(variants, race.finalist, &result.winner);
		result.ratio = variant_ratio(race.finalist, race.aim);
	}
	return result;
}

static const double noises[] = {0.01, 0.05, 0.2};

/* The lower end of a 95% interval is wrong once in 40, however many took part. */
START_TEST(the_luckiest_of_equals_seldom_wins)
{
	struct machine machine = machine_of(1, 1, noises[_i]);
	int wins = 0;
	for (guint32 seed = 0; seed < RACES; seed++)
		wins += race_on(&machine, seed).winner != 0;
	ck_assert_int_le(wins, RACES / 40);
}
END_TEST

START_TEST(a_real_gain_is_found_and_not_overstated)
{
	const double truth = exp(-4 * fmax(noises[_i], 0.02));
	struct machine machine = machine_of(truth, 1, noises[_i]);
	int found = 0, covered = 0;
	for (guint32 seed = 0; seed < RACES; seed++) {
		const struct result result = race_on(&machine, seed);
		found += result.winner == 1;
		covered +=
		        result.winner == 1 && result.ratio.low < truth && truth < result.ratio.high;
	}
	ck_assert_int_ge(found, RACES * 9 / 10);
	ck_assert_int_ge(covered, found * 9 / 10);
}
END_TEST

START_TEST(a_sure_but_small_gain_is_no_win)
{
	struct machine small = machine_of(0.98, 1, 0.001), enough = machine_of(0.96, 1, 0.001);
	ck_assert_uint_eq(race_on(&small, 1).winner, 0);
	ck_assert_uint_eq(race_on(&enough, 1).winner, 1);
}
END_TEST

START_TEST(a_gain_in_memory_must_reach_a_mebibyte)
{
	struct machine machine = machine_of(0.9, 1, 0);
	machine.aim = COST_MEMORY;
	machine.baseline_cost = 9 << 20;
	ck_assert_uint_eq(race_on(&machine, 1).winner, 0);
	machine.baseline_cost = 11 << 20;
	ck_assert_uint_eq(race_on(&machine, 1).winner, 1);
}
END_TEST

START_TEST(clear_losers_leave_after_two_runs)
{
	struct machine machine = machine_of(0.2, 0.8, 0.01);
	ck_assert_uint_eq(race_on(&machine, 1).winner, 1);
	ck_assert_uint_eq(machine.runs[1], 2 + ROUNDS);
	for (int i = 2; i <= ALTERNATIVES; i++)
		ck_assert_uint_eq(machine.runs[i], 2);
}
END_TEST

START_TEST(a_comparison_runs_every_round_and_its_control_cannot_win)
{
	struct machine machine = machine_of(0.2, 1.5, 0.01);
	machine.ratios[2] = 0.8;
	machine.keeps_losers = machine.has_control = true;
	ck_assert_uint_eq(race_on(&machine, 1).winner, 2);
	for (int i = 1; i <= ALTERNATIVES; i++)
		ck_assert_uint_eq(machine.runs[i], i == 2 ? 2 * ROUNDS : ROUNDS);
}
END_TEST

START_TEST(a_long_run_that_is_far_behind_is_not_repeated)
{
	struct machine quick = machine_of(0.2, 0.8, 0.01), slow = quick;
	slow.baseline_cost = 10e9;
	quick.baseline_cost = 10e6;
	ck_assert_uint_eq(race_on(&slow, 1).winner, 1);
	ck_assert_uint_eq(race_on(&quick, 1).winner, 1);
	for (int i = 2; i <= ALTERNATIVES; i++) {
		ck_assert_uint_eq(slow.runs[i], 1);
		ck_assert_uint_eq(quick.runs[i], 2);
	}
}
END_TEST

/* The first alternative is a setting, and the second is another allocator with a setting. */
START_TEST(a_larger_change_must_earn_its_place)
{
	static const struct {
		double setting, allocator;
		guint winner;
	} cases[] = {{0.5, 0.49, 1}, {0.5, 0.45, 2}, {0.98, 0.96, 2}};
	struct machine machine = machine_of(cases[_i].setting, 1, 0.001);
	machine.ratios[2] = cases[_i].allocator;
	machine.changes[1] = 1;
	machine.changes[2] = 3;
	ck_assert_uint_eq(race_on(&machine, 1).winner, cases[_i].winner);
}
END_TEST

/* The fastest fails in the search or in the confirmation, after it has put the second out. */
START_TEST(one_that_fails_gives_way_to_the_next)
{
	struct machine machine = machine_of(0.2, 1, 0.01);
	machine.ratios[2] = 0.6;
	machine.fails_at_run = (guint)_i;
	ck_assert_uint_eq(race_on(&machine, 1).winner, 2);
	ck_assert_uint_eq(machine.runs[1], machine.fails_at_run);
}
END_TEST

/* A program's RSS peaks at 80 MiB with a heap of 8, and its parts are known at one moment. */
START_TEST(a_split_that_missed_the_peak_does_not_rule_out_held_memory)
{
	const uint64_t mib = 1 << 20, split_mib = _i ? 80 : 24;
	const struct rusage usage = {.ru_maxrss = 80 << 10, .ru_minflt = 80 << 8};
	g_autoptr(Profile) profile = profile_new();
	profile->heap_peak.sum = (double)(8 * mib);
	struct footprint *footprint = profile_add_footprint(profile);
	profile->largest = footprint;
	footprint->memory.rss_bytes = 80 * mib;
	footprint->memory.peak = (struct log_split){.rss_bytes = split_mib * mib,
	                                            .file_bytes = (split_mib - 8) * mib,
	                                            .allocator_bytes = 8 * mib};
	ck_assert_int_eq(causes_to_tune(profile, &usage, COST_MEMORY) != 0, split_mib < 80);
}
END_TEST

Suite *race_suite(void)
{
	Suite *suite = suite_create("race");
	TCase *tests = tcase_create("race");
	tcase_set_timeout(tests, 120);
	tcase_add_loop_test(tests, the_luckiest_of_equals_seldom_wins, 0, COUNT_OF(noises));
	tcase_add_loop_test(tests, a_real_gain_is_found_and_not_overstated, 0, COUNT_OF(noises));
	tcase_add_test(tests, a_sure_but_small_gain_is_no_win);
	tcase_add_test(tests, a_gain_in_memory_must_reach_a_mebibyte);
	tcase_add_test(tests, clear_losers_leave_after_two_runs);
	tcase_add_test(tests, a_comparison_runs_every_round_and_its_control_cannot_win);
	tcase_add_test(tests, a_long_run_that_is_far_behind_is_not_repeated);
	tcase_add_loop_test(tests, a_larger_change_must_earn_its_place, 0, 3);
	tcase_add_loop_test(tests, one_that_fails_gives_way_to_the_next, 1, 2 + ROUNDS + 1);
	tcase_add_loop_test(tests, a_split_that_missed_the_peak_does_not_rule_out_held_memory, 0,
	                    2);
	suite_add_tcase(suite, tests);
	return suite;
}
