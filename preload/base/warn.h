/* Messages on the host's standard error. */
#pragma once

#include <stddef.h>

/* Prints "wallprof: " and the pieces as one line. */
#define warn(...) warn_pieces((const char *const[]){__VA_ARGS__, NULL})
void warn_pieces(const char *const *pieces);
/* Whatever goes wrong with its files, a process is told once. */
void warn_about_output(const char *what, const char *path, long error, const char *outcome);
