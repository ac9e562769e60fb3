/* One process under the observer. A look adds to its notes a point of the timeline, if that is due,
 * and what /proc says of its memory. */
#pragma once

#include "observe/memory_observer.h"

struct observed {
	int fd;
	struct record *record;      /* It is null until the host has set it up. */
	struct record_notes *notes; /* Under `run` they are in the record. */
	uint64_t since;
	struct log_timeline counted; /* It has the totals at the last point. */
	uint64_t point_ns, origin_ns;
	struct memory_observer memory;
	pid_t injected_pid; /* An injected host may have no thread in its record yet. */
	bool shares_proc;
};

/* Takes an open record's descriptor. `proc` is where the /proc that the host sees is. */
struct observed observed_of(int fd, const char *proc, uint64_t now);
void observed_deinit(struct observed *process);
/* Maps the record, if it is complete. */
bool observed_map(struct observed *process);
void observed_use_proc(struct observed *process, const char *proc);
/* Returns false once the process has ended. */
bool observed_look(struct observed *process, uint64_t now);
/* Begins a new timeline and history. */
void observed_restart(struct observed *process, struct moment at);
struct record_view observed_view(const struct observed *process);
