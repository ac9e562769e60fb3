/* Gives each of many runs the same standard input as wallprof's own.
 *
 * A file is rewound. A pipe stays a pipe: a process feeds it with what earlier runs took, which is
 * kept in a temporary file, and then with more of ours. So an input that never ends holds up only
 * a program that waits for its end. A terminal is not read. */
#pragma once

#include "launch/child.h"

struct replay {
	int fd; /* This is the run's standard input. */
	struct sidecar feeder;
};

struct replay replay_start(void);
/* Dies if the run did not get its input. */
void replay_finish(struct replay replay);
