#include "symbols/perf_map.h"

#include "log/numbers.h"
#include "log/text.h"
#include "proc/safe_open.h"
#include "symbols/file_search.h"
#include "symbols/range_index.h"

#include <string.h>

bool is_perf_map(const struct module *module)
{
	return !*module->build && g_str_has_prefix(module->path, PERF_MAP_PREFIX) &&
	       g_str_has_suffix(module->path, PERF_MAP_SUFFIX);
}

const char *module_name(const struct module *module)
{
	return module && !is_perf_map(module) ? base_name(module->path) : "(generated code)";
}

/* A line is "START SIZE NAME", with the numbers in hexadecimal. */
bool read_perf_map(const char *path, GArray *index)
{
	g_autofree char *found = find_by_name(path), *text = found ? read_regular(found) : NULL;
	if (!text)
		return false;
	for (char *rest = text; rest;) {
		char *at = strsep(&rest, "\n");
		/* A JIT may put new code where old code was, so the later line is chosen. */
		struct range range = {.start = g_ascii_strtoull(at, &at, 16),
		                      .rank = UINT32_MAX - index->len};
		range.end = add_saturating(range.start, g_ascii_strtoull(at, &at, 16));
		if (*at != ' ' || !*g_strstrip(at))
			continue;
		range.name = g_strdup(at);
		g_array_append_val(index, range);
	}
	return true;
}
