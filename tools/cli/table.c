#include "cli/table.h"

#include <string.h>

enum { WIDEST_CELL = 72, COLUMN_LIMIT = 24 };

struct table {
	GPtrArray *cells; /* the titles, then each row */
	guint columns;
	bool right_aligned[COLUMN_LIMIT];
	int widths[COLUMN_LIMIT]; /* 0 while a column has nothing but its title */
};

Table *table_new(const char *titles)
{
	g_auto(GStrv) list = g_strsplit(titles, "|", COLUMN_LIMIT);
	Table *table = g_new0(Table, 1);
	table->cells = g_ptr_array_new_with_free_func(g_free);
	for (char **title = list; *title; title++) {
		table->right_aligned[table->columns++] = g_str_has_suffix(*title, ">");
		g_ptr_array_add(table->cells, g_strndup(*title, strcspn(*title, ">")));
	}
	return table;
}

void table_free(Table *table)
{
	g_ptr_array_unref(table->cells);
	g_free(table);
}

static int width_of(const char *text)
{
	int width = 0;
	for (; *text; text = g_utf8_next_char(text))
		if (!g_unichar_iszerowidth(g_utf8_get_char(text)))
			width += g_unichar_iswide(g_utf8_get_char(text)) ? 2 : 1;
	return width;
}

void table_add(Table *table, const char *text)
{
	const guint column = table->cells->len % table->columns;
	char *cell = printable(text);
	g_ptr_array_add(table->cells, cell);
	const int width = MIN(width_of(cell), WIDEST_CELL);
	if (width > table->widths[column])
		table->widths[column] = MAX(width, width_of(table->cells->pdata[column]));
}

void table_add_if(Table *table, bool shown, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	table_add(table, shown ? text : "");
}

void table_add_nonzero(Table *table, enum unit unit, double value)
{
	table_add(table, value != 0 ? human(unit, value).text : "");
}

void table_add_share(Table *table, double part, double whole)
{
	table_add(table, whole > 0 ? AS_PERCENT(part / whole) : "");
}

void table_add_estimate(Table *table, enum unit unit, struct estimate estimate)
{
	table_add(table, human_estimate(unit, estimate).text);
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

void table_print(const Table *table, FILE *out)
{
	const guint rows = table->cells->len / table->columns;
	for (guint row = 0; rows > 1 && row < rows; row++) {
		g_autoptr(GString) line = g_string_new(NULL);
		for (guint column = 0; column < table->columns; column++) {
			const char *cell = table->cells->pdata[row * table->columns + column];
			const int padding = MAX(table->widths[column] - width_of(cell), 0);
			const int before = table->right_aligned[column] ? padding : 0;
			if (table->widths[column])
				g_string_append_printf(line, "%*s%s%*s  ", before, "", cell,
				                       padding - before, "");
		}
		g_strchomp(line->str);
		if (row == 0)
			fprintf(out, "\n%s%s%s\n", style(out, BOLD), line->str, style(out, PLAIN));
		else
			fprintf(out, "%s\n", line->str);
	}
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
	const guint rows = table->cells->len / table->columns;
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
