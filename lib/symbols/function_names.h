/* Turns the names that compilers write into names that people read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Returns a new string without mangling, parameters, Rust's hash or a symbol version. */
char *demangled_name(const char *name);
/* Returns the length of an ELF symbol's name, less the suffix that marks a compiler's clone. */
size_t length_without_clone_suffix(const char *symbol);
/* Returns a new string of at most `width` characters, which must be 1 or more. It leaves out
 * parameters and traits, then template arguments from the innermost on, then outer scopes, and then
 * the file of a "(file:line)". Only if that is not enough does it cut the middle of the text. */
char *shortened_name(const char *text, size_t width);

/* `list` is of globs, separated by bars. It is split on first use, into `*globs`. */
bool matches_any(const char *list, char ***globs, const char *text);
