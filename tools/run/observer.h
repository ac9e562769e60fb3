/* The observer is a thread of wallprof that samples every profiled thread in proportion to time.
 * It maps each process's record, and adds to it how often a thread was found in the allocator, and
 * a timeline. The host needs no signal, thread or privilege for it. */
#pragma once

struct observer;

/* Observes the records that appear in `directory` from now on. */
struct observer *observer_start(const char *directory);
void observer_stop(struct observer *observer);
