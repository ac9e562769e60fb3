#include "analysis/namesakes.h"

static bool ends_with_parts(const char *path, const char *parts)
{
	const size_t length = strlen(path), tail = strlen(parts);
	return g_str_has_suffix(path, parts) && (length == tail || path[length - tail - 1] == '/');
}

/* Returns as few of the origin's last parts as tell it from the others. */
static const char *distinct_end(const char *origin, const GPtrArray *origins)
{
	for (const char *end = origin + strlen(origin); end > origin; end--) {
		if (end[-1] != '/')
			continue;
		guint matches = 0;
		EACH (const char, other, origins)
			matches += ends_with_parts(other, end);
		if (matches == 1)
			return end;
	}
	return origin;
}

/* A frame with no name, or from a log that has no origins, is taken to have no namesake. */
static bool has_origin(const struct named_frame *frame)
{
	return frame->symbol.origin && *frame->symbol.origin;
}

/* Maps a function's name to its distinct origins. Both are the profile's strings. */
static GHashTable *origins_by_function(const GPtrArray *stacks)
{
	GHashTable *table =
	        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	EACH (const struct stack, stack, stacks) {
		EACH_VALUE (const struct named_frame, frame, stack->frames) {
			char *function = (char *)frame->symbol.function;
			if (!has_origin(frame))
				continue;
			if (!g_hash_table_contains(table, function))
				g_hash_table_insert(table, function, g_ptr_array_new());
			GPtrArray *origins = g_hash_table_lookup(table, function);
			if (!g_ptr_array_find(origins, frame->symbol.origin, NULL))
				g_ptr_array_add(origins, (char *)frame->symbol.origin);
		}
	}
	return table;
}

void tell_namesakes_apart(struct profile *profile, const GPtrArray *stacks)
{
	g_autoptr(GHashTable) by_function = origins_by_function(stacks);
	EACH (const struct stack, stack, stacks) {
		EACH_VALUE (struct named_frame, frame, stack->frames) {
			const struct symbol *symbol = &frame->symbol;
			const GPtrArray *origins =
			        g_hash_table_lookup(by_function, symbol->function);
			frame->name = symbol->function;
			if (!has_origin(frame) || origins->len == 1)
				continue;
			frame->qualifier = distinct_end(symbol->origin, origins);
			g_autofree char *name =
			        g_strdup_printf("%s (%s)", symbol->function, frame->qualifier);
			frame->name = profile_string(profile, name);
		}
	}
}
