/* Text for a terminal: messages, progress and colour. Names come from logs, which anyone may have
 * written, so they go through printable() before they are shown. Output for other programs may
 * reach a terminal too: it goes through put_percent_encoded() or write_json(). */
#pragma once

#include "profile/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_GATE_FAILED = 1, EXIT_BAD_USAGE = 2 };

#define BOLD "\033[1m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"

/* Returns the escape sequence if `out` is a terminal that wants colour, or else an empty string. */
const char *style(FILE *out, const char *sequence);
/* Returns a copy that is valid UTF-8, with nothing that a terminal would obey. */
char *printable(const char *text);
/* Writes each byte that printable() would replace as %XX, which loses nothing. Newlines stay. */
void put_percent_encoded(const char *text, FILE *out);
/* These count the columns that printable text takes, and cut it to fit with an ellipsis. */
int text_width(const char *text);
char *clipped(const char *text, int width);
/* Makes the text printable, and breaks it into lines that each end in a newline. Lines after the
 * first are indented. What does not fit in `most_lines` is cut. */
char *wrapped(const char *text, int width, int indent, int most_lines);
/* Returns the columns of the terminal, or INT_MAX if `out` is not one. */
int terminal_width(FILE *out);
char *warning_text(const struct warning *warning);

/* Prints "wallprof: ..." on stderr. die() then exits as for bad usage or input. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
#define die(...) (say(__VA_ARGS__), fflush(NULL), quick_exit(EXIT_BAD_USAGE))
void say_warnings(const struct profile *profile, bool only_input);
/* Draws a bar on stderr, if that is a terminal and the work lasts. It clears itself when done. */
void show_progress(const char *what, size_t done, size_t count);
