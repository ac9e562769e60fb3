/* One process under the observer. A look adds to its notes where each thread was found, and now and
 * then a point of the timeline and what /proc says of its memory. */
#pragma once

#include "run/flag_switch.h"
#include "run/memory_observer.h"

struct observed {
	int fd;
	struct record *record; /* It is null until the host has set it up. */
	/* The findings go here, at the offsets of the objects that they are about. Under `run` it
	 * is the record itself. */
	struct record *notes;
	struct log_timeline *points;
	uint64_t since, looked_at, checked_at;
	GArray *schedules;         /* It is indexed by thread. */
	struct log_timeline point; /* This one is in progress. */
	uint64_t point_ns, allocations, bytes;
	struct memory_observer memory;
	struct flag_switch flag_switch;
	bool shares_proc;
	bool is_crowded; /* Its threads wait for CPUs, and each look may take one from them. */
};

/* Takes an open record's descriptor. */
struct observed *observed_new(int fd, uint64_t now);
void observed_free(void *observed);
/* Maps the record, if it is complete. */
bool observed_map(struct observed *process);
/* Returns false once the process has ended. `check_alive` makes it ask now. */
bool observed_look(struct observed *process, uint64_t now, bool check_alive);
struct record_view observed_view(const struct observed *process);

/* Gives the copy in the notes of an object in the record. */
#define NOTES_ON(process, object)                                                                  \
	((__typeof__(object))((char *)(process)->notes +                                           \
	                      ((const char *)(object) - (const char *)(process)->record)))
