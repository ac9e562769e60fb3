/* Gives a logged warning its problem, also where the log is from before warnings had codes. */
#pragma once

#include "log/lines.h"

enum problem warning_problem(const struct log_warning *line);
