/* Writes the record out as this image's log. */
#pragma once

#include "record/record.h"

/* RECORD_RUNNING writes a snapshot. Each log replaces the image's last, so none counts twice. */
void logfile_write(enum record_state state);
/* Takes back the log of an exec that failed. */
void logfile_retract(void);
void logfile_after_fork(void);
