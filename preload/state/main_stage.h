/* The main thread's outermost open stage, under which threads with no stage of their own work.
 *
 * A thread that is up to date with it is a follower. A change tells each follower once and empties
 * the list, so idle threads add nothing to the cost of a stage. */
#pragma once

#include "state/thread.h"

/* Returns null while the main thread is in no stage. */
const struct path *main_stage(void);
void main_stage_set(const struct path *stage);
/* Asks to be told of the next change, by SLOW_STAGE_CHANGED. */
void main_stage_follow(struct thread *thread);
void main_stage_after_fork(void);
