/* String helpers for code inside the host, which may neither allocate nor depend on a locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads decimal digits and moves past them. A number that is too large reads as UINT64_MAX. */
uint64_t parse_digits(const char **text);
const char *base_name(const char *path);
/* Takes off what /proc adds to the path of a deleted file. Returns whether it was there. */
bool remove_deleted_mark(char *path);
/* Copies what fits, and terminates it. */
void copy_text(char *to, size_t size, const char *from);

/* The hash is FNV-1a. Chain calls to hash several pieces. */
#define HASH_SEED UINT64_C(0xcbf29ce484222325)
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
