#include "reader/text_file.h"

#include "reader/unwrap.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { LINE_LIMIT = 4 << 20, READ_BYTES = 128 << 10 };

struct feeder {
	struct reader *reader;
	struct unwrapper unwrapper;
	const char *name;
	GString *held;   /* It is the start of a line whose end has not been read. */
	bool is_open;    /* The reader's input has begun and not ended. */
	bool is_at_seam; /* NUL bytes or the end of a file came last. */
	char chunk[READ_BYTES + 1];
};

struct feeder *feeder_new(struct reader *reader)
{
	struct feeder *feeder = g_new0(struct feeder, 1);
	feeder->reader = reader;
	feeder->unwrapper = unwrapper_new();
	feeder->held = g_string_new(NULL);
	return feeder;
}

void feeder_free(struct feeder *feeder)
{
	if (feeder->is_open)
		reader_end(feeder->reader);
	unwrapper_deinit(&feeder->unwrapper);
	g_string_free(feeder->held, true);
	g_free(feeder);
}

static bool feed_line(struct feeder *feeder, char *text, bool whole, GError **error)
{
	char *line = unwrap(&feeder->unwrapper, text);
	if (!line)
		reader_note_gap(feeder->reader, "journalctl leaves out long lines without --all");
	return reader_line(feeder->reader, line ? line : (char[]){""}, whole, error);
}

static bool feed_held(struct feeder *feeder, bool whole, GError **error)
{
	const bool ok = !feeder->held->len || feed_line(feeder, feeder->held->str, whole, error);
	g_string_truncate(feeder->held, 0);
	return ok;
}

/* `text` has no NUL byte before its end. */
static bool feed_text(struct feeder *feeder, char *text, GError **error)
{
	/* A line goes on across a seam, unless its end was lost and a new record starts there. */
	if (feeder->is_at_seam && g_str_has_prefix(text, "wall.") &&
	    !feed_held(feeder, false, error))
		return false;
	feeder->is_at_seam = false;
	for (char *newline; (newline = strchr(text, '\n')); text = newline + 1) {
		*newline = '\0';
		if (feeder->held->len)
			g_string_append(feeder->held, text);
		if (!(feeder->held->len ? feed_held(feeder, true, error)
		                        : feed_line(feeder, text, true, error)))
			return false;
	}
	g_string_append(feeder->held, text);
	return feeder->held->len + unwrapper_held(&feeder->unwrapper) <= LINE_LIMIT ||
	       FAIL(error, "%s has a line longer than the limit of 4 MiB", feeder->name);
}

static char *skip_nuls(char *at, const char *end)
{
	/* The hole that a truncation leaves may have gigabytes. */
	if (at < end && !*at && memcmp(at, at + 1, (size_t)(end - at)) == 0)
		return at + (end - at);
	while (at < end && !*at)
		at++;
	return at;
}

static bool feed_chunk(struct feeder *feeder, char *at, const char *end, GError **error)
{
	while (at < end) {
		char *const text_end = at + strlen(at);
		if (!feed_text(feeder, at, error))
			return false;
		at = skip_nuls(text_end, end);
		if (at > text_end) {
			feeder->is_at_seam = true;
			reader_note_gap(feeder->reader, "it has NUL bytes in the middle of a log");
		}
	}
	return true;
}

/* A truncation or a crash leaves a few runs of NUL bytes, and a binary has them throughout. */
static bool is_binary(char *start, const char *end)
{
	enum { FEW_RUNS = 8 };
	static const char header[] = "wall.process version=", row[] = "wall.profile stage=";
	const size_t size = (size_t)(end - start);
	int runs = 0;
	for (char *at = start; (at += strlen(at)) < end; at = skip_nuls(at, end))
		runs++;
	return runs > FEW_RUNS && !memmem(start, size, header, strlen(header)) &&
	       !memmem(start, size, row, strlen(row));
}

