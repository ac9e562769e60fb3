/* One process image that `wallprof attach` holds: its lease, its observer and its current window.
 *
 * The lease is a moment in the record, until which no other command may attach. It is a second
 * ahead at most, so one can soon after this command is killed. */
#pragma once

#include "attach/window.h"
#include "observe/observed.h"

#include <sys/types.h>

#define WATCHED_BY_ANOTHER "another 'wallprof attach' is watching it"

struct attached {
	struct observed
	        observed; /* It comes first, so that the observer can pace an array of these. */
	pid_t pid;        /* It is as this command sees it, or 0 while that is not known. */
	dev_t device;
	ino_t inode;
	uint64_t lease;
	uint64_t children_cpu_ns; /* The family sets this before the window ends. */
	struct record_copy first;
	struct record_notes notes;
};

/* Waits until the lease in the record at this offset of a file is renewed or has run out, and says
 * which. `last` gets the lease as it was last seen. */
bool lease_is_renewed(int fd, uint64_t offset, uint64_t *last);
/* Takes the descriptor of a complete record. Returns null and says why if it cannot be held. An
 * image that started after `window_start_ns`, counted from 1970, is measured from its start. */
struct attached *attached_new(int fd, pid_t pid, const char *proc, uint64_t window_start_ns,
                              GError **error);
/* Returns false if another command has taken the process over. */
bool attached_renew(struct attached *process);
/* Appends the log of the window that ends now, and begins the next. */
void attached_end_window(struct attached *process, uint64_t run, bool is_alive, GString *log);
/* Ends the lease. */
void attached_free(void *process);
