#include "reader/load.h"

#include "reader/directory.h"
#include "reader/record_file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { LINE_LIMIT = 4 << 20, READ_BYTES = 128 << 10 };

struct loading {
	struct reader *reader;
	struct read_options options;
	char *buffer;
	uint64_t records;
};

/* A file that is not a log is passed over in a directory, but a failure is always an error. */
enum outcome { READ, NOT_A_LOG, FAILED };
#define REFUSE(outcome, ...) ((void)FAIL(__VA_ARGS__), outcome)

static bool is_binary(const char *start, size_t size)
{
	static const char header[] = "wall.process version=", row[] = "wall.profile stage=";
	return memchr(start, '\0', size) && !memmem(start, size, header, strlen(header)) &&
	       !memmem(start, size, row, strlen(row));
}

/* With `must_look_like_log`, the file has to start with a record. */
static enum outcome read_lines(struct loading *loading, gzFile file, const char *name,
                               bool must_look_like_log, GError **error)
{
	char *const buffer = loading->buffer;
	size_t held = 0, total = 0;
	for (int got; (got = gzread(file, buffer + held, READ_BYTES)) > 0; total += (size_t)got) {
		char *line = buffer, *const end = buffer + held + got;
		*end = '\0';
		if (!total && must_look_like_log && strncmp(buffer, "wall.", strlen("wall.")) != 0)
			return NOT_A_LOG;
		if (!total && is_binary(buffer, (size_t)got))
			return REFUSE(NOT_A_LOG, error,
			              "%s is a binary (or UTF-16) file, not a wallprof log", name);
		for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
		     line = newline + 1) {
			*newline = '\0';
			if (!reader_line(loading->reader, line, true, error))
				return FAILED;
		}
		held = (size_t)(end - line);
		if (held > LINE_LIMIT)
			return REFUSE(FAILED, error, "%s has a line longer than the limit of 4 MiB",
			              name);
		memmove(buffer, line, held + 1);
	}
	int status;
	const char *problem = gzerror(file, &status);
	/* Z_BUF_ERROR means that the file is cut off, which the reader reports. */
	if (status != Z_OK && status != Z_BUF_ERROR)
		return REFUSE(FAILED, error, "cannot read %s: %s", name,
		              status == Z_ERRNO ? g_strerror(errno) : strrchr(problem, ':') + 2);
	if (!total)
		return REFUSE(NOT_A_LOG, error, "%s is empty", name);
	if (held == total && strstr(buffer, "\rwall."))
		return REFUSE(FAILED, error,
		              "%s has lines that end in CR alone: convert them to LF or CRLF",
		              name);
	return !held || reader_line(loading->reader, buffer, false, error) ? READ : FAILED;
}

static enum outcome read_record(struct loading *loading, const char *path, GError **error)
{
	g_auto(RecordFile) file = {0};
	if (!record_file_load(path, &file, error))
		return NOT_A_LOG;
	if (!file.log)
		return READ;
	loading->records++;
	return reader_text(loading->reader, path, file.log, error) ? READ : FAILED;
}

static enum outcome read_file(struct loading *loading, const char *path, bool must_look_like_log,
                              GError **error)
{
	if (g_str_has_suffix(path, RECORD_SUFFIX))
		return read_record(loading, path, error);
	const bool is_stdin = g_str_equal(path, "-");
	const char *name = is_stdin ? "standard input" : path;
	gzFile file = is_stdin ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
	if (!file)
		return REFUSE(must_look_like_log ? NOT_A_LOG : FAILED, error, "cannot open %s: %s",
		              name, g_strerror(errno));
	const uint64_t before = reader_records(loading->reader);
	reader_begin(loading->reader, name);
	const enum outcome outcome = read_lines(loading, file, name, must_look_like_log, error);
	reader_end(loading->reader);
	const uint64_t records = reader_records(loading->reader) - before;
	gzclose(file);
	loading->records += records;
	if (outcome == READ && !records)
		return REFUSE(NOT_A_LOG, error,
		              "%s holds no wallprof records (lines that start with 'wall.' and end "
		              "in a newline)",
		              name);
	return outcome;
}

/* Only a file whose name is wallprof's own is worth a warning if it is not a log. */
static bool read_found_file(struct loading *loading, const char *path, GError **error)
{
	g_autoptr(GError) problem = NULL;
	const bool is_log = g_str_has_suffix(path, ".log") || g_str_has_suffix(path, ".log.gz");
	if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
	    read_file(loading, path, !is_log, &problem) == FAILED)
		return FAIL(error, "%s", problem->message);
	if (problem &&
	    (g_str_has_suffix(path, RECORD_SUFFIX) || (is_log && strstr(path, "/wallprof."))))
		profile_warn(reader_profile(loading->reader), 0, WARNING_INPUT, "%s",
		             problem->message);
	return true;
}

static bool read_directory(struct loading *loading, const char *directory, GError **error)
{
	g_autoptr(GPtrArray) paths = list_directory(directory, error);
	const uint64_t before = loading->records;
	if (!paths)
		return false;
	add_records_meant_for(directory, paths);
	for (guint i = 0; i < paths->len; i++) {
		if (!read_found_file(loading, paths->pdata[i], error))
			return false;
		if (loading->options.progress)
			loading->options.progress(i + 1, paths->len);
	}
	const GPtrArray *warnings = reader_profile(loading->reader)->warnings;
	return loading->records > before ||
	       FAIL(error, "%s holds no wallprof logs%s%s", directory, warnings->len ? ": " : "",
	            warnings->len ? ((struct warning *)warnings->pdata[0])->text : "");
}

struct profile *profile_load(char *const *paths, struct read_options options, GError **error)
{
	g_autofree char *buffer = g_malloc(LINE_LIMIT + READ_BYTES + 1);
	struct loading loading = {
	        .reader = reader_new(options), .options = options, .buffer = buffer};
	const size_t count = g_strv_length((char **)paths);
	bool ok = true;
	for (size_t i = 0; ok && i < count; i++) {
		if (g_file_test(paths[i], G_FILE_TEST_IS_DIR))
			ok = read_directory(&loading, paths[i], error);
		else if (options.lenient)
			ok = read_found_file(&loading, paths[i], error);
		else
			ok = read_file(&loading, paths[i], false, error) == READ;
		if (options.progress)
			options.progress(i + 1, count);
	}
	g_autoptr(Profile) profile = reader_finish(loading.reader);
	return ok ? g_steal_pointer(&profile) : NULL;
}
