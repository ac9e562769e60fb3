/* Prepares a program to run under the preload. */
#pragma once

/* Returns the path of libwallprof.so, or dies. */
char *find_library(void);
/* Returns the build that libwallprof.so was of at the first call. */
const char *library_build(void);
/* `allocator_path` may be null or empty. Free the result with g_strfreev(). */
char **preload_environment(const char *directory, const char *allocator_path);
void warn_if_not_preloadable(const char *program);
