/* What /proc says of a process and its threads, as far as it decides whether wallprof may go in. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

bool check_sandbox(pid_t tid, GError **error);
/* Fails if a thread is traced, stopped or sandboxed. */
bool check_threads(const GArray *threads, GError **error);
/* Says what would permit ptrace, after that has failed with this errno. Returns false. */
bool explain_denial(pid_t tid, int number, GError **error);
