#include "scopes/spike.h"

#include "base/arena.h"
#include "base/config.h"
#include "base/hash_table.h"
#include "base/lock.h"
#include "base/side_stack.h"
#include "base/system.h"
#include "log/writer.h"
#include "record/view.h"
#include "scopes/journal.h"
#include "store/store.h"

#include <string.h>

enum { USUAL_BELOW_NS = 1000, LEAST_DOUBT_NS = 20 };
/* Spikes that follow each other within this fraction of their limit share a count of faults. */
enum { FAULTS_PER_LIMIT = 16 };

static struct lock spikes_lock;

void spike_switch_cell(struct thread *thread, const struct cell *to)
{
	if (!thread->open_journals)
		return;
	thread->allocations +=
	        rise_between(thread->cell_allocations_seen, cell_allocations(self.cell->shared));
	thread->frees += rise_between(thread->cell_frees_seen, cell_frees(self.cell->shared));
	thread->cell_allocations_seen = cell_allocations(to->shared);
	thread->cell_frees_seen = cell_frees(to->shared);
}

void spike_note_sample(struct thread *thread, double ticks, uint32_t weight)
{
	struct call_times *const times = &thread->call_times;
	if (ticks == 0)
		return;
	if (thread->open_journals) {
		weigh(&times->excess_ticks, ticks - times->usual_ticks, 1.0 / weight, 1);
		times->samples++;
	}
	if (ticks * host_clock.ns_per_tick < USUAL_BELOW_NS)
		times->usual_ticks += (ticks - times->usual_ticks) / 32;
}

void spike_note_stall(struct thread *thread, double ticks)
{
	/* Up to one jiffy of the call came before the part that is known. */
	const double unknown = (double)clock_ticks((double)jiffy.ns) / 2;
	weighted_add(&thread->call_times.excess_ticks, (struct weighted){ticks, unknown * unknown});
}

/* Each call is taken to cost what the thread's usually do, and the samples correct that. While they
 * are few, the usual cost may be far off. */
static struct weighted allocator_ticks(const struct thread *thread, const struct journal *journal)
{
	const struct call_times *now = &thread->call_times, *then = &journal->call_times;
	const double calls =
	        (double)(journal->steps[0].allocations + thread->frees - journal->frees);
	const double samples = (double)(now->samples - then->samples);
	const double doubt = GREATER(calls - samples, 0) *
	                     GREATER(then->usual_ticks, (double)clock_ticks(LEAST_DOUBT_NS));
	return (struct weighted){.sum = calls * (now->usual_ticks + then->usual_ticks) / 2 +
	                                now->excess_ticks.sum - then->excess_ticks.sum,
	                         .variance = now->excess_ticks.variance -
	                                     then->excess_ticks.variance +
	                                     doubt * doubt / (1 + samples)};
}

/* Returns the thread's page faults, from a reading that is at most `age` ticks old. */
static uint64_t count_faults(struct thread *thread, uint64_t now, uint64_t age)
{
	if (now - thread->faults_read_at > age) {
		const struct record_usage usage = system_usage(RUSAGE_THREAD);
		thread->faults = usage.minor_faults + usage.major_faults;
		thread->faults_read_at = now;
	}
	return thread->faults;
}

static struct totals totals_of(const struct thread *thread, uint64_t work_ticks)
{
	return (struct totals){.ticks = work_ticks,
	                       .allocations = thread->allocations,
	                       .stalls = thread->stalls,
	                       .stall_ticks = thread->stall_ticks};
}

void spike_begin(struct thread *thread, const struct frame *frame, record_offset name,
                 uint64_t limit_us)
{
	if (thread->open_journals == NESTED_SPIKES)
		return;
	if (!thread->journals[thread->open_journals])
		thread->journals[thread->open_journals] = arena_take(sizeof(struct journal));
	struct journal *journal = thread->journals[thread->open_journals];
	if (!journal)
		return;
	if (thread->open_journals++ == 0) {
		thread->cell_allocations_seen = cell_allocations(self.timed->shared);
		thread->cell_frees_seen = cell_frees(self.timed->shared);
		thread_set_slow(thread, SLOW_SPIKE, true);
	}
	const struct totals now = totals_of(thread, frame->work_start);
	journal->count = journal->depth = journal->unrecorded = 0;
	journal->start = frame->start;
	journal->limit = clock_ticks((double)limit_us * 1000);
	journal->frees = thread->frees;
	journal->call_times = thread->call_times;
	journal->faults = count_faults(thread, frame->start, journal->limit / FAULTS_PER_LIMIT);
	journal_enter(journal, name, &now);
}

void spike_step_begin(struct thread *thread, record_offset name, uint64_t work_ticks)
{
	const struct totals now = totals_of(thread, work_ticks);
	for (uint32_t i = 0; i < thread->open_journals; i++)
		journal_enter(thread->journals[i], name, &now);
}

static struct record_spikes *spikes_of(record_offset name)
{
	struct record_spikes *list = hash_get((uintptr_t)record, name);
	if (list)
		return list;
	list = store_take(sizeof *list);
	if (list) {
		list->name = name;
		hash_put((uintptr_t)record, name, list);
		store_push(&record->spikes, list, &list->next);
	}
	return list;
}

/* Returns null unless the record has room there for so many steps. */
static struct record_spike *spike_at(record_offset offset, uint32_t steps)
{
	return object_at(offset, sizeof(struct record_spike) + steps * sizeof(struct record_step),
	                 RECORD_ALIGNMENT);
}

