/* Sorts process images into runs. A run is all that one `wallprof run` started or, under the bare
 * preload, a process with its descendants. */
#pragma once

#include "profile/profile.h"

struct run {
	GPtrArray *processes; /* of struct log_process, the earliest first */
};

/* Returns an array of struct run. The processes must outlive it. */
GPtrArray *group_runs(const GPtrArray *processes);
/* Returns the largest peak of any one process, as getrusage() gives for a process's children. */
struct estimate run_peak_rss(const struct run *run);
/* Returns the minor and major faults of all its processes. */
struct estimate run_page_faults(const struct run *run);
/* Returns the largest sum of the heap peaks of processes that were alive at one moment. */
struct weighted run_heap_peak(const struct run *run);
