/* The tree of one run of a scope, in bounded space. When it fills, cheap steps are summed by name
 * and costly ones stay as they are. */
#pragma once

#include "record/record.h"

enum { JOURNAL_DEPTH = 32 };

/* Running totals of the thread, from which a step takes its share. */
struct totals {
	uint64_t ticks, allocations, stalls, stall_ticks;
};

struct journal {
	uint64_t start, limit;
	uint32_t count, depth;
	uint32_t unrecorded; /* open scopes deeper than JOURNAL_DEPTH */
	struct open_step {
		uint32_t index;
		struct totals at_start;
	} open[JOURNAL_DEPTH];
	char labels[RECORD_SPIKE_LABELS][RECORD_LABEL_BYTES];
	struct record_step steps[RECORD_SPIKE_STEPS];
};

void journal_clear(struct journal *journal);
void journal_enter(struct journal *journal, record_offset name, const struct totals *now);
/* Returns true when that closed the first step, and the journal is finished. */
bool journal_leave(struct journal *journal, const struct totals *now);
void journal_label(struct journal *journal, const char *text);
