/* Spare stacks, since a host may call malloc or _exit with little of its own left. */
#pragma once

#include <stdbool.h>

/* Runs function(argument) on one. `briefly` allows signals where they can do no harm.
 * Returns false, having done nothing, if that is not possible. */
bool sidestack_run(void (*function)(void *), void *argument, bool briefly);
void sidestack_after_fork(void);
