#include "cli/shell.h"

#include "cli/terminal.h"

#include <string.h>

/* What a terminal would obey is written as an escape. */
char *shell_word(const char *text, bool may_hold_equals)
{
	if (g_regex_match_simple("^[\\w@%+:,./-][\\w@%+=:,./-]*\\z", text, G_REGEX_RAW, 0) &&
	    g_str_is_ascii(text) && (may_hold_equals || !strchr(text, '=')))
		return g_strdup(text);
	g_autofree char *one_line = g_strdelimit(g_strdup(text), "\n", ' '),
	                *safe = printable(one_line);
	if (strcmp(one_line, safe) == 0)
		return g_shell_quote(text);
	g_autofree char *escaped = g_strescape(text, "\"");
	g_autoptr(GString) word = g_string_new(escaped);
	g_string_replace(word, "'", "\\'", 0);
	return g_strconcat("$'", word->str, "'", NULL);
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
