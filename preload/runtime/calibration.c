#include "runtime/calibration.h"

#include "base/config.h"
#include "base/lock.h"
#include "entry/fast_path.h"
#include "scopes/context.h"
#include "store/store.h"

enum { ROUNDS = 5, REPEATS = 64 };

static struct record_calibration known;
static struct lock hooks_measured;

/* Interruptions only add time, and the first round is cold. */
static double median(double *rounds)
{
	for (int i = 1; i < ROUNDS; i++) {
		for (int j = i; j && rounds[j] < rounds[j - 1]; j--) {
			const double larger = rounds[j - 1];
			rounds[j - 1] = rounds[j];
			rounds[j] = larger;
		}
	}
	return rounds[ROUNDS / 2];
}

/* Different counters in turn: in a program, the call itself lies between two uses of one. */
static double measure_call(void)
{
	static struct record_meter meters[4];
	double rounds[ROUNDS];
	for (int round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; i < COUNT_OF(meters); i++) {
			meters[i].small_limit = SMALL_LIMIT;
			meters[i].bytes_left = meters[i].streams[0].left = INT32_MAX;
		}
		const uint64_t start = clock_now();
		for (size_t i = 0; i < COUNT_OF(meters) * REPEATS; i++) {
			meter_request(&meters[i % COUNT_OF(meters)], OP_MALLOC, 16);
			compiler_barrier();
		}
		rounds[round] = (double)(clock_now() - start) / (4 * REPEATS);
	}
	return median(rounds);
}

NOINLINE static void do_nothing(void)
{
	compiler_barrier();
}

static double measure_flag(void)
{
	static void (*volatile function)(void) = do_nothing;
	double rounds[ROUNDS];
	for (int round = 0; round < ROUNDS; round++) {
		const uint64_t start = clock_now();
		for (int i = 0; i < 4 * REPEATS; i++)
			function();
		rounds[round] = (double)(clock_now() - start) / (4 * REPEATS);
	}
	return median(rounds);
}

void calibrate_record(void)
{
	if (known.flag <= 0 && config.observed)
		known.flag = measure_flag();
	if (known.call <= 0)
		known.call = measure_call();
	record->calibration = known;
}

void calibrate_probe(struct thread *thread)
{
	double rounds[ROUNDS];
	if (thread->shared->probes || config.mode < MODE_FULL)
		return;
	for (int round = 0; round < ROUNDS; round++)
		rounds[round] = (double)sampler_empty_probe();
	thread->shared->probe_ticks = median(rounds);
	thread->shared->probes = ROUNDS;
}

static double time_hooks(struct wallprof_site_ *site)
{
	const struct wallprof_hooks_ *volatile hooks = &wallprof_hooks;
	const uint64_t start = clock_now();
	for (int i = 0; i < REPEATS; i++) {
		if (site->hook == WALLPROF_LEAF_)
			hooks->leave_leaf(hooks->enter_leaf(site));
		else
			hooks->leave(hooks->enter(site));
	}
	return (double)(clock_now() - start) / REPEATS;
}

static void measure_scope(struct thread *thread, struct record_calibration *result)
{
	static struct name name = {.kind = KIND_SCOPE, .enabled = true};
	name.text = name_overflow(KIND_SCOPE)->text;
	struct wallprof_site_ site = {.resolved = &name};
	struct edge spare;
	struct record_cell *cell = tree_edge(thread, thread->root, &name, &spare)->entry.value;
	double whole[ROUNDS], inner[ROUNDS];
	for (int round = 0; round < ROUNDS; round++) {
		cell->costs.ticks = 0;
		whole[round] = time_hooks(&site);
		inner[round] = (double)cell->costs.ticks / REPEATS;
	}
	result->scope_inner = median(inner);
	result->scope_outer = median(whole) - result->scope_inner;
}

static void measure_leaf(struct thread *thread, struct record_calibration *result)
{
	static struct name name = {.kind = KIND_LEAF, .enabled = true};
	name.text = name_overflow(KIND_SCOPE)->text;
	struct wallprof_site_ site = {.resolved = &name, .hook = WALLPROF_LEAF_};
	struct edge spare;
	struct record_cell *cell = tree_edge(thread, thread->root, &name, &spare)->entry.value;
	struct record_stream *stream = &cell->meter.streams[STREAM_LEAF];
	double untimed[ROUNDS], extra[ROUNDS];
	for (int round = 0; round < ROUNDS; round++) {
		stream->left = REPEATS;
		untimed[round] = time_hooks(&site);
		stream->weight = 1;
		stream->rehearsal = false;
		wallprof_hooks.leave_leaf(wallprof_hooks.enter_leaf(&site));
		struct record_stratum *stratum = object_at(stream->strata);
		extra[round] = stratum ? (double)stratum->raw - (double)sampler_empty_probe() : 0;
		if (stratum)
			stratum->raw = 0;
	}
	result->leaf = median(untimed);
	result->leaf_extra = median(extra);
}

/* Runs the real hooks as a stand-in thread, which is in no list and so in no log. */
static bool measure_hooks(struct record_calibration *result)
{
	static struct thread stand_in;
	struct thread *const thread = thread_enter();
	uint64_t mask;
	if (!thread)
		return false;
	HOLD_FLOATS;
	const uint64_t start = clock_now();
	stand_in = (struct thread){.is_main = true, .followed = threads_stage()};
	const bool ready = tree_plant(&stand_in) && system_block_signals(&mask);
	if (ready) {
		const struct self real = self;
		struct frame *const frames = stand_in.first_frames;
		stand_in.shared->timed = (uintptr_t)stand_in.root;
		stand_in.shared->detour = real.shared->detour & DETOUR_CLOCK;
		self = (struct self){stand_in.root,         stand_in.shared, 0, frames, frames,
		                     frames + FIRST_FRAMES, &stand_in,       0, false,  0};
		measure_scope(&stand_in, result);
		if (config.mode == MODE_SAMPLED)
			measure_leaf(&stand_in, result);
		self = real;
		system_restore_signals(mask);
	}
	thread_charge_probe(thread, clock_now() - start);
	thread_leave();
	return ready;
}

void calibrate_hooks(void)
{
	if (unlikely(!hooks_measured.held) && !self.busy && lock_try(&hooks_measured) &&
	    measure_hooks(&known))
		record->calibration = known;
}

/* A processor can run at a quarter of its speed for some microseconds, so a high figure is doubted.
 */
static double between(double first, double last)
{
	return first > 2 * last ? last : last > 2 * first ? first : (first + last) / 2;
}

void calibrate_flag_again(void)
{
	if (config.observed)
		record->calibration.flag = between(record->calibration.flag, measure_flag());
}

void calibrate_again(void)
{
	struct record_calibration last = known, *const costs = &record->calibration;
	costs->call = between(known.call, measure_call());
	calibrate_flag_again();
	if (known.scope_inner <= 0 || !measure_hooks(&last))
		return;
	costs->scope_inner = between(known.scope_inner, last.scope_inner);
	costs->scope_outer = between(known.scope_outer, last.scope_outer);
	costs->leaf = between(known.leaf, last.leaf);
}
