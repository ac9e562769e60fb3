/* Strings, without allocation or a locale. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Reads digits and moves past them. */
uint64_t parse_digits(const char **text);
const char *base_name(const char *path);
/* Copies what fits, and terminates it. */
void copy_text(char *to, size_t size, const char *from);
