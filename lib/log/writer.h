/* Formats text into a caller's buffer. It stands in for stdio, which the host's code may not use.
 *
 * When the buffer is full, `make_room` empties or replaces it. Without one, the text is cut off. */
#pragma once

#include "log/numbers.h"
#include "log/text.h"

struct stat;

struct writer {
	char *buffer;
	size_t size, used;
	void (*make_room)(struct writer *writer);
	void *context;
};

#define WRITER(array) ((struct writer){.buffer = (array), .size = sizeof(array)})

/* Terminates the buffer and returns it. */
const char *writer_string(struct writer *out);

void put_bytes(struct writer *out, const char *bytes, size_t size);
/* Puts each of its string arguments. */
#define put_text(out, ...) put_texts(out, (const char *const[]){__VA_ARGS__, NULL})
void put_texts(struct writer *out, const char *const *texts);
/* Percent-encodes control characters, and those in `special`. */
void put_encoded(struct writer *out, const char *text, const char *special);

void put_unsigned(struct writer *out, uint64_t value);
void put_signed(struct writer *out, int64_t value);
/* Puts up to three decimals, and an exponent where there are more than 16 digits. */
void put_real(struct writer *out, double value);
/* Puts value / 10^decimals, padded on the left to `width`. */
void put_fixed(struct writer *out, uint64_t value, uint32_t decimals, uint32_t width);
void put_hex(struct writer *out, uint64_t value);
void put_hex_bytes(struct writer *out, const uint8_t *bytes, size_t size);

/* Puts `.number`, unless it is 0, before the path's extension. */
void put_numbered_path(struct writer *out, const char *path, uint32_t number);
/* Puts a file's size and time, which stand in for the build id of a binary that has none. */
void put_file_stamp(struct writer *out, const struct stat *status);
