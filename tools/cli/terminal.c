#include "cli/terminal.h"

#include <inttypes.h>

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
}

void say_warnings(const struct profile *profile, bool only_input)
{
	EACH (const struct warning, warning, profile->warnings) {
		g_autofree char *text = warning_text(warning);
		if (!only_input || warning->source == WARNING_INPUT)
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
		fputs("\r\033[K", stderr);
	shown = shown && done < count;
	if (done == count || now < due || !isatty(STDERR_FILENO))
		return;
	g_autofree char *bar = g_strnfill(done * WIDTH / count, '#');
	fprintf(stderr, "\r%s [%-*s] %zu/%zu\033[K", what, WIDTH, bar, done, count);
	due = now + EVERY_US;
	shown = true;
}
