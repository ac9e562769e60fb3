/* Adds the lines of a log to the rows of a profile. */
#pragma once

#include "reader/sink.h"

/* Returns null, or what is wrong with the line. */
const char *sink_add(struct sink *sink, const struct log_line *line);
