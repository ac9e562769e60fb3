#include "memory/rss.h"

#include "base/pages.h"
#include "base/side_stack.h"
#include "base/system.h"
#include "memory/extents.h"
#include "memory/fault_prices.h"
#include "memory/live_blocks.h"
#include "record/census.h"
#include "record/history.h"
#include "store/store.h"

#include <sys/single_threaded.h>

enum { FIRST_SAMPLE_NS = 8000000, SAMPLES_PER_AGE = 2 * HISTORY_STEPS, REST_PER_SAMPLE = 400 };
/* So much rest can be saved up, so that one costly census leaves no gap in a history. */
enum { CREDIT_NS = 1000000000 };
/* A peak is worth a census once it has risen by this fraction, and is over once it has fallen so.
 */
enum { PEAK_FRACTION = 20, LEAST_FALL_BYTES = 1 << 20, LEAST_FORKED_BYTES = 8 << 20 };

extern void *__curbrk;

struct rss_watch rss_watch = {.due = UINT64_MAX, .least_fall_bytes = __builtin_inf()};

static struct {
	bool is_counting;
	uint64_t paid_until;
	uint64_t most_bytes;          /* This was system_most_rss_bytes() at the latest census. */
	uint64_t unowned_bytes;       /* This much had no owner when RSS was last known. */
	uint64_t least_unowned_bytes; /* This is its least since all extents were checked. */
	struct rss_reading reading;
	struct looked {
		uint64_t most_bytes, since;
		double asked_bytes;
	} looked; /* These are from the latest census for a peak. */
} state;

/* Reading a file takes a descriptor, which another thread might have expected. So with threads, RSS
 * is known only while it is at its highest. At other times it follows what has an owner. */
static struct rss_reading infer_rss(uint64_t owned_bytes, uint64_t most_bytes)
{
	const struct record_notes *const notes = OBJECT_AT(struct record_notes, record->notes);
	struct rss_reading reading = state.reading;
	if (most_bytes > state.most_bytes) {
		state.unowned_bytes = rise_between(owned_bytes, most_bytes);
		reading.peak = most_bytes;
	}
	reading.rss = LESSER(owned_bytes + state.unowned_bytes, most_bytes);
	reading.shared = round_unsigned(record->heap.resident[SITE_SHARED].sum);
	reading.file = LESSER(notes ? notes->file_bytes : reading.file, state.unowned_bytes);
	return reading;
}

static void note_census(const struct census *census, struct rss_reading reading)
{
	struct record_memory *const memory = &record->memory;
	const struct levels levels = {{[LEVEL_RSS] = (float)rss_level(reading),
	                               [LEVEL_CPU_NS] = (float)record->usage.cpu_ns}};
	if (!reading.rss || !live_blocks_lock())
		return;
	census_update_sites(census);
	memory->latest = census_end(census, reading);
	site_levels_offer_peak(&memory->latest.split, census->is_thorough);
	const uint64_t kept = LESSER(memory->forked_bytes, rss_private_bytes(reading));
	if (census->is_thorough)
		memory->copied_bytes =
		        GREATER(memory->copied_bytes,
		                rise_between((uint64_t)memory->latest.common_bytes.value, kept));
	history_note(&memory->history, record->since, clock_now(),
	             memory->history.since == record->since ? memory->history.last : levels,
	             levels);
	record->peak_rss_bytes = GREATER(record->peak_rss_bytes, reading.peak);
	live_blocks_unlock();
	state.reading = reading;
	state.unowned_bytes = rise_between(census_owned_bytes(census), reading.rss);
	rss_watch.least_fall_bytes = GREATER((double)reading.rss / PEAK_FRACTION, LEAST_FALL_BYTES);
}

static void publish_own_ranges(void)
{
	record->memory.brk_to = system_round_up_to_page((uintptr_t)__curbrk);
	record->memory.own_bytes = system_mapped_bytes();
}

static void take_quick_census(void *vector)
{
	struct record_view view = record_view_growing(record, &record_used);
	publish_own_ranges();
	const struct census census = census_quick(&view, pages_residency(vector));
	const uint64_t most_bytes = system_most_rss_bytes();
	const struct rss_reading reading =
	        __libc_single_threaded ? read_rss(&own_files) : (struct rss_reading){0};
	note_census(&census,
	            reading.rss ? reading : infer_rss(census_owned_bytes(&census), most_bytes));
	state.most_bytes = most_bytes;
}