/* A spike that ended before `since` leaves its place free. */
static uint64_t duration_of(record_offset kept, uint64_t since)
{
	const struct record_spike *spike = spike_at(kept, 1);
	return spike && spike->count && spike->start + spike->steps[0].inclusive >= since
	               ? spike->steps[0].inclusive
	               : 0;
}

static void keep_if_slow(struct thread *thread, record_offset *kept, uint64_t since,
                         const struct journal *journal)
{
	record_offset *fastest = kept;
	for (size_t i = 1; i < SPIKES_KEPT; i++)
		if (duration_of(kept[i], since) < duration_of(*fastest, since))
			fastest = &kept[i];
	if (duration_of(*fastest, since) > journal->steps[0].inclusive)
		return;

	struct record_spike *spike = spike_at(*fastest, journal->count);
	if (!spike || spike->capacity < journal->count) {
		/* Doubling bounds the space that outgrown spikes waste. */
		uint32_t capacity = 2;
		while (capacity < journal->count)
			capacity *= 2;
		spike = store_take(sizeof *spike + capacity * sizeof *spike->steps);
		if (!spike)
			return;
		spike->capacity = capacity;
	}
	spike->count = 0; /* Readers pass over it while it changes. */
	spike->start = journal->start;
	spike->limit = journal->limit;
	spike->thread = self.shared->index;
	spike->tid = self.shared->tid;
	spike->frees = thread->frees - journal->frees;
	spike->allocator_ticks = allocator_ticks(thread, journal);
	spike->faults = count_faults(thread, clock_now(), 0) - journal->faults;
	spike->has_faults = system_allows(SYS_getrusage);
	memcpy(spike->labels, journal->labels, sizeof spike->labels);
	memcpy(spike->steps, journal->steps, journal->count * sizeof *spike->steps);
	__atomic_store_n(&spike->count, journal->count, __ATOMIC_RELEASE);
	*fastest = offset_of(spike);
}

static uint64_t microseconds(uint64_t ticks)
{
	return round_unsigned(clock_ns(ticks) / 1000);
}

static void print_step(struct writer *out, const struct journal *journal, uint32_t index,
                       uint32_t depth)
{
	const struct record_step *step = &journal->steps[index];
	struct record_view view = record_view_growing(record, &record_used);
	put_text(out, "wallprof: ");
	put_fixed(out, microseconds(step->inclusive), 0, 9);
	put_fixed(out, microseconds(step->exclusive), 0, 9);
	put_fixed(out, step->allocations, 0, 8);
	put_fixed(out, step->stalls, 0, 7);
	for (uint32_t i = 0; i <= depth; i++)
		put_text(out, "  ");
	put_encoded(out, step->name ? record_name_text(&view, step->name) : "(others)", "");
	if (step->calls > 1) {
		put_text(out, " x");
		put_unsigned(out, step->calls);
	}
	if (step->label) {
		put_text(out, " [");
		put_encoded(out, journal->labels[step->label - 1], "");
		put_text(out, "]");
	}
	put_text(out, "\n");
	for (uint32_t child = index + 1; child < journal->count; child++)
		if (journal->steps[child].parent == index)
			print_step(out, journal, child, depth + 1);
}

static void flush_to_stderr(struct writer *out)
{
	system_write_stderr(out->buffer, out->used);
	out->used = 0;
}

static void print_spike(void *journal)
{
	char text[16 << 10];
	struct writer out = {.buffer = text, .size = sizeof text, .make_room = flush_to_stderr};
	put_text(&out, "wallprof:   incl us  excl us  allocs stalls  spike over ");
	put_unsigned(&out, microseconds(((const struct journal *)journal)->limit));
	put_text(&out, " us\n");
	print_step(&out, journal, 0, 0);
	flush_to_stderr(&out);
}

/* Five spikes may be printed at once, and then one a second. */
static bool may_print(void)
{
	static double booked_until_s;
	const double now_s = clock_ns(clock_now() - host_clock.first_ticks) / 1e9;
	if (booked_until_s > now_s + 4)
		return false;
	booked_until_s = GREATER(booked_until_s, now_s) + 1;
	return true;
}

static void finish(struct thread *thread, struct journal *journal)
{
	if (journal->steps[0].inclusive < journal->limit || !lock_take(&spikes_lock))
		return;
	struct record_spikes *list = spikes_of(journal->steps[0].name);
	if (list) {
		list->seen++;
		for (enum span span = 0; span < spans_in_use(record); span++)
			keep_if_slow(thread, list->kept[span], span_start(record, span), journal);
	}
	const bool printing = config.verbose & VERBOSE_SPIKES && may_print();
	lock_release(&spikes_lock);
	if (printing)
		side_stack_run(print_spike, journal, JOB_LONG);
}

void spike_step_end(struct thread *thread, uint64_t work_ticks)
{
	const struct totals now = totals_of(thread, work_ticks);
	for (uint32_t i = thread->open_journals; i--;) {
		if (!journal_leave(thread->journals[i], &now))
			continue;
		finish(thread, thread->journals[i]);
		if (--thread->open_journals == 0)
			thread_set_slow(thread, SLOW_SPIKE, false);
	}
}

void spike_abandon(struct thread *thread)
{
	thread->open_journals = 0;
	thread_set_slow(thread, SLOW_SPIKE, false);
}

void spike_label(struct thread *thread, const char *text)
{
	for (uint32_t i = 0; i < thread->open_journals; i++)
		journal_label(thread->journals[i], text);
}

void spikes_after_fork(void)
{
	lock_release(&spikes_lock);
}
