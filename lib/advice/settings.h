/* The allocator settings that are worth a trial, and the causes of cost that each one answers. */
#pragma once

#include "advice/causes.h"

enum { SETTING_VARIABLES = 2 };

struct setting {
	const char *allocator, *label;
	unsigned causes; /* a bit for each enum cause */
	/* A second one is the same option in other releases. No value needs quoting in a shell. */
	struct variable {
		const char *name, *value;
	} variables[SETTING_VARIABLES];
};

/* The best remedy for a cause comes first, and a row without an allocator ends the table. */
extern const struct setting allocator_settings[];

/* Returns the best remedy as a new "NAME=VALUE" for a shell, or null if there is none. Two
 * assignments have a space between them. */
char *setting_for(const char *allocator, enum cause cause);
