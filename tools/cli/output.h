/* Writes a command's output file, and dies if that fails. A regular file appears whole or not at
 * all: it is written under another name, which close_output() moves into place. */
#pragma once

#include <stdio.h>

/* Dies if `output`, which may be null, is one of the inputs. */
void refuse_to_overwrite(const char *output, char **inputs);
/* Returns standard output if `path` is null or "-". One output may be open at a time. */
FILE *open_output(const char *path);
void close_output(FILE *out, const char *path);
void write_gzip(FILE *out, const void *bytes, size_t size);
