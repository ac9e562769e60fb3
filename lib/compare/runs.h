/* Sorts process images into runs. A run is all that one `wallprof run` started or, under the bare
 * preload, a process with its descendants. One window of a family is a run too, and the windows of
 * one family are a series. */
#pragma once

#include "profile/profile.h"

struct run {
	GPtrArray *processes;              /* of struct log_process, the earliest first */
	double window_ns;                  /* its length if it is a window, and else 0 */
	const struct run *previous, *next; /* in its series */
};

/* Returns an array of struct run. The processes must outlive it. */
GPtrArray *group_runs(const GPtrArray *processes);
/* Tells whether a process ended before its window did. */
bool run_has_outlasted(const struct run *window, const struct log_process *process);
/* Returns the minor and major faults of all its processes. */
struct estimate run_page_faults(const struct run *run);
/* These two cover the earlier windows of its series too. Peak RSS is that of any one process, as
 * getrusage() gives for children. The heap's is that of processes that were alive together. */
struct estimate run_peak_rss(const struct run *run);
struct weighted run_heap_peak(const struct run *run);
