/* What follows from when processes lived, and from which started which. */
#pragma once

#include "profile/profile.h"

/* Returns the length of the union of the processes' lives, summed over hosts. */
uint64_t lives_elapsed_ns(const struct profile *profile);
/* Returns the largest sum of the heap peaks of processes that were alive at one moment. */
struct weighted lives_heap_peak(const struct profile *profile);
/* Returns the share of all processes' resident sites that were held at one moment. */
double lives_resident_share(const struct profile *profile);
/* Returns the most memory that the processes had at once, with shared pages counted once. */
uint64_t lives_total_peak(const struct profile *profile);
/* Returns the CPU time of descendants that were waited for, and that left no log. */
double lives_unlogged_cpu_ns(const struct profile *profile);
/* Returns an image with no parent among the logs, which ran a program that left no log, or null. */
const struct log_process *lives_lost_exec(const struct profile *profile);
/* Returns a new string that stands for `pid` on the host of `process`. */
char *process_id(const struct log_process *process, uint64_t pid);
