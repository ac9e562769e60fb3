/* The files of windows. A name has the program, the process's id and the window's end in UTC, so
 * that a process's windows sort in order: wallprof.PROGRAM.PID.window-20260131T235959.123Z.log. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Writes the file whole or not at all, and returns its path. Dies if that fails. */
char *window_file_write(const char *directory, const char *program, pid_t pid, const GString *log);
/* Removes all but the latest windows of this process, and of the program's ended processes. */
void window_files_prune(const char *directory, const char *program, pid_t pid, guint keep);
