/* Writes a profile back out as one merged log. Reading that gives the same profile, except that its
 * rows no longer belong to any one process. */
#pragma once

#include "profile/profile.h"

/* The profile is as it was read, and need not be estimated. */
GString *profile_write(const struct profile *profile);
/* Writes the wall.symbol lines of a module, whose number in the log is `id`. */
void write_symbols(struct log_writer *out, uint64_t id, const struct module *module);

/* Returns a writer that fills a string directly. string_writer_end() returns the string. */
struct writer string_writer(void);
GString *string_writer_end(struct writer *writer);
