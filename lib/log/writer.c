#include "log/writer.h"

#include <string.h>
#include <sys/stat.h>

static const char hex_digits[] = "0123456789abcdef";

void put_bytes(struct line_writer *out, const char *bytes, size_t size)
{
	while (size) {
		if (out->used == out->size && out->make_room)
			out->make_room(out);
		const size_t room = out->size - out->used, part = size < room ? size : room;
		if (!part)
			return;
		memcpy(out->buffer + out->used, bytes, part);
		out->used += part;
		bytes += part;
		size -= part;
	}
}

void put_text(struct line_writer *out, const char *text)
{
	put_bytes(out, text, strlen(text));
}

void put_fixed(struct line_writer *out, uint64_t value, uint32_t decimals, uint32_t width)
{
	char text[40], *const end = text + sizeof text, *at = end;
	for (uint32_t place = 0; value || place <= decimals; place++, value /= 10) {
		if (decimals && place == decimals)
			*--at = '.';
		*--at = (char)('0' + value % 10);
	}
	while (end - at < width && at > text)
		*--at = ' ';
	put_bytes(out, at, (size_t)(end - at));
}

void put_unsigned(struct line_writer *out, uint64_t value)
{
	put_fixed(out, value, 0, 0);
}

void put_hex(struct line_writer *out, uint64_t value)
{
	char text[16], *const end = text + sizeof text, *at = end;
	do
		*--at = hex_digits[value % 16];
	while (value /= 16);
	put_bytes(out, at, (size_t)(end - at));
}

static void put_percent(struct line_writer *out, char character)
{
	static const char digits[] = "0123456789ABCDEF";
	const uint8_t byte = (uint8_t)character;
	put_bytes(out, (const char[]){'%', digits[byte / 16], digits[byte % 16]}, 3);
}

static void put_encoding(struct line_writer *out, const char *text, const char *also)
{
	const char *plain = text;
	for (; *text; text++) {
		const uint8_t byte = (uint8_t)*text;
		if (byte > '=' ? byte != 0x7f : byte >= ' ' && !strchr(also, byte))
			continue;
		put_bytes(out, plain, (size_t)(text - plain));
		put_percent(out, *text);
		plain = text + 1;
	}
	put_bytes(out, plain, (size_t)(text - plain));
}

void put_escaped(struct line_writer *out, const char *text, bool is_name)
{
	put_encoding(out, text, is_name ? " =%/" : " =%");
}

void put_printable(struct line_writer *out, const char *text)
{
	put_encoding(out, text, "");
}

void put_path_name(struct line_writer *out, const char *name)
{
	static const char *const reserved[] = {"other", "allocation", "process"};
	if (word_index(reserved, COUNT_OF(reserved), name) >= 0)
		put_percent(out, *name++);
	put_escaped(out, name, true);
}

void put_numbered_path(struct line_writer *out, const char *path, uint32_t number)
{
	const char *name = base_name(path), *dot = strrchr(name, '.');
	const size_t stem = dot && dot != name ? (size_t)(dot - path) : strlen(path);
	put_bytes(out, path, stem);
	if (number) {
		put_text(out, ".");
		put_unsigned(out, number);
	}
	put_text(out, path + stem);
}

void put_file_stamp(struct line_writer *out, const struct stat *status)
{
	put_text(out, "x");
	put_hex(out, (uint64_t)status->st_mtim.tv_nsec);
	put_hex(out, (uint64_t)status->st_mtim.tv_sec);
	put_hex(out, (uint64_t)status->st_size);
}

const char *line_string(struct line_writer *out)
{
	out->buffer[out->used < out->size ? out->used : out->size - 1] = '\0';
	return out->buffer;
}

void field_key(struct line_writer *out, const char *key)
{
	put_bytes(out, " ", 1);
	put_text(out, key);
	put_bytes(out, "=", 1);
}

void field_text(struct line_writer *out, const char *key, const char *text)
{
	field_key(out, key);
	put_escaped(out, text, false);
}

void field_unsigned(struct line_writer *out, const char *key, uint64_t value)
{
	field_key(out, key);
	put_unsigned(out, value);
}

void field_nonzero(struct line_writer *out, const char *key, uint64_t value)
{
	if (value)
		field_unsigned(out, key, value);
}

void field_signed(struct line_writer *out, const char *key, int64_t value)
{
	field_key(out, key);
	if (value < 0)
		put_text(out, "-");
	put_unsigned(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void field_real(struct line_writer *out, const char *key, double value)
{
	field_key(out, key);
	if (!__builtin_isfinite(value))
		value = 0;
	if (value <= -0.0005)
		put_text(out, "-");
	value = __builtin_fabs(value);

	uint32_t exponent = 0, decimals = value < 1e12 ? 3 : 0;
	for (; value >= 1e16; exponent++)
		value /= 10;
	uint64_t digits = round_unsigned(decimals ? value * 1000 : value);
	for (; decimals && digits % 10 == 0; decimals--)
		digits /= 10;
	put_fixed(out, digits, decimals, 0);
	if (exponent) {
		put_text(out, "e");
		put_unsigned(out, exponent);
	}
}

void line_end(struct line_writer *out)
{
	put_bytes(out, "\n", 1);
}

uint64_t round_unsigned(double value)
{
	return value >= 0x1p64 ? UINT64_MAX : value > 0 ? (uint64_t)(value + 0.5) : 0;
}

int64_t round_signed(double value)
{
	const uint64_t magnitude = round_unsigned(__builtin_fabs(value));
	const int64_t bounded = magnitude > INT64_MAX ? INT64_MAX : (int64_t)magnitude;
	return value < 0 ? -bounded : bounded;
}
