/* The observer's part in measuring memory. It reads /proc, and so costs the host's code nothing.
 *
 * It notes RSS and the kernel's sums, also while the host makes no calls. Now and then it takes a
 * thorough census of a copy of the record, which a host that is killed cannot do at its end. */
#pragma once

#include "observe/record_copy.h"
#include "record/process_files.h"

#include <sys/types.h>

struct memory_observer {
	struct process_files files; /* It comes first, so that its functions can find the rest. */
	const char *proc;
	pid_t pid; /* It is as `proc` has it, or 0 if the process is not there. */
	struct record_notes *notes;
	uint64_t since; /* The history starts at this moment on the host's clock. */
	uint64_t census_at, census_ns, census_rss_bytes, usage_due;
	uint64_t most_bytes; /* This is the kernel's peak at the latest look. */
	char cgroups[PROCESS_FILE_BYTES];
	struct record_copy counted; /* The latest census was taken in this. */
};

struct memory_observer memory_observer_of(const char *proc);
void memory_observer_look(struct memory_observer *observer, const struct record *record, int fd,
                          uint64_t now);
/* Takes a census in a copy, which brings its sites up to date. */
void memory_observer_complete(struct memory_observer *observer, struct record_copy *copy);
/* Gives a process that has ended what the latest census found, in its record or a copy. */
void memory_observer_settle(struct memory_observer *observer, struct record_view *view);
void memory_observer_deinit(struct memory_observer *observer);
