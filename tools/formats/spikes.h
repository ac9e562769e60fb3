/* Shows a slow run of a scope as a title and a tree of its steps, and a slow call with its stack.
 */
#pragma once

#include "cli/table.h"

/* Returns a new string, in which the name and the duration stand between the two styles. */
char *spike_title(const struct spike *spike, const char *emphasis, const char *plain);
/* Returns a new sentence of when the spike began, and what the allocator did in it. It is empty for
 * an old log. */
char *spike_details(const struct spike *spike);
struct estimate spike_allocator_time(const struct spike *spike);
Table *spike_table(const struct profile *profile, const struct spike *spike);
void print_stall(struct profile *profile, const struct stall *stall, FILE *out);
