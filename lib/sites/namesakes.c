#include "sites/namesakes.h"

/* The distinct origins of one name, and how many of them end in each run of whole parts. */
struct origins {
	GHashTable *paths, *counts;
};

static void origins_free(void *data)
{
	struct origins *origins = data;
	g_hash_table_unref(origins->paths);
	g_hash_table_unref(origins->counts);
	g_free(origins);
}

static gsize count_of(const struct origins *origins, const char *end)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(origins->counts, end));
}

static void add_origin(struct origins *origins, char *origin)
{
	if (!g_hash_table_add(origins->paths, origin))
		return;
	/* Hashing each end of a longer path than the system allows would take quadratic time. */
	const size_t length = strlen(origin);
	for (char *end = origin + length - MIN(length, PATH_MAX); *end; end++)
		if (end == origin || end[-1] == '/')
			g_hash_table_insert(origins->counts, end,
			                    GSIZE_TO_POINTER(count_of(origins, end) + 1));
}

/* Returns as few of the origin's last parts as tell it from the others. */
static const char *distinct_end(const char *origin, const struct origins *origins)
{
	const size_t length = strlen(origin);
	for (const char *end = origin + length; end > origin + length - MIN(length, PATH_MAX);
	     end--)
		if (end[-1] == '/' && count_of(origins, end) == 1)
			return end;
	return origin;
}

/* A frame with no name, or from a log that has no origins, is taken to have no namesake. */
static bool has_origin(const struct named_frame *frame)
{
	return frame->symbol.origin && *frame->symbol.origin;
}

/* Maps a function's name to its struct origins. Names and origins are the profile's strings. */
static GHashTable *origins_by_function(const GPtrArray *stacks)
{
	GHashTable *table = g_hash_table_new_full(NULL, NULL, NULL, origins_free);
	EACH (const struct stack, stack, stacks) {
		EACH_VALUE (const struct named_frame, frame, stack->frames) {
			char *function = (char *)frame->symbol.function;
			if (!has_origin(frame))
				continue;
			struct origins *origins = g_hash_table_lookup(table, function);
			if (!origins) {
				origins = g_new(struct origins, 1);
				*origins =
				        (struct origins){g_hash_table_new(NULL, NULL),
				                         g_hash_table_new(g_str_hash, g_str_equal)};
				g_hash_table_insert(table, function, origins);
			}
			add_origin(origins, (char *)frame->symbol.origin);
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
			const struct origins *origins =
			        g_hash_table_lookup(by_function, symbol->function);
			frame->name = symbol->function;
			if (!has_origin(frame) || g_hash_table_size(origins->paths) == 1)
				continue;
			frame->qualifier = distinct_end(symbol->origin, origins);
			g_autofree char *name =
			        g_strdup_printf("%s (%s)", symbol->function, frame->qualifier);
			frame->name = profile_string(profile, name);
		}
	}
}
