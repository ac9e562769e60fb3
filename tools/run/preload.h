/* Prepares a program to run under the preload: its environment, and a directory for its logs. */
#pragma once

/* Returns the path of libwallprof.so, or dies. */
char *find_library(void);
/* `allocator_path` may be null or empty. Free the result with g_strfreev(). */
char **preload_environment(const char *directory, const char *allocator_path);
/* Makes a fresh directory in the user's private one. */
char *make_run_directory(void);
void warn_if_not_preloadable(const char *program);
