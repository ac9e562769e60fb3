/* WALLPROF_EVENTS: which categories of hooks are recorded. */
#pragma once

#include <stdbool.h>

#define CATEGORY_GENERAL "general"

/* Also learns that the category exists. */
bool category_enabled(const char *category);
/* Warns of unknown categories. Only at the end is it known which the program has. */
void categories_check(void);