static void take_thorough_census(void *vector)
{
	struct record_view view = record_view_growing(record, &record_used);
	publish_own_ranges();
	const struct rss_reading reading = read_rss(&own_files);
	const struct census census =
	        census_thorough(&view, pages_residency(vector), &own_files, reading);
	note_census(&census, reading);
}

/* Signals are blocked meanwhile, so no handler sees the descriptor either. */
static void count_alone(struct thread *thread, void (*check)(uint8_t *vector),
                        void (*count)(void *vector))
{
	if (__atomic_exchange_n(&state.is_counting, true, __ATOMIC_ACQUIRE))
		return;
	check(thread->residency);
	side_stack_run(count, thread->residency, JOB_LONG);
	__atomic_store_n(&state.is_counting, false, __ATOMIC_RELEASE);
}

static uint64_t youngest_span_start(void)
{
	return GREATER(record->since, record->control.since);
}

void rss_sample(struct thread *thread)
{
	const uint64_t start = clock_now();
	const uint64_t gap = GREATER(rise_between(youngest_span_start(), start) / SAMPLES_PER_AGE,
	                             clock_ticks(FIRST_SAMPLE_NS));
	rss_watch.due = start + LESSER(gap, clock_ticks(1e9));
	if (record->state != RECORD_RUNNING)
		return;
	const uint64_t priced = fault_prices_spent();
	count_alone(thread, extents_sweep, take_quick_census);
	/* RSS that rises with no owner is in extents that the sweep has not yet come to. */
	state.least_unowned_bytes = LESSER(state.least_unowned_bytes, state.unowned_bytes);
	if ((double)(state.unowned_bytes - state.least_unowned_bytes) >
	    2 * rss_watch.least_fall_bytes) {
		count_alone(thread, extents_check_all, take_quick_census);
		state.least_unowned_bytes = state.unowned_bytes;
	}
	/* The timing of faults has a pace of its own. */
	const uint64_t cost = rise_between(fault_prices_spent() - priced,
	                                   thread_charge_probe(thread, clock_now() - start));
	state.paid_until = GREATER(state.paid_until, rise_between(clock_ticks(CREDIT_NS), start)) +
	                   REST_PER_SAMPLE * cost;
	rss_watch.due = GREATER(rss_watch.due, state.paid_until);
}

/* The kernel's peak may be that of an earlier image or window, so what was asked for counts too. */
void rss_look_for_peak(struct thread *thread, double falling_bytes)
{
	const struct looked now = {system_most_rss_bytes(), youngest_span_start(),
	                           rss_watch.high_bytes};
	const struct looked then = state.looked;
	rss_watch.high_bytes = asked_bytes - falling_bytes;
	if (now.since == then.since &&
	    now.most_bytes <= then.most_bytes + then.most_bytes / PEAK_FRACTION &&
	    now.asked_bytes <= then.asked_bytes + then.asked_bytes / PEAK_FRACTION)
		return;
	state.looked = now;
	if (now.since == then.since)
		state.looked.asked_bytes = GREATER(now.asked_bytes, then.asked_bytes);
	/* What a child has copied from its parent can be seen only until it is freed. */
	const bool may_have_copies =
	        record->memory.forked_bytes >= LEAST_FORKED_BYTES &&
	        falling_bytes >= (double)record->memory.forked_bytes / PEAK_FRACTION;
	const bool is_thorough =
	        (may_have_copies || rss_watch.has_file_copies) && __libc_single_threaded;
	count_alone(thread, extents_check_all,
	            is_thorough ? take_thorough_census : take_quick_census);
}

void rss_measure_thoroughly(uint8_t *vector)
{
	extents_check_all(vector);
	take_thorough_census(vector);
}

void rss_begin_record(bool is_wanted)
{
	state = (__typeof__(state)){.most_bytes = system_most_rss_bytes()};
	asked_bytes = 0;
	if (is_wanted)
		rss_watch = (struct rss_watch){.due = clock_now() + clock_ticks(FIRST_SAMPLE_NS),
		                               .least_fall_bytes = LEAST_FALL_BYTES};
}
