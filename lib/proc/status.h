/* What /proc says of a process and its threads, as far as it decides whether wallprof may go in. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns an array of pid_t, without a first thread that has exited. */
GArray *list_threads(pid_t pid);
/* Returns the text of a file in the thread's directory, or an empty one. */
char *read_thread_file(pid_t tid, const char *name);
/* Returns the number in a line of a status file, or 0. */
uint64_t status_number(const char *status, const char *key);
bool check_sandbox(pid_t tid, GError **error);
/* Fails if a thread is traced, stopped or sandboxed. */
bool check_threads(const GArray *threads, GError **error);
/* Says what would permit ptrace, after that has failed with this errno. Returns false. */
bool explain_denial(pid_t tid, int number, GError **error);
