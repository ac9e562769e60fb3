#include "reader/rotation.h"

#include "profile/profile.h"
#include "reader/parse.h"

#include <string.h>

struct rotation rotation_of(const char *path)
{
	const char *extension = g_strrstr(path, ".log");
	if (!extension)
		return (struct rotation){0};
	const char *suffix = extension + strlen(".log"), *end = suffix;
	struct rotation rotation = {.stem_length = (size_t)(suffix - path)};
	if ((*suffix == '.' || *suffix == '-') && g_ascii_isdigit(suffix[1])) {
		const char *stamp = suffix + 1;
		end = stamp + strspn(stamp, "0123456789-_T");
		if (end - stamp < (ptrdiff_t)strlen("YYYYMMDD") &&
		    scan_unsigned(stamp, &rotation.age) == end)
			rotation.age++;
		else
			rotation = (struct rotation){rotation.stem_length, UINT64_MAX, stamp};
	}
	return !*end || g_str_equal(end, ".gz") ? rotation : (struct rotation){0};
}

int rotation_compare(const struct rotation *a, const struct rotation *b)
{
	return a->date && b->date ? strcmp(a->date, b->date) : COMPARE(b->age, a->age);
}

/* Numbers start at 0 or at 1. Dates do not show whether a file is missing between them. */
bool rotation_follows(const struct rotation *older, const struct rotation *newer)
{
	if (older->date)
		return rotation_compare(older, newer) < 0;
	return older->age == newer->age + 1 || (older->age == 2 && !newer->age);
}
