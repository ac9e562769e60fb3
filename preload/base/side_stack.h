/* A pool of spare stacks, since a host may call malloc or _exit with little of its own left. */
#pragma once

#include <stdbool.h>

/* A brief job in a single-threaded host is spared the two system calls that block signals. */
enum job_length { JOB_BRIEF, JOB_LONG };

/* Runs job(argument) on a spare stack. Returns false, having done nothing, if it cannot. */
bool side_stack_run(void (*job)(void *), void *argument, enum job_length length);
/* Maps the first stack. */
void side_stack_prepare(void);
void side_stacks_after_fork(void);
