/* Writes the record out as this image's log, to a file or to standard error.
 *
 * A file is written under a temporary name and then renamed, so it appears whole. It never replaces
 * another image's log. It does replace this image's earlier snapshot, so nothing counts twice. */
#pragma once

#include "record/record.h"

/* RECORD_RUNNING writes a snapshot. Any other state ends the record. */
void log_file_write(enum record_state state);
/* Takes back the log of an exec that failed. */
void log_file_retract(void);
void log_file_after_fork(void);
