#include "cli/table.h"

#include <string.h>

enum { WIDEST_CELL = 72, COLUMN_LIMIT = 24, GAP = 2 };

struct figure {
	enum unit unit;
	struct estimate estimate;
};

struct table {
	GPtrArray *cells; /* the titles, then each row */
	GArray *figures;  /* a struct figure for each cell, up to the last that has one */
	guint columns;
	guint under; /* Unless it is 0, this column is printed under each row. */
	bool right_aligned[COLUMN_LIMIT];
	int widths[COLUMN_LIMIT]; /* 0 while a column has nothing but its title */
};

Table *table_new(const char *titles)
{
	g_auto(GStrv) list = g_strsplit(titles, "|", COLUMN_LIMIT);
	Table *table = g_new0(Table, 1);
	table->cells = g_ptr_array_new_with_free_func(g_free);
	table->figures = g_array_new(false, true, sizeof(struct figure));
	for (char **title = list; *title; title++) {
		table->right_aligned[table->columns++] = g_str_has_suffix(*title, ">");
		g_ptr_array_add(table->cells, g_strndup(*title, strcspn(*title, ">")));
	}
	return table;
}

void table_free(Table *table)
{
	g_ptr_array_unref(table->cells);
	g_array_unref(table->figures);
	g_free(table);
}

void table_add(Table *table, const char *text)
{
	const guint column = table->cells->len % table->columns;
	char *cell = printable(text);
	g_ptr_array_add(table->cells, cell);
	const int width = MIN(text_width(cell), WIDEST_CELL);
	if (width > table->widths[column])
		table->widths[column] = MAX(width, text_width(table->cells->pdata[column]));
}

void table_add_if(Table *table, bool shown, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	table_add(table, shown ? text : "");
}

void table_set_figure(Table *table, enum unit unit, struct estimate figure)
{
	g_array_set_size(table->figures, table->cells->len);
	g_array_index(table->figures, struct figure, table->cells->len - 1) =
	        (struct figure){unit, figure};
}

void table_add_nonzero(Table *table, enum unit unit, double value)
{
	table_add(table, value != 0 ? human(unit, value).text : "");
	table_set_figure(table, unit, estimate_exact(value));
}

void table_add_share(Table *table, double part, double whole)
{
	table_add(table, whole > 0 ? AS_PERCENT(part / whole) : "");
	if (whole > 0)
		table_set_figure(table, UNIT_SHARE, estimate_exact(part / whole));
}

void table_add_estimate(Table *table, enum unit unit, struct estimate estimate)
{
	table_add(table, human_estimate(unit, estimate).text);
	table_set_figure(table, unit, estimate);
}

void table_add_exact(Table *table, enum unit unit, double value)
{
	table_add(table, human(unit, value).text);
	table_set_figure(table, unit, estimate_exact(value));
}

void table_add_heading(Table *table, const char *text)
{
	g_ptr_array_add(table->cells, printable(text));
	table_end_row(table);
}

void table_end_row(Table *table)
{
	while (table->cells->len % table->columns)
		table_add(table, "");
}

guint table_rows(const Table *table)
{
	return table->cells->len / table->columns;
}

guint table_columns(const Table *table)
{
	return table->columns;
}

int table_column_width(const Table *table, guint column)
{
	return table->widths[column] ? table->widths[column] + (column ? GAP : 0) : 0;
}

void table_hide_column(Table *table, guint column)
{
	table->widths[column] = 0;
}

void table_replace(Table *table, guint column, table_rewriter *rewrite, int width)
{
	table->widths[column] = text_width(table->cells->pdata[column]);
	for (guint i = table->columns + column; i < table->cells->len; i += table->columns) {
		g_autofree char *old = table->cells->pdata[i];
		table->cells->pdata[i] = rewrite(old, width);
		table->widths[column] =
		        MAX(table->widths[column], text_width(table->cells->pdata[i]));
	}
}

void table_move_under(Table *table, guint column)
{
	table->under = column;
	table_hide_column(table, column);
}

struct table_cell table_cell(const Table *table, guint row, guint column)
{
	const guint index = row * table->columns + column;
	struct figure figure = {0};
	if (index < table->figures->len)
		figure = g_array_index(table->figures, struct figure, index);
	return (struct table_cell){.text = table->widths[column] ? table->cells->pdata[index]
	                                                         : NULL,
	                           .right_aligned = table->right_aligned[column],
	                           .unit = figure.unit,
	                           .figure = figure.estimate};
}

