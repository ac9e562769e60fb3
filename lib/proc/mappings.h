/* The files that a running process has mapped, and how to reach them from here. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
	uint64_t from, to, offset, inode;
	char *path;
	bool is_executable;
	bool is_deleted; /* The path now leads to another file, or to none. */
};

/* Returns the path of the thread's program without the mark of a deleted file, or null. */
char *program_of(pid_t tid);
/* Returns an array of struct mapping, or null if that is not permitted. */
GArray *read_mappings(pid_t tid);
/* Returns an O_PATH descriptor of the thread's root directory, or -1. */
int open_root_of(pid_t tid);
/* Returns an O_PATH descriptor of the root from which the mapping's path counts, or -1. */
int open_root_of_mapping(pid_t tid, const struct mapping *mapping);
/* Opens the mapped file if it is a regular one. Only root can open a deleted one, unless it is the
 * program. Returns -1 and sets errno on failure. */
int open_mapped_file(pid_t tid, const struct mapping *mapping, int flags);
