/* Tables and units for people: aligned text, or Markdown. */
#pragma once

#include "profile/profile.h"

#include <stdio.h>

typedef struct table Table;

/* `titles` is a list like "name|calls>|time>", in which > aligns right. A column that stays empty
 * is left out. Cells are added left to right, and a full row starts the next. */
Table *table_new(const char *titles);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

void table_cell(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void table_text(Table *table, const char *text);
/* Fills the rest of the row with empty cells. */
void table_end_row(Table *table);
/* Prints a blank line and the table, unless it has no rows. */
void table_print(const Table *table, FILE *out);
void table_print_markdown(const Table *table, FILE *out);

/* Short text, returned by value. Use `.text` within the same statement. */
struct words {
	char text[64];
};

enum unit { UNIT_COUNT, UNIT_NS, UNIT_BYTES, UNIT_SHARE };

struct words human(enum unit unit, double value);
/* "1.2 ms ±5%", "1.2 ms" where exact, or "-" where unknown. */
struct words human_estimate(enum unit unit, struct estimate estimate);
/* Empty if `whole` is 0. */
struct words human_share(double part, double whole);

/* Valid UTF-8 with nothing that a terminal would obey. */
char *printable(const char *text);
char *warning_text(const struct warning *warning);
/* An escape sequence if `out` is a terminal that wants colour, else empty. */
const char *style(FILE *out, const char *sequence);
#define BOLD "\033[1m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"
