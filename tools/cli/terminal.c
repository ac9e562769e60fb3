#include "cli/command.h"

#include "cli/table.h"
#include "reader/directory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static void say_list(const char *format, va_list arguments)
{
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	g_autofree char *safe = printable(text);
	fprintf(stderr, "wallprof: %s\n", safe);
}

void say(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	say_list(format, arguments);
	va_end(arguments);
}

void die(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	say_list(format, arguments);
	va_end(arguments);
	fflush(NULL);
	_exit(EXIT_BAD_USAGE);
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
