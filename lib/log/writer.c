#include "log/writer.h"

#include <string.h>
#include <sys/stat.h>

const char *writer_string(struct writer *out)
{
	out->buffer[LESSER(out->used, out->size - 1)] = '\0';
	return out->buffer;
}

void put_bytes(struct writer *out, const char *bytes, size_t size)
{
	while (size) {
		if (out->used == out->size && out->make_room)
			out->make_room(out);
		const size_t part = LESSER(size, out->size - out->used);
		if (!part)
			return;
		memcpy(out->buffer + out->used, bytes, part);
		out->used += part;
		bytes += part;
		size -= part;
	}
}

void put_texts(struct writer *out, const char *const *texts)
{
	for (; *texts; texts++)
		put_bytes(out, *texts, strlen(*texts));
}

void put_encoded(struct writer *out, const char *text, const char *special)
{
	static const char digits[] = "0123456789ABCDEF";
	const char *plain = text;
	for (; *text; text++) {
		const uint8_t byte = (uint8_t)*text;
		if (byte >= ' ' && byte != 0x7f && !strchr(special, byte))
			continue;
		put_bytes(out, plain, (size_t)(text - plain));
		put_bytes(out, (const char[]){'%', digits[byte / 16], digits[byte % 16]}, 3);
		plain = text + 1;
	}
	put_bytes(out, plain, (size_t)(text - plain));
}

void put_fixed(struct writer *out, uint64_t value, uint32_t decimals, uint32_t width)
{
	char text[40];
	size_t start = sizeof text;
	for (uint32_t place = 0; value || place <= decimals; place++, value /= 10) {
		if (decimals && place == decimals)
			text[--start] = '.';
		text[--start] = (char)('0' + value % 10);
	}
	while (start && sizeof text - start < width)
		text[--start] = ' ';
	put_bytes(out, text + start, sizeof text - start);
}

void put_unsigned(struct writer *out, uint64_t value)
{
	put_fixed(out, value, 0, 0);
}

void put_signed(struct writer *out, int64_t value)
{
	if (value < 0)
		put_text(out, "-");
	put_unsigned(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void put_real(struct writer *out, double value)
{
	if (!__builtin_isfinite(value))
		value = 0;
	if (value <= -0.0005)
		put_text(out, "-");
	value = __builtin_fabs(value);

	uint32_t decimals = value < 1e12 ? 3 : 0;
	uint32_t exponent = 0;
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

void put_hex(struct writer *out, uint64_t value)
{
	char text[16];
	size_t start = sizeof text;
	do {
		text[--start] = "0123456789abcdef"[value % 16];
		value /= 16;
	} while (value);
	put_bytes(out, text + start, sizeof text - start);
}

void put_hex_bytes(struct writer *out, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		put_hex(out, bytes[i] / 16);
		put_hex(out, bytes[i] % 16);
	}
}

void put_numbered_path(struct writer *out, const char *path, uint32_t number)
{
	const char *name = base_name(path);
	const char *dot = strrchr(name, '.');
	const size_t stem = dot && dot != name ? (size_t)(dot - path) : strlen(path);
	put_bytes(out, path, stem);
	if (number) {
		put_text(out, ".");
		put_unsigned(out, number);
	}
	put_text(out, path + stem);
}

void put_file_stamp(struct writer *out, const struct stat *status)
{
	put_text(out, "x");
	put_hex(out, (uint64_t)status->st_mtim.tv_nsec);
	put_hex(out, (uint64_t)status->st_mtim.tv_sec);
	put_hex(out, (uint64_t)status->st_size);
}
