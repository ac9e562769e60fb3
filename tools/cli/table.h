/* Tables for people, as aligned text or Markdown. Cells are added from left to right, and a full
 * row starts the next. A column that stays empty is left out, as is a table without rows. */
#pragma once

#include "cli/terminal.h"
#include "cli/units.h"

typedef struct table Table;

/* `titles` is a list like "name|calls>|time>", in which > aligns a column to the right. */
Table *table_new(const char *titles);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

void table_add(Table *table, const char *text);
#define table_add_format(table, ...) table_add_if(table, true, __VA_ARGS__)
/* These three leave the cell empty if `shown`, `value` or `whole` is 0. */
void table_add_if(Table *table, bool shown, const char *format, ...) G_GNUC_PRINTF(3, 4);
void table_add_nonzero(Table *table, enum unit unit, double value);
void table_add_share(Table *table, double part, double whole);
void table_add_estimate(Table *table, enum unit unit, struct estimate estimate);
void table_add_exact(Table *table, enum unit unit, double value);
/* Says what number the last cell's text stands for. The functions above that take one do so. */
void table_set_figure(Table *table, enum unit unit, struct estimate figure);
/* Adds a row of one text, which does not widen the first column. */
void table_add_heading(Table *table, const char *text);
/* Fills the rest of the row with empty cells. */
void table_end_row(Table *table);
/* These begin with a blank line. A table that is wider than the terminal, or than `width`, goes on
 * below with its first column repeated. */
void table_print(const Table *table, FILE *out);
void table_print_within(const Table *table, int width, FILE *out);
void table_print_markdown(const Table *table, FILE *out);

/* These make a full table narrower. A column's width includes the gap before it. */
int table_column_width(const Table *table, guint column);
void table_hide_column(Table *table, guint column);
/* Gives each cell of the column a line of its own under its row, after the column's title. */
void table_move_under(Table *table, guint column);
/* Returns a new, printable string. */
typedef char *table_rewriter(const char *text, int width);
void table_replace(Table *table, guint column, table_rewriter *rewrite, int width);

/* These read a table back, for a format that lays it out by itself. Row 0 has the titles. */
struct table_cell {
	const char *text; /* It is null in a column that is left out. */
	bool right_aligned;
	enum unit unit;
	struct estimate figure; /* It is unknown in a cell of plain text. */
};
guint table_rows(const Table *table);
guint table_columns(const Table *table);
struct table_cell table_cell(const Table *table, guint row, guint column);
