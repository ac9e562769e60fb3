#include "cli/shell.h"

#include "cli/terminal.h"

#include <string.h>

/* POSIX quotes have no escapes, so printf has to make what a terminal must not be sent. */
static char *word_by_printf(const char *text, size_t length)
{
	GString *word = g_string_new("\"$(printf '");
	for (size_t i = 0; i < length; i++) {
		if (g_ascii_isalnum(text[i]) || strchr(" ./_", text[i]))
			g_string_append_c(word, text[i]);
		else
			g_string_append_printf(word, "\\%03o", (uint8_t)text[i]);
	}
	/* The newlines after `length` stand outside the substitution, which would strip them. */
	g_string_append_printf(word, "')%s\"", text + length);
	return g_string_free(word, false);
}

char *shell_word(const char *text, bool may_hold_equals)
{
	if (g_regex_match_simple("^[\\w@%+:,./-][\\w@%+=:,./-]*\\z", text, G_REGEX_RAW, 0) &&
	    g_str_is_ascii(text) && (may_hold_equals || !strchr(text, '=')))
		return g_strdup(text);
	g_autofree char *safe = printable(text);
	if (g_str_equal(text, safe))
		return g_shell_quote(text);
	size_t length = strlen(text);
	while (length && text[length - 1] == '\n')
		length--;
	return word_by_printf(text, length);
}

char *shell_path(const char *path)
{
	g_autofree char *operand = g_strconcat(path[0] == '-' && path[1] ? "./" : "", path, NULL);
	return shell_word(operand, true);
}

void shell_append(GString *command, const char *word, int width)
{
	const char *newline = strrchr(command->str, '\n'),
	           *line = newline ? newline + 1 : command->str;
	const bool fits = text_width(line) + text_width(word) + (int)strlen("  \\") <= width;
	if (*line)
		g_string_append(command, fits ? " " : " \\\n");
	g_string_append(command, word);
}
