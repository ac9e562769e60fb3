#include "cli/table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { WIDEST_CELL = 72, COLUMN_LIMIT = 24 };

struct table {
	GPtrArray *cells; /* the titles, then each row */
	guint columns;
	bool right[COLUMN_LIMIT];
};

char *printable(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *safe = g_string_new(NULL);
	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		const gunichar character = g_utf8_get_char(at);
		if (g_unichar_isprint(character))
			g_string_append_unichar(safe, character);
		else
			g_string_append_printf(safe, character < 256 ? "\\x%02x" : "\\u%04x",
			                       character);
	}
	return g_string_free(safe, false);
}

char *warning_text(const struct warning *warning)
{
	return warning->count > 1
	               ? g_strdup_printf("%s (%" PRIu64 " times)", warning->text, warning->count)
	               : g_strdup(warning->text);
}

const char *style(FILE *out, const char *sequence)
{
	const char *refusal = g_getenv("NO_COLOR");
	return isatty(fileno(out)) && !(refusal && *refusal) &&
	                       g_strcmp0(g_getenv("TERM"), "dumb") != 0
	               ? sequence
	               : "";
}

Table *table_new(const char *titles)
{
	g_auto(GStrv) words = g_strsplit(titles, "|", COLUMN_LIMIT);
	Table *table = g_new0(Table, 1);
	table->cells = g_ptr_array_new_with_free_func(g_free);
	for (char **word = words; *word; word++) {
		table->right[table->columns++] = g_str_has_suffix(*word, ">");
		g_ptr_array_add(table->cells, g_strndup(*word, strcspn(*word, ">")));
	}
	return table;
}

void table_free(Table *table)
{
	g_ptr_array_unref(table->cells);
	g_free(table);
}

void table_text(Table *table, const char *text)
{
	g_ptr_array_add(table->cells, printable(text));
}

void table_cell(Table *table, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	table_text(table, text);
}

void table_end_row(Table *table)
{
	while (table->cells->len % table->columns)
		table_text(table, "");
}

static int width_of(const char *text)
{
	int width = 0;
	for (; *text; text = g_utf8_next_char(text))
		width += g_unichar_iszerowidth(g_utf8_get_char(text))
		                 ? 0
		                 : 1 + g_unichar_iswide(g_utf8_get_char(text));
	return width;
}

/* 0 for a column with nothing but its title. */
static void measure(const Table *table, int *widths)
{
	for (guint i = table->cells->len; i--;) {
		int *width = &widths[i % table->columns];
		if (i >= table->columns || *width)
			*width = CLAMP(width_of(table->cells->pdata[i]), *width, WIDEST_CELL);
	}
}

void table_print(const Table *table, FILE *out)
{
	int widths[COLUMN_LIMIT] = {0};
	measure(table, widths);
	g_autoptr(GString) line = g_string_new(NULL);
	for (guint row = 0;
	     table->cells->len > table->columns && row < table->cells->len / table->columns;
	     row++) {
		g_string_truncate(line, 0);
		for (guint column = 0; column < table->columns; column++) {
			const char *cell = table->cells->pdata[row * table->columns + column];
			const int padding = MAX(widths[column] - width_of(cell), 0);
			if (widths[column])
				g_string_append_printf(line, "%*s%s%*s  ",
				                       table->right[column] ? padding : 0, "", cell,
				                       table->right[column] ? 0 : padding, "");
		}
		fprintf(out, "%s%s%s%s\n", row ? "" : "\n", row ? "" : style(out, BOLD),
		        g_strchomp(line->str), row ? "" : style(out, PLAIN));
	}
}

void table_print_markdown(const Table *table, FILE *out)
{
	int widths[COLUMN_LIMIT] = {0};
	measure(table, widths);
	for (guint i = 0; table->cells->len > table->columns && i < table->cells->len; i++) {
		fputs(i == 0 ? "\n|" : i % table->columns ? "" : "|", out);
		if (widths[i % table->columns]) {
			fputc(' ', out);
			for (const char *at = table->cells->pdata[i]; *at; at++)
				fprintf(out,
				        strchr("<>&", *at)             ? "&#%d;"
				        : strchr("\\|*_`[]~!@#$", *at) ? "\\%c"
				                                       : "%c",
				        *at);
			fputs(" |", out);
		}
		fputs((i + 1) % table->columns ? "" : "\n", out);
		for (guint column = 0; i + 1 == table->columns && column < table->columns; column++)
			fprintf(out, "%s%s%s", column ? "" : "|",
			        !widths[column]        ? ""
			        : table->right[column] ? " ---: |"
			                               : " --- |",
			        column + 1 == table->columns ? "\n" : "");
	}
}