/* /dev/zero has no end to skip to. */
static bool is_device(const char *path)
{
	struct stat status;
	return (g_str_equal(path, "-") ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0 &&
	       S_ISCHR(status.st_mode);
}

static enum outcome feed_stream(struct feeder *feeder, struct text_file file, gzFile stream,
                                GError **error)
{
	const char *name = feeder->name;
	size_t total = 0;
	bool has_text = false;
	for (int got; (got = gzread(stream, feeder->chunk, READ_BYTES)) > 0; total += (size_t)got) {
		char *const end = feeder->chunk + got;
		*end = '\0';
		if (!total && file.must_look_like_log && !g_str_has_prefix(feeder->chunk, "wall."))
			return NOT_A_LOG;
		char *const start = has_text ? feeder->chunk : skip_nuls(feeder->chunk, end);
		if (!has_text && (start < end ? is_binary(start, end) : is_device(file.path)))
			return REFUSE(
			        NOT_A_LOG, error,
			        "%s has NUL bytes throughout: it is a binary (or UTF-16) file, "
			        "not a wallprof log",
			        name);
		has_text |= start < end;
		if (!feed_chunk(feeder, start, end, error))
			return FAILED;
	}
	int status;
	const char *problem = gzerror(stream, &status);
	if (status == Z_MEM_ERROR)
		return REFUSE(FAILED, error, "cannot read %s: out of memory", name);
	/* Z_BUF_ERROR means that the file is cut off, which the reader reports. */
	if (status != Z_OK && status != Z_BUF_ERROR)
		return REFUSE(FAILED, error, "cannot read %s: %s", name,
		              status == Z_ERRNO ? g_strerror(errno) : strrchr(problem, ':') + 2);
	if (!has_text)
		return REFUSE(NOT_A_LOG, error, "%s is empty%s", name,
		              total ? " but for NUL bytes" : "");
	if (feeder->held->len == total && strstr(feeder->held->str, "\rwall."))
		return REFUSE(FAILED, error,
		              "%s has lines that end in CR alone: convert them to LF or CRLF",
		              name);
	return READ;
}

static bool end_input(struct feeder *feeder, GError **error)
{
	bool ok = feed_held(feeder, false, error);
	for (char *rest; (rest = unwrap_rest(&feeder->unwrapper));)
		ok = ok && reader_line(feeder->reader, rest, false, error);
	reader_end(feeder->reader);
	feeder->is_open = false;
	return ok;
}

enum outcome feed_file(struct feeder *feeder, struct text_file file, GError **error)
{
	const bool is_stdin = g_str_equal(file.path, "-");
	const char *name = feeder->name = is_stdin ? "standard input" : file.path;
	gzFile stream = is_stdin ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(file.path, "rbe");
	if (!stream)
		return REFUSE(file.must_look_like_log ? NOT_A_LOG : FAILED, error,
		              "cannot open %s: %s", name, g_strerror(errno));
	const uint64_t before = reader_records(feeder->reader);
	if (feeder->is_open)
		reader_continue(feeder->reader, name);
	else
		reader_begin(feeder->reader, name);
	feeder->is_open = feeder->is_at_seam = true;
	g_autoptr(GError) problem = NULL;
	const enum outcome outcome = feed_stream(feeder, file, stream, &problem);
	gzclose(stream);
	const bool goes_on = file.is_continued && (reader_is_in_log(feeder->reader) ||
	                                           strstr(feeder->held->str, "wall.process"));
	if (outcome != FAILED && !goes_on && !end_input(feeder, error))
		return FAILED;
	if (outcome == READ && reader_records(feeder->reader) == before)
		return REFUSE(NOT_A_LOG, error,
		              "%s holds no wallprof records (lines that start with 'wall.' and end "
		              "in a newline)",
		              name);
	if (problem)
		g_propagate_error(error, g_steal_pointer(&problem));
	return outcome;
}
