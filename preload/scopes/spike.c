#include "scopes/spike.h"

#include "base/config.h"
#include "base/hash_table.h"
#include "base/lock.h"
#include "base/side_stack.h"
#include "scopes/journal.h"
#include "store/store.h"

#include <string.h>

static struct lock spikes_lock;

void spike_switch_cell(struct thread *thread, const struct record_cell *to)
{
	if (!thread->open_journals)
		return;
	const uint64_t count = cell_allocations(self.cell);
	thread->allocations +=
	        count > thread->allocations_mark ? count - thread->allocations_mark : 0;
	thread->allocations_mark = cell_allocations(to);
}

static struct totals totals_of(const struct thread *thread, uint64_t work_ticks)
{
	return (struct totals){work_ticks, thread->allocations, thread->stalls,
	                       thread->stall_ticks};
}

void spike_begin(struct thread *thread, const struct frame *frame, record_offset name,
                 uint64_t limit_us)
{
	if (thread->open_journals == NESTED_SPIKES)
		return;
	struct journal **slot = &thread->journals[thread->open_journals];
	if (!*slot && !(*slot = arena_take(sizeof **slot)))
		return;
	if (thread->open_journals++ == 0) {
		thread->allocations_mark = cell_allocations(thread_timed());
		thread_detour(thread, DETOUR_SPIKE, true);
	}
	const struct totals now = totals_of(thread, frame->work_start);
	journal_clear(*slot);
	(*slot)->start = frame->start;
	(*slot)->limit = round_unsigned(clock_ticks((double)limit_us * 1000));
	journal_enter(*slot, name, &now);
}

void spike_step_begin(struct thread *thread, record_offset name, uint64_t work_ticks)
{
	const struct totals now = totals_of(thread, work_ticks);
	for (uint32_t i = 0; i < thread->open_journals; i++)
		journal_enter(thread->journals[i], name, &now);
}

static struct record_spikes *list_of(record_offset name)
{
	struct record_spikes *list = map_get((uintptr_t)record, name);
	if (!list && (list = store_take(sizeof *list))) {
		list->name = name;
		map_put((uintptr_t)record, name, list);
		store_push(&record->spikes, list, &list->next);
	}
	return list;
}

static uint64_t duration_of(record_offset kept)
{
	const struct record_spike *spike = object_at(kept);
	return spike && spike->count ? spike->steps[0].inclusive : 0;
}

static void keep(struct record_spikes *list, const struct journal *journal)
{
	record_offset *fastest = list->kept;
	for (size_t i = 1; i < SPIKES_KEPT; i++)
		if (duration_of(list->kept[i]) < duration_of(*fastest))
			fastest = &list->kept[i];
	list->seen++;
	if (duration_of(*fastest) > journal->steps[0].inclusive)
		return;

	struct record_spike *spike = object_at(*fastest);
	if (!spike || spike->capacity < journal->count) {
		/* Doubling bounds the space that outgrown spikes waste. */
		const uint32_t capacity = 2U << (31 - __builtin_clz((journal->count - 1) | 1));
		if (!(spike = store_take(sizeof *spike + capacity * sizeof *spike->steps)))
			return;
		spike->capacity = capacity;
	}
	spike->count = 0;
	spike->start = journal->start;
	spike->limit = journal->limit;
	spike->thread = self.shared->index;
	memcpy(spike->labels, journal->labels, sizeof spike->labels);
	memcpy(spike->steps, journal->steps, journal->count * sizeof *spike->steps);
	__atomic_store_n(&spike->count, journal->count, __ATOMIC_RELEASE);
	*fastest = offset_of(spike);
}

static void print_step(struct line_writer *out, const struct journal *journal, uint32_t index,
                       uint32_t depth)
{
	const struct record_step *step = &journal->steps[index];
	const struct record_name *name = object_at(step->name);
	put_text(out, "wallprof: ");
	put_fixed(out, clock_ns(step->inclusive) / 1000, 0, 9);
	put_fixed(out, clock_ns(step->exclusive) / 1000, 0, 9);
	put_fixed(out, step->allocations, 0, 8);
	put_fixed(out, step->stalls, 0, 7);
	for (uint32_t i = 0; i <= depth; i++)
		put_text(out, "  ");
	put_printable(out, name ? object_at(name->text) : "(others)");
	if (step->calls > 1) {
		put_text(out, " x");
		put_unsigned(out, step->calls);
	}
	if (step->label) {
		put_text(out, " [");
		put_printable(out, journal->labels[step->label - 1]);
		put_text(out, "]");
	}
	line_end(out);
	for (uint32_t child = index + 1; child < journal->count; child++)
		if (journal->steps[child].parent == index)
			print_step(out, journal, child, depth + 1);
}

static void to_stderr(struct line_writer *out)
{
	system_write_stderr(out->buffer, out->used);
	out->used = 0;
}

static void print_spike(void *journal)
{
	char text[16 << 10];
	struct line_writer out = {text, sizeof text, 0, to_stderr, NULL};
	put_text(&out, "wallprof:   incl us  excl us  allocs stalls  spike over ");
	put_unsigned(&out, (clock_ns(((const struct journal *)journal)->limit) + 500) / 1000);
	put_text(&out, " us\n");
	print_step(&out, journal, 0, 0);
	to_stderr(&out);
}

/* A burst of five, then one a second. */
static bool may_print(uint64_t now)
{
	static uint64_t free_at_ns;
	const uint64_t second = 1000000000, ns = clock_ns(now - host_clock.first_ticks);
	if (free_at_ns > ns + 4 * second)
		return false;
	free_at_ns = (free_at_ns > ns ? free_at_ns : ns) + second;
	return true;
}

static void finish(struct journal *journal)
{
	if (journal->steps[0].inclusive < journal->limit || !lock_take(&spikes_lock))
		return;
	struct record_spikes *list = list_of(journal->steps[0].name);
	if (list)
		keep(list, journal);
	const bool printing = config.verbose & VERBOSE_SPIKES && may_print(clock_now());
	lock_release(&spikes_lock);
	if (printing)
		sidestack_run(print_spike, journal, false);
}

void spike_step_end(struct thread *thread, uint64_t work_ticks)
{
	const struct totals now = totals_of(thread, work_ticks);
	for (uint32_t i = thread->open_journals; i--;) {
		if (!journal_leave(thread->journals[i], &now))
			continue;
		finish(thread->journals[i]);
		if (--thread->open_journals == 0)
			spike_abandon(thread);
	}
}

void spike_abandon(struct thread *thread)
{
	thread->open_journals = 0;
	thread_detour(thread, DETOUR_SPIKE, false);
}

void spike_label(const char *text)
{
	struct thread *thread = thread_enter();
	if (!thread)
		return;
	for (uint32_t i = 0; text && i < thread->open_journals; i++)
		journal_label(thread->journals[i], text);
	thread_leave();
}

void spikes_reset(void)
{
	if (!lock_take(&spikes_lock))
		return;
	for (struct record_spikes *list = object_at(record->spikes); list;
	     list = object_at(list->next)) {
		list->seen = 0;
		for (size_t i = 0; i < SPIKES_KEPT && list->kept[i]; i++)
			((struct record_spike *)object_at(list->kept[i]))->count = 0;
	}
	lock_release(&spikes_lock);
}

void spikes_after_fork(void)
{
	lock_release(&spikes_lock);
}
