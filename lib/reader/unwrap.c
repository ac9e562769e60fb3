#include "reader/unwrap.h"

#include "reader/parse.h"

#include <jansson.h>
#include <string.h>

struct unwrapper unwrapper_new(void)
{
	return (struct unwrapper){{g_string_new(NULL), g_string_new(NULL)}, g_string_new(NULL)};
}

void unwrapper_deinit(struct unwrapper *unwrapper)
{
	g_string_free(unwrapper->partial[0], true);
	g_string_free(unwrapper->partial[1], true);
	g_string_free(unwrapper->line, true);
}

size_t unwrapper_held(const struct unwrapper *unwrapper)
{
	return unwrapper->partial[0]->len + unwrapper->partial[1]->len;
}

static char *add_entry(struct unwrapper *unwrapper, bool is_stderr, const char *text, bool is_last)
{
	GString *partial = g_string_append(unwrapper->partial[is_stderr], text);
	g_string_assign(unwrapper->line, is_last ? partial->str : "");
	if (is_last)
		g_string_truncate(partial, 0);
	return unwrapper->line->str;
}

/* An entry is "TIME STREAM TAG TEXT", and the tag is P for a partial line or F for its end. */
static char *unwrap_cri(struct unwrapper *unwrapper, char *text)
{
	char *stream = strchrnul(text, ' ');
	const bool is_stderr = g_str_has_prefix(stream, " stderr ");
	if (!is_stderr && !g_str_has_prefix(stream, " stdout "))
		return text;
	char *tag = stream + strlen(" stdout ");
	*strchrnul(tag, '\r') = '\0';
	if ((*tag != 'P' && *tag != 'F') || (tag[1] && tag[1] != ' '))
		return text;
	return add_entry(unwrapper, is_stderr, tag[1] ? tag + 2 : "", *tag == 'F');
}

/* The journal gives a message that is not printable UTF-8 as an array of its bytes. */
static char *unwrap_bytes(GString *line, const json_t *bytes)
{
	g_string_truncate(line, 0);
	for (size_t i = 0; i < json_array_size(bytes); i++) {
		const char byte = (char)json_integer_value(json_array_get(bytes, i));
		if (byte)
			g_string_append_c(line, byte);
	}
	return line->str;
}

static char *unwrap_json(struct unwrapper *unwrapper, char *text)
{
	/* Many programs log JSON of their own, which is not worth parsing. */
	if (!strstr(text, "\"log\"") && !strstr(text, "\"MESSAGE\""))
		return text;
	json_auto_t *entry = json_loads(text, 0, NULL);
	const char *log = json_string_value(json_object_get(entry, "log"));
	const char *stream = json_string_value(json_object_get(entry, "stream"));
	const json_t *message = json_object_get(entry, "MESSAGE");
	/* Docker keeps the newline, so an entry without one is partial. */
	if (log)
		return add_entry(unwrapper, g_strcmp0(stream, "stderr") == 0, log,
		                 g_str_has_suffix(log, "\n"));
	if (json_is_string(message))
		return g_string_assign(unwrapper->line, json_string_value(message))->str;
	if (json_is_integer(json_array_get(message, 0)))
		return unwrap_bytes(unwrapper->line, message);
	return json_is_null(message) ? NULL : text;
}

/* By ECMA-48 a sequence has parameters if it starts with [, then intermediates and a final byte. */
static const char *skip_escape(const char *escape)
{
	const bool is_control_sequence = escape[1] == '[';
	const char *at = escape + (is_control_sequence ? 2 : 1);
	while (*at >= ' ' && *at <= (is_control_sequence ? '?' : '/'))
		at++;
	return *at ? at + 1 : at;
}

/* A log encodes its own control bytes, so no escape is part of a value. */
static char *strip_colours(char *text)
{
	char *to = strchr(text, '\033');
	if (!to)
		return text;
	for (const char *from = to; *from;) {
		if (*from == '\033')
			from = skip_escape(from);
		else
			*to++ = *from++;
	}
	*to = '\0';
	return text;
}

char *unwrap(struct unwrapper *unwrapper, char *text)
{
	text = skip_blanks(text);
	if (*text == '{')
		text = unwrap_json(unwrapper, text);
	else if (g_ascii_isdigit(*text))
		text = unwrap_cri(unwrapper, text);
	return text ? strip_colours(text) : NULL;
}

char *unwrap_rest(struct unwrapper *unwrapper)
{
	const bool is_stderr = unwrapper->partial[true]->len;
	return unwrapper_held(unwrapper) ? strip_colours(add_entry(unwrapper, is_stderr, "", true))
	                                 : NULL;
}
