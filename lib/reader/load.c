#include "reader/load.h"

#include "reader/directory.h"
#include "reader/parse.h"
#include "reader/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { LINE_LIMIT = 4 << 20, READ_BYTES = 128 << 10 };

struct loading {
	struct reader *reader;
	char *buffer; /* LINE_LIMIT + READ_BYTES + LINE_PADDING */
	uint64_t records;
};

enum outcome { READ, NOT_A_LOG, FAILED };
#define REFUSE(outcome, ...) ((void)FAIL(__VA_ARGS__), outcome)

static enum outcome read_lines(struct loading *loading, gzFile file, const char *name, bool sniff,
                               GError **error)
{
	char *const buffer = loading->buffer;
	size_t held = 0, total = 0;
	for (int got; (got = gzread(file, buffer + held, READ_BYTES)) > 0; total += (size_t)got) {
		char *line = buffer, *const end = buffer + held + got;
		if (!total && sniff && (got < 5 || memcmp(buffer, "wall.", 5) != 0))
			return NOT_A_LOG;
		if (!total && memchr(buffer, '\0', (size_t)got) &&
		    !memmem(buffer, (size_t)got, "wall.process version=", 21) &&
		    !memmem(buffer, (size_t)got, "wall.profile stage=", 19))
			return REFUSE(NOT_A_LOG, error,
			              "%s is a binary (or UTF-16) file, not a wallprof log", name);
		for (char *from = buffer + held, *newline;
		     (newline = memchr(from, '\n', (size_t)(end - from)));
		     from = line = newline + 1) {
			*newline = '\0';
			if (!reader_line(loading->reader, line, (size_t)(newline - line), true,
			                 error))
				return FAILED;
		}
		held = (size_t)(end - line);
		if (held > LINE_LIMIT)
			return REFUSE(FAILED, error, "%s has a line longer than the limit of 4 MiB",
			              name);
		memmove(buffer, line, held);
	}
	int status;
	const char *problem = gzerror(file, &status);
	if (status != Z_OK &&
	    status != Z_BUF_ERROR) /* the latter is a cut-off, which the reader reports */
		return REFUSE(FAILED, error, "cannot read %s: %s", name,
		              status == Z_ERRNO ? g_strerror(errno) : strrchr(problem, ':') + 2);
	if (!total)
		return REFUSE(NOT_A_LOG, error, "%s is empty", name);
	buffer[held] = '\0';
	if (held == total && strstr(buffer, "\rwall."))
		return REFUSE(FAILED, error,
		              "%s has lines that end in CR alone: convert them to LF or CRLF",
		              name);
	return !held || reader_line(loading->reader, buffer, held, false, error) ? READ : FAILED;
}

static enum outcome read_file(struct loading *loading, const char *path, bool sniff, GError **error)
{
	const bool is_stdin = strcmp(path, "-") == 0;
	const char *name = is_stdin ? "standard input" : path;
	gzFile file = is_stdin ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
	if (!file)
		return REFUSE(sniff ? NOT_A_LOG : FAILED, error, "cannot open %s: %s", name,
		              g_strerror(errno));
	reader_begin(loading->reader, name);
	const enum outcome outcome = read_lines(loading, file, name, sniff, error);
	const uint64_t records = reader_end(loading->reader);
	gzclose(file);
	loading->records += records;
	if (outcome == READ && !records)
		return REFUSE(NOT_A_LOG, error,
		              "%s holds no wallprof records (lines that start with 'wall.' and end "
		              "in a newline)",
		              name);
	return outcome;
}

static enum outcome read_record(struct loading *loading, const char *path, GError **error)
{
	g_auto(Leftover) leftover = {0};
	if (!leftover_load(path, &leftover, error))
		return NOT_A_LOG;
	loading->records += leftover.log != NULL;
	return !leftover.log || reader_text(loading->reader, path, leftover.log->str,
	                                    leftover.log->len, error)
	               ? READ
	               : FAILED;
}

/* A directory may hold other files, which are passed over. */
static bool read_found(struct loading *loading, const char *path, GError **error)
{
	g_autoptr(GError) problem = NULL;
	const bool is_record = g_str_has_suffix(path, RECORD_SUFFIX);
	const bool is_log = g_str_has_suffix(path, ".log") || g_str_has_suffix(path, ".log.gz");
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return true;
	if ((is_record ? read_record(loading, path, &problem)
	               : read_file(loading, path, !is_log, &problem)) == FAILED) {
		g_propagate_error(error, g_steal_pointer(&problem));
		return false;
	}
	if (problem && (is_record || (is_log && strstr(path, "/wallprof."))))
		profile_warn(reader_profile(loading->reader), 0, WARNING_INPUT, "%s",
		             problem->message);
	return true;
}

static bool read_directory(struct loading *loading, const char *directory,
                           const struct read_options *options, GError **error)
{
	g_autoptr(GPtrArray) paths = list_directory(directory, error);
	const uint64_t before = loading->records;
	if (!paths)
		return false;
	leftovers_bound_for(directory, paths);
	for (guint i = 0; i < paths->len; i++) {
		if (!read_found(loading, paths->pdata[i], error))
			return false;
		if (options && options->progress)
			options->progress(i + 1, paths->len);
	}
	const GPtrArray *warnings = reader_profile(loading->reader)->warnings;
	return loading->records > before ||
	       FAIL(error, "%s holds no wallprof logs%s%s", directory, warnings->len ? ": " : "",
	            warnings->len ? ((struct warning *)warnings->pdata[0])->text : "");
}

struct profile *profile_load(char *const *paths, const struct read_options *options, GError **error)
{
	g_autofree char *buffer = g_malloc0(LINE_LIMIT + READ_BYTES + LINE_PADDING);
	struct loading loading = {reader_new(options), buffer, 0};
	const size_t count = g_strv_length((char **)paths);
	bool sound = true;
	for (size_t i = 0; sound && i < count; i++) {
		if (g_file_test(paths[i], G_FILE_TEST_IS_DIR))
			sound = read_directory(&loading, paths[i], options, error);
		else if (options && options->lenient)
			sound = read_found(&loading, paths[i], error);
		else if (g_str_has_suffix(paths[i], RECORD_SUFFIX))
			sound = read_record(&loading, paths[i], error) == READ;
		else
			sound = read_file(&loading, paths[i], false, error) == READ;
		if (options && options->progress)
			options->progress(i + 1, count);
	}
	g_autoptr(Profile) profile = reader_finish(loading.reader);
	return sound ? g_steal_pointer(&profile) : NULL;
}
