/* The life of a profiled process: start, fork and end. */
#pragma once

#include "record/record.h"

/* Starts wallprof if nothing has yet: the first call may come before any constructor.
 * The next allocator is known afterwards. Returns whether the process is being profiled. */
bool process_start(void);
bool process_is_off(void);
/* False in a child of vfork or of a raw clone, which must leave the record alone. */
bool process_owns_record(void);
void process_end(enum record_state state);
void process_after_fork(void);
void process_dump(void);
