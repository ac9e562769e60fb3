/* Prints a profile's summary as text: a headline, tables and warnings. It knows nothing of symbols
 * or call sites. */
#pragma once

#include "cli/table.h"
#include "formats/view.h"

void print_headline(const struct profile *profile, FILE *out);
void print_tables(const struct view *view, const struct profile *profile, FILE *out);
void print_warnings(const struct profile *profile, FILE *out);
/* Returns a new string such as "sqlite3, pid 42" or "make and 12 more processes". */
char *profile_title(const struct profile *profile);
/* Adds a cell with the node's name, indented by its depth, and with its kind if that is given. */
void table_add_node(Table *table, const struct node *node, const char *kind);
