/* Measures what wallprof's own probes cost, so that the summary can take it out. */
#pragma once

#include "state/thread.h"

/* Fills in a new record's calibration. */
void calibrate_record(void);
/* Seeds a thread's running mean of the empty probe. */
void calibrate_probe(struct thread *thread);
/* Times the scope and leaf hooks, once: a program without hooks never pays for it. */
void calibrate_hooks(void);
/* The machine's speed drifts, so the end of the run counts for half. */
void calibrate_again(void);
/* Often, since the observer's figure for a cheap call depends on it, also in a live record. */
void calibrate_flag_again(void);
