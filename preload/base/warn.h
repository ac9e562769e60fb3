/* Messages on the host's standard error. Each is one line, written in one piece. */
#pragma once

#include <stddef.h>

/* Prints "wallprof: " and its string arguments. */
#define warn(...) warn_pieces((const char *const[]){__VA_ARGS__, NULL})
void warn_pieces(const char *const *pieces);
/* A process is told only of the first thing that goes wrong with its files. */
void warn_about_output(const char *what, const char *path, long error, const char *outcome);
