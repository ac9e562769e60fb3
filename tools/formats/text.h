/* Prints a profile's summary as text: a headline, tables and warnings. It knows nothing of symbols
 * or call sites. */
#pragma once

#include "cli/table.h"
#include "formats/headline.h"
#include "formats/view.h"

void print_headline(const struct profile *profile, FILE *out);
void print_tables(const struct view *view, const struct profile *profile, FILE *out);
/* These make the tables that print_tables() prints, for the report page to show the same. `nodes`
 * and `names` are a view's. The tree has a row for each node, and then may have one for wallprof.
 */
Table *memory_table(const struct profile *profile);
Table *processes_table(const struct profile *profile, guint top);
Table *tree_table(const GPtrArray *nodes, const struct profile *profile);
Table *names_table(const GPtrArray *names, const struct profile *profile);
Table *durations_table(const GPtrArray *names);
Table *counters_table(const struct view *view, const struct profile *profile, guint *left_out);
Table *stalls_table(const struct view *view, const struct profile *profile);
/* Returns those of the `top` largest processes, or of all for 0, and of as many more that grow. */
GPtrArray *largest_footprints(const struct profile *profile, guint top);
/* Returns a new, printable string. */
char *process_title(const struct log_process *process);
void print_warnings(const struct profile *profile, FILE *out);
/* Returns the word that marks a node of this kind, or null for an ordinary one. */
const char *kind_mark(enum kind kind);
/* Returns a new string of the name, and of the mark in brackets if that is given and says more. */
char *marked_name(const char *name, const char *mark);
/* Adds a cell with the node's name, indented by its depth, and with its kind if that is given. */
void table_add_node(Table *table, const struct node *node, const char *kind);
