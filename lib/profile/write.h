/* Writes a profile back out as one log. */
#pragma once

#include "log/writer.h"
#include "profile/profile.h"

/* Reading the result gives the same profile, but that rows no longer belong to one process. */
void profile_write(const struct profile *profile, struct line_writer *out);

/* A writer that appends to `string` through `buffer`. Call its make_room() at the end. */
struct line_writer string_writer(GString *string, char *buffer, size_t size);
