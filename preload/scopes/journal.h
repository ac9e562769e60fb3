/* A journal is the tree of scopes within one run of a spike, kept in bounded space. Each entry into
 * a scope is a step. When the journal fills, cheap steps are summed and costly ones stay apart. */
#pragma once

#include "state/thread.h"

enum { JOURNAL_DEPTH = 32 };

/* A step's figures are the change in these running totals of its thread. */
struct totals {
	uint64_t ticks, allocations, stalls, stall_ticks;
};

struct journal {
	uint64_t start, limit;
	/* The thread had these totals at the start. */
	uint64_t frees, faults;
	struct call_times call_times;

	uint32_t count, depth;
	uint32_t unrecorded; /* This many open scopes found no room. */
	struct open_step {
		uint32_t index;
		struct totals at_start;
	} open[JOURNAL_DEPTH];
	char labels[RECORD_SPIKE_LABELS][RECORD_LABEL_BYTES];
	struct record_step steps[SPIKE_STEPS];
};

void journal_enter(struct journal *journal, record_offset name, const struct totals *now);
/* Returns true when that closed the first step, and the journal is finished. */
bool journal_leave(struct journal *journal, const struct totals *now);
/* Labels the innermost open step. */
void journal_label(struct journal *journal, const char *text);
