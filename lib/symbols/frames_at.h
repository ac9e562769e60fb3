/* Reads the functions, files and lines at one address of a binary. */
#pragma once

#include "symbols/binary.h"

/* Returns a new array of struct symbol: the inlined calls, innermost first, and then the function
 * that holds them. Where nothing is known, it has one symbol with an empty name. */
GArray *frames_at(struct profile *profile, struct binary *binary, uint64_t address);
/* Returns the name of the function that an ELF symbol stands for. */
const char *symbol_name(struct profile *profile, const char *symbol);
