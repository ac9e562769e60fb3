/* Decides from WALLPROF_EVENTS which categories of hooks are recorded. It also lists the categories
 * that the program has, in order to report those that the variable names in vain. */
#pragma once

#include <stdbool.h>

#define CATEGORY_GENERAL "general"

bool category_enabled(const char *category);
/* Only at the end is it known which categories the program has. The caller is busy. */
void categories_warn_of_unknown(void);
