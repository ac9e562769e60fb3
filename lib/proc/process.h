/* The files of a process in /proc, and their formats. The tool knows neither outside this folder.
 *
 * A thread's id will do for a `pid`. Its `status` and `syscall` are then its own, and its `stat`
 * still sums the whole process. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A `proc` is this, or the path of a container's /proc, which has other ids. */
#define OUR_PROC "/proc"
/* These hold even where /proc is that of an outer PID namespace, which getpid() does not match. */
#define OUR_PROGRAM OUR_PROC "/self/exe"
#define OUR_STAT OUR_PROC "/self/stat"

/* These have their numbers in proc_pid_stat(5). */
enum stat_field {
	STAT_PARENT = 4,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_USER_TICKS = 14,
	STAT_SYSTEM_TICKS = 15,
	STAT_CHILDREN_USER_TICKS = 16,
	STAT_CHILDREN_SYSTEM_TICKS = 17,
	STAT_ARGUMENTS_FROM = 48,
	STAT_ARGUMENTS_TO = 49,
};

/* Returns a thread that has not exited, or 0. A first thread that has exited has empty files. */
pid_t live_thread_of(const char *proc, pid_t pid);
/* These go through live_thread_of(). They return -1 and an empty text on failure. */
int open_process_file(const char *proc, pid_t pid, const char *name, int flags);
char *read_process_file(const char *proc, pid_t pid, const char *name);
/* Returns the path of a file of exactly this thread, in OUR_PROC. */
char *thread_path(pid_t tid, const char *name);
/* Returns the text of that file, or an empty one. */
char *read_thread_file(pid_t tid, const char *name);

/* Returns a field of the text of `stat`, or 0. */
uint64_t stat_number(const char *stat, enum stat_field field);
/* Returns what follows "Key:" in a text such as `status` or `smaps_rollup`, or an empty text. */
const char *status_value(const char *status, const char *key);
/* Returns that as a number, which is in bytes if the line is in kB. */
uint64_t status_number(const char *status, const char *key);
/* Returns an entry of the auxiliary vector, or 0. */
uint64_t auxiliary_value(pid_t pid, uint64_t type);

/* Returns an O_PATH descriptor of the /proc under this root directory, or -1 if it has none but
 * ours. */
int open_other_proc(int root);
/* Tells whether the /proc under this root directory has the process. */
bool is_listed_under(int root, pid_t pid);
/* A zombie does not count as running. */
bool process_is_running(pid_t pid);
/* Returns an array of pid_t, without a first thread that has exited. */
GArray *list_threads(pid_t pid);
/* Returns an array of pid_t that holds only this one. */
GArray *pids_of(pid_t pid);
/* Appends the descendants that `pids` lacks, each after its parent, apart from this process. */
void add_descendants(GArray *pids);
