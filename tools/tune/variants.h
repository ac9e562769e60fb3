/* Chooses the allocator settings that a run's evidence points to, and makes variants of them. */
#pragma once

#include "advice/causes.h"
#include "tune/race.h"

#include <sys/resource.h>

struct evidence {
	unsigned causes; /* a bit for each enum cause */
	bool has_threads;
	const char *variable; /* A linked allocator takes its settings here. It may be null. */
};

double timeval_ns(struct timeval time);
/* Returns a bit for each enum cause that a setting may answer. `usage` is the kernel's account of
 * the same run, which also covers what the profile did not see. */
unsigned causes_to_tune(const struct profile *profile, const struct rusage *usage, enum cost aim);

/* Returns the part of an environment that chooses or configures an allocator. */
char **allocator_variables(char **environment);
/* Returns new variables, in which the library comes before any that are preloaded already. */
char **with_library(char **variables, const char *path);
/* Adds a variant of `plain` for each setting of `allocator` that answers a cause, and is
 * not in force in `plain`. */
void add_settings(GPtrArray *variants, const struct variant *plain, const char *allocator,
                  struct evidence evidence);
