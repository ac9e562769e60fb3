#include "scopes/journal.h"

#include "log/text.h"

enum { COSTLY_STEPS_KEPT = 64, COSTLY_SUMS_KEPT = 16, ROOM_WANTED = 64, DROPPED = UINT16_MAX };

enum condensing { SUM_BY_NAME, SUM_ANY_NAMES };

static bool is_open(const struct journal *journal, uint32_t index)
{
	for (uint32_t depth = 0; depth < journal->depth; depth++)
		if (journal->open[depth].index == index)
			return true;
	return false;
}

/* Searches for a duration that at most COSTLY_STEPS_KEPT of the single steps exceed. */
static uint64_t costly_threshold(const struct journal *journal)
{
	uint64_t low = 0, high = 0;
	for (uint32_t i = 0; i < journal->count; i++)
		high = GREATER(high, journal->steps[i].inclusive);
	while (high - low > high / 64 + 1) {
		const uint64_t middle = low + (high - low) / 2;
		uint32_t above = 0;
		for (uint32_t i = 0; i < journal->count; i++)
			if (journal->steps[i].calls == 1 && journal->steps[i].inclusive > middle)
				above++;
		if (above > COSTLY_STEPS_KEPT)
			low = middle;
		else
			high = middle;
	}
	return high;
}

static void add_step(struct record_step *sum, const struct record_step *step)
{
	sum->inclusive += step->inclusive;
	sum->exclusive += step->exclusive;
	sum->allocations += step->allocations;
	sum->stall_ticks += step->stall_ticks;
	sum->stalls += step->stalls;
	sum->calls += step->calls;
	sum->label = 0;
}

/* Sums cheap siblings, in place. SUM_ANY_NAMES also drops whatever is below them. */
static void condense(struct journal *journal, enum condensing how)
{
	const uint64_t threshold = costly_threshold(journal);
	uint16_t moved_to[SPIKE_STEPS] = {0};
	bool is_sum[SPIKE_STEPS] = {false};
	uint32_t kept = 1, costly_sums = 0;
	for (uint32_t i = 1; i < journal->count; i++) {
		struct record_step step = journal->steps[i];
		step.parent = moved_to[step.parent];
		moved_to[i] = DROPPED;
		if (step.parent == DROPPED || (how == SUM_ANY_NAMES && is_sum[step.parent]))
			continue;
		bool costly = step.inclusive > threshold && step.name;
		if (costly && step.calls > 1)
			costly = how == SUM_ANY_NAMES && ++costly_sums < COSTLY_SUMS_KEPT;
		const bool summed = !is_open(journal, i) && (!costly || is_sum[step.parent]);
		if (summed && how == SUM_ANY_NAMES) {
			step.name = step.label = 0;
			step.exclusive = step.inclusive;
		}
		uint32_t to = summed ? 1 : kept;
		while (to < kept && !(is_sum[to] && journal->steps[to].parent == step.parent &&
		                      journal->steps[to].name == step.name))
			to++;
		if (to < kept) {
			add_step(&journal->steps[to], &step);
		} else {
			is_sum[kept] = summed;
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
	if (journal->count == SPIKE_STEPS && !journal->unrecorded) {
		condense(journal, SUM_BY_NAME);
		if (journal->count > SPIKE_STEPS - ROOM_WANTED)
			condense(journal, SUM_ANY_NAMES);
	}
	if (journal->unrecorded || journal->depth == JOURNAL_DEPTH ||
	    journal->count == SPIKE_STEPS) {
		journal->unrecorded++;
		return;
	}
	const uint32_t parent = journal->depth ? journal->open[journal->depth - 1].index : 0;
	journal->steps[journal->count] =
	        (struct record_step){.name = name, .parent = parent, .calls = 1};
	journal->open[journal->depth++] =
	        (struct open_step){.index = journal->count++, .at_start = *now};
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
	step->exclusive += step->inclusive; /* Its children have subtracted their time already. */
	step->allocations = now->allocations - open->at_start.allocations;
	step->stalls = (uint32_t)(now->stalls - open->at_start.stalls);
	step->stall_ticks = now->stall_ticks - open->at_start.stall_ticks;
	if (journal->depth)
		journal->steps[step->parent].exclusive -= step->inclusive;
	return !journal->depth;
}

/* When no label is free, the cheapest finished step gives up its own. Returns 0 if none can. */
static uint32_t take_label(struct journal *journal)
{
	bool in_use[RECORD_SPIKE_LABELS + 1] = {false};
	struct record_step *cheapest = NULL;
	for (uint32_t i = 0; i < journal->count; i++) {
		struct record_step *step = &journal->steps[i];
		in_use[step->label] = true;
		if (step->label && !is_open(journal, i) &&
		    (!cheapest || step->inclusive < cheapest->inclusive))
			cheapest = step;
	}
	for (uint32_t label = 1; label <= RECORD_SPIKE_LABELS; label++)
		if (!in_use[label])
			return label;
	if (!cheapest)
		return 0;
	const uint32_t label = cheapest->label;
	cheapest->label = 0;
	return label;
}

void journal_label(struct journal *journal, const char *text)
{
	struct record_step *step = &journal->steps[journal->open[journal->depth - 1].index];
	if (journal->unrecorded)
		return;
	if (!step->label)
		step->label = take_label(journal);
	if (step->label)
		copy_text(journal->labels[step->label - 1], RECORD_LABEL_BYTES, text);
}
