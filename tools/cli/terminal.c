#include "cli/terminal.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>

const char *style(FILE *out, const char *sequence)
{
	const char *no_color = g_getenv("NO_COLOR");
	const bool refused = (no_color && *no_color) || g_strcmp0(g_getenv("TERM"), "dumb") == 0;
	return isatty(fileno(out)) && !refused ? sequence : "";
}

char *printable(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *safe = g_string_new(NULL);
	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		const gunichar character = g_utf8_get_char(at);
		if (g_unichar_isprint(character))
			g_string_append_unichar(safe, character);
		else if (character <= UINT8_MAX)
			g_string_append_printf(safe, "\\x%02x", character);
		else
			g_string_append_printf(safe, "\\u%04x", character);
	}
	return g_string_free(safe, false);
}

void put_percent_encoded(const char *text, FILE *out)
{
	const char *plain = text;
	while (*text) {
		const gunichar character = g_utf8_get_char_validated(text, -1);
		if (*text == '\n' || g_unichar_isprint(character)) {
			text = g_utf8_next_char(text);
			continue;
		}
		fwrite(plain, 1, (size_t)(text - plain), out);
		fprintf(out, "%%%02X", (uint8_t)*text);
		plain = ++text;
	}
	fputs(plain, out);
}

static int character_width(const char *at)
{
	const gunichar character = g_utf8_get_char(at);
	if (g_unichar_iszerowidth(character))
		return 0;
	return g_unichar_iswide(character) ? 2 : 1;
}

int text_width(const char *text)
{
	int width = 0;
	for (; *text; text = g_utf8_next_char(text))
		width += character_width(text);
	return width;
}

/* Returns how many of the text's first bytes fit. */
static int bytes_within(const char *text, int width)
{
	const char *end = text;
	while (*end && (width -= character_width(end)) >= 0)
		end = g_utf8_next_char(end);
	return (int)(end - text);
}

char *clipped(const char *text, int width)
{
	if (text_width(text) <= width)
		return g_strdup(text);
	return g_strdup_printf("%.*s...", bytes_within(text, width - (int)strlen("...")), text);
}

char *wrapped(const char *text, int width, int indent, int most_lines)
{
	g_autofree char *safe = printable(text);
	GString *lines = g_string_new(NULL);
	const char *rest = safe;
	int margin = 0;
	for (int line = 1; line < most_lines && text_width(rest) > width - margin; line++) {
		const int fitting = bytes_within(rest, width - margin);
		const char *space = memrchr(rest, ' ', (size_t)fitting + 1);
		const int length = space ? (int)(space - rest) : fitting;
		g_string_append_printf(lines, "%*s%.*s\n", margin, "", length, rest);
		rest += length + (space != NULL);
		margin = indent;
	}
	g_autofree char *last = clipped(rest, width - margin);
	g_string_append_printf(lines, "%*s%s\n", margin, "", last);
	return g_string_free(lines, false);
}

int terminal_width(FILE *out)
{
	enum { NARROWEST = 40, USUAL = 80 };
	struct winsize window;
	if (ioctl(fileno(out), TIOCGWINSZ, &window) != 0)
		return INT_MAX;
	return window.ws_col ? MAX(window.ws_col, NARROWEST) : USUAL;
}

char *warning_text(const struct warning *warning)
{
	if (warning->count > 1)
		return g_strdup_printf("%s (%" PRIu64 " times)", warning->text, warning->count);
	return g_strdup(warning->text);
}

void say(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments), *safe = printable(text);
	va_end(arguments);
	fprintf(stderr, "wallprof: %s\n", safe);
	fflush(stderr);
}

void say_warnings(const struct profile *profile, bool only_input)
{
	EACH (const struct warning, warning, profile->warnings) {
		g_autofree char *text = warning_text(warning);
		if (!only_input || warning->problem == PROBLEM_INPUT ||
		    warning->problem == PROBLEM_REPEAT)
			say("warning: %s", text);
	}
}

void show_progress(const char *what, size_t done, size_t count)
{
	enum { WIDTH = 30, QUIET_US = 200000, EVERY_US = 50000 };
	static gint64 due;
	static bool shown;
	const gint64 now = g_get_monotonic_time();
	if (!due)
		due = now + QUIET_US;
	if (done == count && shown)
		dprintf(STDERR_FILENO, "\r\033[K");
	shown = shown && done < count;
	if (done == count || now < due || !isatty(STDERR_FILENO))
		return;
	g_autofree char *bar = g_strnfill(done * WIDTH / count, '#');
	dprintf(STDERR_FILENO, "\r%s [%-*s] %zu/%zu\033[K", what, WIDTH, bar, done, count);
	due = now + EVERY_US;
	shown = true;
}
