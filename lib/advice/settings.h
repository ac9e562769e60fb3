/* The allocator settings that are worth a trial, and the causes of cost that each one answers. */
#pragma once

#include "advice/causes.h"

enum { SETTING_VARIABLES = 2 };

/* Whose allocations a setting helps. */
enum reach {
	ANY_THREAD,
	MAIN_THREAD,
	/* In other threads it helps only with blocks that fit in their heaps of 64 MiB. */
	MAIN_THREAD_OR_SMALL_BLOCKS,
	/* It gives a program without threads nothing that another row does not. */
	MANY_THREADS,
};

struct setting {
	const char *allocator, *label;
	unsigned causes; /* a bit for each enum cause */
	/* A second one is the same option in other releases. No value needs quoting in a shell. */
	struct variable {
		const char *name, *value;
	} variables[SETTING_VARIABLES];
	const char *price; /* It completes "The price is". */
	enum reach reach;
	const char *first_glibc; /* Earlier releases ignore the setting. It is null if none does. */
	uint64_t largest_block_bytes; /* If this is set, it does nothing for larger blocks. */
	bool is_default;              /* It only undoes what the environment has set. */
};

/* The best remedy for a cause comes first, and a row without an allocator ends the table. */
extern const struct setting allocator_settings[];

/* Returns the setting as a linked jemalloc takes it, in its own `variable`. That may be empty. */
struct setting setting_through(const struct setting *setting, const char *variable);
/* Tells whether a setting would change anything: this machine's glibc has it, and it is not in
 * force in `environment` already. */
bool setting_is_new(const struct setting *setting, char **environment);
/* Returns a new environment, in which the setting overrides only its own options. */
char **with_setting(char **environment, const struct setting *setting);

/* Returns the best remedy that reaches the process's threads and is new to it, or null. */
const struct setting *setting_for(const struct profile *profile, const struct log_process *process,
                                  enum cause cause);
/* Returns its variables as new "NAME=VALUE" strings, which keep the options that the process had.
 */
char **setting_assignments(const struct setting *setting, const struct log_process *process);
