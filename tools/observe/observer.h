/* The observer is a process of wallprof that watches profiled processes from outside. It maps each
 * one's record, and adds its notes: a timeline, and RSS over time. */
#pragma once

#include "observe/observed.h"

enum { SETUP_TIMEOUT_NS = 1000000000 };

struct observer;

/* Observes the records of one run that appear in `directory` from now on. */
struct observer *observer_new(const char *directory, uint64_t run);
/* Looks at the processes until `stop_fd` is ready. This is the companion of a launch. */
void observer_run(int stop_fd, void *observer);
void observer_free(struct observer *observer);

/* `wallprof attach` has a loop of its own, and shares this. */

/* Returns the pace for an array of struct observed, after a round of looks that began at `now`. */
struct timespec observer_gap(const GPtrArray *processes, uint64_t now);
