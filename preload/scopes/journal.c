#include "scopes/journal.h"

#include "base/system.h"

#include <string.h>

enum { COSTLY_KEPT = 64, ROOM_WANTED = 64, DROPPED = UINT16_MAX };

void journal_clear(struct journal *journal)
{
	journal->count = journal->depth = journal->unrecorded = 0;
}

static bool is_open(const struct journal *journal, uint32_t index)
{
	for (uint32_t depth = 0; depth < journal->depth; depth++)
		if (journal->open[depth].index == index)
			return true;
	return false;
}

/* A duration that at most COSTLY_KEPT of the single steps exceed. */
static uint64_t costly_threshold(const struct journal *journal)
{
	uint64_t low = 0, high = 0;
	for (uint32_t i = 0; i < journal->count; i++)
		high |= journal->steps[i].inclusive;
	while (high - low > high / 64 + 1) {
		const uint64_t middle = low + (high - low) / 2;
		uint32_t above = 0;
		for (uint32_t i = 0; i < journal->count; i++)
			above += journal->steps[i].calls == 1 &&
			         journal->steps[i].inclusive > middle;
		*(above > COSTLY_KEPT ? &low : &high) = middle;
	}
	return high;
}

static void absorb(struct record_step *sum, const struct record_step *step)
{
	sum->inclusive += step->inclusive;
	sum->exclusive += step->exclusive;
	sum->allocations += step->allocations;
	sum->stall_ticks += step->stall_ticks;
	sum->stalls += step->stalls;
	sum->calls += step->calls;
	sum->label = 0;
}

/* Sums cheap siblings of one name or, with `any_name`, all of them, dropping what is below. */
static void condense(struct journal *journal, bool any_name)
{
	const uint64_t threshold = costly_threshold(journal);
	uint16_t moved_to[RECORD_SPIKE_STEPS] = {0};
	bool is_sum[RECORD_SPIKE_STEPS] = {false};
	uint32_t kept = 1, costly_sums = 0;
	for (uint32_t i = 1; i < journal->count; i++) {
		struct record_step step = journal->steps[i];
		step.parent = moved_to[step.parent];
		moved_to[i] = DROPPED;
		if (step.parent == DROPPED || (any_name && is_sum[step.parent]))
			continue;
		const bool costly = step.inclusive > threshold && step.name &&
		                    (step.calls == 1 || (any_name && ++costly_sums < 16));
		const bool cheap = !is_open(journal, i) && (!costly || is_sum[step.parent]);
		if (cheap && any_name) {
			step.name = step.label = 0;
			step.exclusive = step.inclusive;
		}
		uint32_t to = cheap ? 1 : kept;
		while (to < kept && !(is_sum[to] && journal->steps[to].parent == step.parent &&
		                      journal->steps[to].name == step.name))
			to++;
		if (to < kept) {
			absorb(&journal->steps[to], &step);
		} else {
			is_sum[kept] = cheap;
			journal->steps[kept++] = step;
		}
		moved_to[i] = (uint16_t)to;
	}
	for (uint32_t depth = 0; depth < journal->depth; depth++)
		journal->open[depth].index = moved_to[journal->open[depth].index];
	journal->count = kept;
}

void journal_enter(struct journal *journal, record_offset name, const struct totals *now)
{
	if (journal->count == RECORD_SPIKE_STEPS && !journal->unrecorded) {
		condense(journal, false);
		if (journal->count > RECORD_SPIKE_STEPS - ROOM_WANTED)
			condense(journal, true);
	}
	if (journal->unrecorded || journal->depth == JOURNAL_DEPTH ||
	    journal->count == RECORD_SPIKE_STEPS) {
		journal->unrecorded++;
		return;
	}
	const uint32_t parent = journal->depth ? journal->open[journal->depth - 1].index : 0;
	journal->steps[journal->count] =
	        (struct record_step){.name = name, .parent = parent, .calls = 1};
	journal->open[journal->depth++] = (struct open_step){journal->count++, *now};
}

bool journal_leave(struct journal *journal, const struct totals *now)
{
	if (journal->unrecorded) {
		journal->unrecorded--;
		return false;
	}
	const struct open_step *open = &journal->open[--journal->depth];
	struct record_step *step = &journal->steps[open->index];
	step->inclusive = now->ticks - open->at_start.ticks;
	step->exclusive += step->inclusive; /* its children have taken theirs off already */
	step->allocations = now->allocations - open->at_start.allocations;
	step->stalls = (uint32_t)(now->stalls - open->at_start.stalls);
	step->stall_ticks = now->stall_ticks - open->at_start.stall_ticks;
	if (journal->depth)
		journal->steps[step->parent].exclusive -= step->inclusive;
	return !journal->depth;
}

void journal_label(struct journal *journal, const char *text)
{
	struct record_step *labelled = &journal->steps[journal->open[journal->depth - 1].index],
	                   *cheapest = NULL;
	uint32_t taken = 0;
	if (journal->unrecorded)
		return;
	for (uint32_t i = 0; i < journal->count && !labelled->label; i++) {
		struct record_step *step = &journal->steps[i];
		taken |= 1U << step->label;
		if (step->label && !is_open(journal, i) &&
		    (!cheapest || step->inclusive < cheapest->inclusive))
			cheapest = step;
	}
	if (!labelled->label)
		labelled->label = (uint32_t)__builtin_ctz(~(taken | 1));
	if (labelled->label > RECORD_SPIKE_LABELS) {
		labelled->label = cheapest ? cheapest->label : 0;
		if (cheapest)
			cheapest->label = 0;
	}
	if (labelled->label)
		copy_text(journal->labels[labelled->label - 1], RECORD_LABEL_BYTES, text);
}
