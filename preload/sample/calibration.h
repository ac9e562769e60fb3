/* Measures what wallprof adds to an allocator call, so that the summary can take it out. Each cost
 * is the median of a few rounds, and is kept in the record's calibration. */
#pragma once

#include "record/record.h"

enum { CALIBRATION_ROUNDS = 5 };

/* Fills in a new record. A child of fork passes what its parent had measured. */
void calibration_begin(struct record_calibration inherited);
/* Seeds a thread's running mean of the empty probe. */
void calibration_begin_thread(struct record_thread *shared);
/* Keeps up to date what a record needs if its process is killed. It acts every 20 ms at most. */
void calibration_refresh(uint64_t now);
/* The machine's speed drifts, so the end of the run counts for half. */
void calibration_end(void);

/* Brings the tick rate and the kernel's sums in the record up to date. */
void calibration_update_clocks(void);

/* Sorts the rounds. */
double calibration_median(double rounds[CALIBRATION_ROUNDS]);
/* Combines two measurements of one cost. */
double calibration_blend(double first, double last);
