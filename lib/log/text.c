#include "log/text.h"

#include <string.h>

uint64_t parse_digits(const char **text)
{
	uint64_t value = 0;
	for (; **text >= '0' && **text <= '9'; ++*text) {
		const uint64_t digit = (uint64_t)(**text - '0');
		value = value < UINT64_MAX / 10 - 1 ? value * 10 + digit : UINT64_MAX;
	}
	return value;
}

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

void copy_text(char *to, size_t size, const char *from)
{
	const size_t length = strnlen(from, size - 1);
	memcpy(to, from, length);
	to[length] = '\0';
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

bool remove_deleted_mark(char *path)
{
	static const char mark[] = " (deleted)";
	const size_t length = strlen(path);
	const bool is_marked =
	        length > strlen(mark) && strcmp(path + length - strlen(mark), mark) == 0;
	if (is_marked)
		path[length - strlen(mark)] = '\0';
	return is_marked;
}
