/* The summary as text. */
#pragma once

#include "formats/view.h"

#include <stdio.h>

void print_headline(const struct profile *profile, FILE *out);
void print_tables(const struct view *view, const struct profile *profile, FILE *out);
void print_warnings(const struct profile *profile, FILE *out);
/* "sqlite3", or "make and 12 more processes". */
char *profile_title(const struct profile *profile);
