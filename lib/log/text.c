#include "log/text.h"

#include <string.h>

uint64_t parse_digits(const char **text)
{
	uint64_t value = 0;
	for (; **text >= '0' && **text <= '9'; ++*text)
		value = value < UINT64_MAX / 10 - 1 ? value * 10 + (uint64_t)(**text - '0')
		                                    : UINT64_MAX;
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
