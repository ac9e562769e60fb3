/* Knows the names that rotation gives a log: app.log.1, app.log.2.gz, app.log-20260101 and the
 * kubelet's 0.log.20260101-120000. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct rotation {
	size_t stem_length; /* The stem ends in ".log". This is 0 if the name is not a log's. */
	uint64_t age;       /* It is 0 for the current file, and N + 1 for the number N. */
	const char *date;   /* It is the rest of the path, or null. */
};

struct rotation rotation_of(const char *path);
/* These take two files of one stem. The older sorts first. */
int rotation_compare(const struct rotation *a, const struct rotation *b);
/* Tells whether `newer` may have been written straight after `older`. */
bool rotation_follows(const struct rotation *older, const struct rotation *newer);
