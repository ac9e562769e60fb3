/* Writes commands for a user to paste. Whatever a word holds, any POSIX shell takes it as that
 * text. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Quotes only where it must. A command's first word is quoted if it looks like an assignment. */
char *shell_word(const char *text, bool may_hold_equals);
/* Does the same for a file's name, which must not look like an option. */
char *shell_path(const char *path);
/* Appends a quoted word, and continues the line first if it would pass `width`. */
void shell_append(GString *command, const char *word, int width);
