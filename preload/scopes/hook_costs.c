#include "scopes/hook_costs.h"

#include "base/config.h"
#include "base/system.h"
#include "sample/calibration.h"
#include "sample/probe.h"
#include "state/main_stage.h"
#include "state/tree.h"
#include "store/store.h"

enum { REPEATS = 64 };

static const struct wallprof_hooks_ *measured_hooks;
static struct thread stand_in;

static double time_hooks(const struct name *name, int repeats)
{
	struct wallprof_site_ site = {.resolved = name};
	const uint64_t start = clock_now();
	for (int i = 0; i < repeats; i++) {
		if (name->kind == KIND_LEAF)
			measured_hooks->leave_leaf(measured_hooks->enter_leaf(&site));
		else
			measured_hooks->leave(measured_hooks->enter(&site));
	}
	return (double)(clock_now() - start) / repeats;
}

static struct cell *cell_for(struct name *name)
{
	struct edge spare;
	name->text = name_overflow(KIND_SCOPE)->text;
	return tree_edge(&stand_in, stand_in.root, name, &spare)->entry.value;
}

static void measure_scope(struct record_calibration *costs)
{
	static struct name name = {.kind = KIND_SCOPE, .enabled = true};
	struct record_times *times = &cell_for(&name)->shared->times;
	double whole[CALIBRATION_ROUNDS], inner[CALIBRATION_ROUNDS];
	for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
		times->ticks = 0;
		whole[round] = time_hooks(&name, REPEATS);
		inner[round] = (double)times->ticks / REPEATS;
	}
	costs->scope_inner = calibration_median(inner);
	costs->scope_outer = calibration_median(whole) - costs->scope_inner;
}

static void measure_leaf(struct record_calibration *costs)
{
	static struct name name = {.kind = KIND_LEAF, .enabled = true};
	struct record_stream *stream = cell_stream(cell_for(&name), OP_LEAF);
	double untimed[CALIBRATION_ROUNDS], extra[CALIBRATION_ROUNDS] = {0};
	for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
		stream->left = REPEATS;
		untimed[round] = time_hooks(&name, REPEATS);
		/* The countdown has run out, so the next run is a sample. */
		stream->weight = 1;
		time_hooks(&name, 1);
		STORE_EACH (struct record_stratum, stratum, stream->strata, next) {
			extra[round] = (double)stratum->raw - (double)probe_empty();
			stratum->raw = 0;
		}
	}
	costs->leaf = calibration_median(untimed);
	costs->leaf_extra = calibration_median(extra);
}

static void measure(struct record_calibration *costs)
{
	struct thread *const thread = thread_enter();
	uint64_t mask;
	if (!thread)
		return;
	HOLD_FLOATS;
	const uint64_t start = clock_now();
	stand_in = (struct thread){.is_main = true, .followed = main_stage()};
	if (tree_init(&stand_in) && system_block_signals(&mask)) {
		const struct self real = self;
		calibration_begin_thread(stand_in.shared);
		schedule_begin(&stand_in.schedule);
		stand_in.hooks.slow_reasons = real.hooks->slow_reasons & SLOW_CLOCK;
		thread_become(&stand_in);
		thread_leave();
		measure_scope(costs);
		if (config.mode == MODE_SAMPLED)
			measure_leaf(costs);
		self = real;
		system_restore_signals(mask);
	}
	thread_charge_probe(thread, clock_now() - start);
	thread_leave();
}

void hook_costs_measure(const struct wallprof_hooks_ *hooks)
{
	if (likely(measured_hooks) || self.busy ||
	    __atomic_exchange_n(&measured_hooks, hooks, __ATOMIC_RELAXED))
		return;
	measure(&record->calibration);
}

void hook_costs_measure_again(void)
{
	struct record_calibration *const costs = &record->calibration;
	struct record_calibration last = *costs;
	if (costs->scope_inner <= 0)
		return;
	measure(&last);
	costs->scope_inner = calibration_blend(costs->scope_inner, last.scope_inner);
	costs->scope_outer = calibration_blend(costs->scope_outer, last.scope_outer);
	costs->leaf = calibration_blend(costs->leaf, last.leaf);
}
