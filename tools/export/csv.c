/* Flattens JSON objects, and writes them as CSV: a row for each, under a row of their keys. */
#include "cli/terminal.h"
#include "export/export.h"

static json_t *joined_path(const json_t *path)
{
	g_autoptr(GString) text = g_string_new(json_array_size(path) ? "" : ROOT_NAME);
	for (size_t i = 0; i < json_array_size(path); i++) {
		g_string_append(text, i ? "/" : "");
		for (const char *at = json_string_value(json_array_get(path, i)); *at; at++) {
			if (*at == '%' || *at == '/')
				g_string_append_printf(text, "%%%02X", *at);
			else
				g_string_append_c(text, *at);
		}
	}
	return json_string(text->str);
}

json_t *json_flattened(const json_t *object)
{
	/* They are listed because an estimate that is null must still get its three columns. */
	static const char *const estimates[] = {
	        "inclusive_ns", "exclusive_ns",         "allocator_ns",   "sampled_ns",
	        "observed_ns",  "process_allocator_ns", "first_touch_ns", "process_first_touch_ns"};
	static const char *const parts[] = {"estimate", "low", "high"};
	static const char *const suffixes[] = {"", "_low", "_high"};
	json_t *flat = json_object(), *value;
	const char *key;
	json_object_foreach((json_t *)object, key, value)
	{
		const bool is_estimate = word_index(estimates, COUNT_OF(estimates), key) >= 0;
		for (size_t i = 0; is_estimate && i < COUNT_OF(parts); i++) {
			g_autofree char *name = g_strconcat(key, suffixes[i], NULL);
			json_t *part = json_object_get(value, parts[i]);
			json_object_set(flat, name, part ? part : json_null());
		}
		if (json_is_array(value))
			set_json(flat, key, joined_path(value));
		else if (!json_is_object(value))
			json_object_set(flat, key, value);
	}
	return flat;
}

static void write_field(const json_t *value, FILE *out)
{
	const char *text = json_string_value(value);
	if (!text) {
		if (!json_is_null(value))
			json_dumpf(value, out, JSON_ENCODE_ANY);
		return;
	}
	/* The apostrophe keeps a spreadsheet from taking a name for a formula. */
	const bool risky = *text && strchr("=+-@\t\r", *text);
	const bool quoted = risky || strpbrk(text, ",\"\r\n");
	g_auto(GStrv) pieces = g_strsplit(text, "\"", -1);
	g_autofree char *field = g_strjoinv("\"\"", pieces);
	fprintf(out, "%s%s", quoted ? "\"" : "", risky ? "'" : "");
	put_percent_encoded(field, out);
	fputs(quoted ? "\"" : "", out);
}

void write_csv(const json_t *rows, FILE *out)
{
	for (size_t line = 0; json_array_size(rows) && line <= json_array_size(rows); line++) {
		const char *key, *separator = "";
		json_t *value;
		json_object_foreach(json_array_get(rows, line ? line - 1 : 0), key, value)
		{
			fputs(separator, out);
			if (line)
				write_field(value, out);
			else
				fputs(key, out);
			separator = ",";
		}
		fputc('\n', out);
	}
}
