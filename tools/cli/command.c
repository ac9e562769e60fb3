#include "cli/command.h"

#include "formats/table.h"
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

int choose(const char *option, const char *value, const char *choices)
{
	g_auto(GStrv) words = g_strsplit(choices, "|", -1);
	const int index =
	        value ? word_index((const char *const *)words, g_strv_length(words), value) : 0;
	if (index < 0)
		die("bad %s '%s': valid values are %s", option, value, choices);
	return index;
}

struct symbolizer *shared_symbolizer(void)
{
	static struct symbolizer *symbolizer;
	if (!symbolizer)
		symbolizer = symbolizer_new();
	return symbolizer;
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

static void show_reading(size_t done, size_t count)
{
	show_progress("reading", done, count);
}

struct profile *load_raw_or_die(char **paths, const struct read_options *options)
{
	g_autoptr(GError) error = NULL;
	struct read_options with_progress = options ? *options : (struct read_options){0};
	with_progress.progress = show_reading;
	if (!*paths)
		die("name a log or a directory of logs, or - for standard input");
	struct profile *profile = profile_load(paths, &with_progress, &error);
	if (!profile)
		die("%s", error->message);
	return profile;
}

const char *name_function(struct profile *profile, struct address address)
{
	return symbolize_function(shared_symbolizer(), profile, address);
}

struct profile *load_or_die(char **paths, const struct read_options *options)
{
	struct read_options with_names = options ? *options : (struct read_options){0};
	with_names.name_function = name_function;
	return load_raw_or_die(paths, &with_names);
}

void say_warnings(const struct profile *profile, bool only_input)
{
	EACH (const struct warning, warning, profile->warnings) {
		g_autofree char *text = warning_text(warning);
		if (!only_input || warning->source == WARNING_INPUT)
			say("warning: %s", text);
	}
}

void spare_inputs(const char *output, char **paths)
{
	for (; output && *paths; paths++)
		if (is_same_file(output, *paths))
			die("%s is an input, and would be overwritten", output);
}

FILE *open_output(const char *path)
{
	FILE *out = !path || strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
	if (!out)
		die("cannot write %s: %s", path, g_strerror(errno));
	return out;
}

void close_output(FILE *out, const char *path)
{
	if (fflush(out) != 0 || ferror(out) || (out != stdout && fclose(out) != 0))
		die("cannot write %s: %s", path ? path : "standard output", g_strerror(errno));
}

void write_gzip(FILE *out, const void *bytes, size_t size)
{
	gzFile file = gzdopen(dup(fileno(out)), "wb");
	if (!file || gzfwrite(bytes, 1, size, file) != size || gzclose(file) != Z_OK)
		die("cannot write the compressed output: %s", g_strerror(errno));
}