/* A panel is the first column, and as many of the others as fit beside it. */
struct panel {
	guint from, to;
	int widths[COLUMN_LIMIT];
	bool clips;
};

static void add_cell(GString *line, const Table *table, const struct panel *panel, guint row,
                     guint column)
{
	const int width = panel->widths[column];
	const char *whole = table->cells->pdata[row * table->columns + column];
	g_autofree char *cell = clipped(whole, panel->clips ? width : INT_MAX);
	const int padding = MAX(width - text_width(cell), 0);
	const int before = table->right_aligned[column] ? padding : 0;
	if (width)
		g_string_append_printf(line, "%*s%s%*s", before, "", cell, padding - before + GAP,
		                       "");
}

static bool has_cells(const Table *table, guint row, guint from, guint to)
{
	for (guint column = from; column < to; column++)
		if (*(const char *)table->cells->pdata[row * table->columns + column])
			return true;
	return false;
}

static void print_panel(const Table *table, const struct panel *panel, FILE *out)
{
	for (guint row = 0; row < table_rows(table); row++) {
		const bool is_heading = !has_cells(table, row, 1, table->columns);
		if (panel->from > 1 && row && !is_heading &&
		    !has_cells(table, row, panel->from, panel->to))
			continue;
		g_autoptr(GString) line = g_string_new(NULL);
		if (is_heading)
			g_string_append(line, table->cells->pdata[(size_t)row * table->columns]);
		else
			add_cell(line, table, panel, row, 0);
		for (guint column = panel->from; column < panel->to; column++)
			add_cell(line, table, panel, row, column);
		g_strchomp(line->str);
		if (row == 0)
			fprintf(out, "\n%s%s%s\n", style(out, BOLD), line->str, style(out, PLAIN));
		else
			fprintf(out, "%s\n", line->str);
		if (row && table->under && has_cells(table, row, table->under, table->under + 1))
			fprintf(out, "  %s %s\n", (const char *)table->cells->pdata[table->under],
			        (const char *)
			                table->cells->pdata[row * table->columns + table->under]);
	}
}

void table_print_within(const Table *table, int width, FILE *out)
{
	if (table->cells->len == table->columns)
		return;
	struct panel panel = {.to = 1, .clips = width < INT_MAX};
	int others = 0;
	for (guint column = 1; column < table->columns; column++)
		others += table->widths[column] ? GAP + table->widths[column] : 0;
	panel.widths[0] = MIN(table->widths[0], MAX(width - others, width / 2));
	const int room = width - panel.widths[0];
	do {
		panel.from = panel.to;
		for (int used = 0; panel.to < table->columns; panel.to++) {
			panel.widths[panel.to] = MIN(table->widths[panel.to], room - GAP);
			used += panel.widths[panel.to] ? GAP + panel.widths[panel.to] : 0;
			if (used > room)
				break;
		}
		print_panel(table, &panel, out);
	} while (panel.to < table->columns);
}

void table_print(const Table *table, FILE *out)
{
	table_print_within(table, terminal_width(out), out);
}

static void print_markdown_cell(const char *text, FILE *out)
{
	fputc(' ', out);
	for (; *text; text++) {
		if (strchr("<>&", *text))
			fprintf(out, "&#%d;", *text);
		else
			fprintf(out, "%s%c", strchr("\\|*_`[]~!@#$", *text) ? "\\" : "", *text);
	}
	fputs(" |", out);
}

void table_print_markdown(const Table *table, FILE *out)
{
	const guint rows = table_rows(table);
	for (guint row = 0; rows > 1 && row < rows; row++) {
		void *const *cells = &table->cells->pdata[(size_t)row * table->columns];
		fputs(row == 0 ? "\n|" : "|", out);
		for (guint column = 0; column < table->columns; column++)
			if (table->widths[column])
				print_markdown_cell(cells[column], out);
		fputs(row == 0 ? "\n|" : "", out);
		for (guint column = 0; row == 0 && column < table->columns; column++)
			if (table->widths[column])
				fputs(table->right_aligned[column] ? " ---: |" : " --- |", out);
		fputc('\n', out);
	}
}
