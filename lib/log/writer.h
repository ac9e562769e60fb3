/* Writes text and key=value lines into a caller's buffer, without stdio or allocation. */
#pragma once

#include "log/text.h"
#include "log/vocabulary.h"

struct stat;

struct line_writer {
	char *buffer;
	size_t size, used;
	/* Makes room in a full buffer, by draining or replacing it. Without one, text is cut off.
	 */
	void (*make_room)(struct line_writer *writer);
	void *context;
};

#define LINE_WRITER(array) ((struct line_writer){.buffer = (array), .size = sizeof(array)})

void put_bytes(struct line_writer *out, const char *bytes, size_t size);
void put_text(struct line_writer *out, const char *text);
void put_unsigned(struct line_writer *out, uint64_t value);
void put_hex(struct line_writer *out, uint64_t value);
/* value / 10^decimals, padded on the left to `width`. */
void put_fixed(struct line_writer *out, uint64_t value, uint32_t decimals, uint32_t width);
/* Percent-encodes what would break a line; `/` too in a name, which may be part of a path. */
void put_escaped(struct line_writer *out, const char *text, bool is_name);
/* One element of a path, with the words that the log reserves disguised. */
void put_path_name(struct line_writer *out, const char *name);
/* Text for a terminal: control characters are percent-encoded. */
void put_printable(struct line_writer *out, const char *text);
/* Puts `.number`, unless it is 0, before the extension. */
void put_numbered_path(struct line_writer *out, const char *path, uint32_t number);
/* Stands in for the build id of a binary that has none. */
void put_file_stamp(struct line_writer *out, const struct stat *status);
/* Terminates the buffer and returns it. */
const char *line_string(struct line_writer *out);

void field_key(struct line_writer *out, const char *key);
void field_text(struct line_writer *out, const char *key, const char *text);
void field_unsigned(struct line_writer *out, const char *key, uint64_t value);
void field_signed(struct line_writer *out, const char *key, int64_t value);
void field_real(struct line_writer *out, const char *key, double value);
/* Left out when zero, which is what a reader assumes. */
void field_nonzero(struct line_writer *out, const char *key, uint64_t value);
void line_end(struct line_writer *out);

/* Rounds, and is defined for every double. */
uint64_t round_unsigned(double value);
int64_t round_signed(double value);
