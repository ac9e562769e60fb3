/* Writes a gzipped pprof profile. Its messages refer to strings and locations by number, so a
 * builder numbers each distinct one. A location has one function, with the same number. */
#include "cli/output.h"
#include "export/export.h"
#include "pprof.pb-c.h"

#include <inttypes.h>

/* Pyroscope refuses a name with a hyphen. The last four are those of Go's heap profile. */
static const struct sample_type {
	const char *name, *unit;
	enum sample_value value;
} sample_types[] = {
        {"time", "nanoseconds", VALUE_TIME},
        {"allocator", "nanoseconds", VALUE_ALLOCATOR},
        {"allocations", "count", VALUE_ALLOCATIONS},
        {"bytes", "bytes", VALUE_BYTES},
        {"first_touch", "nanoseconds", VALUE_FIRST_TOUCH},
        {"peak", "bytes", VALUE_PEAK},
        {"growth", "bytes", VALUE_GROWTH},
        {"shrinkage", "bytes", VALUE_SHRINKAGE},
        {"alloc_objects", "count", VALUE_ALLOCATIONS},
        {"alloc_space", "bytes", VALUE_BYTES},
        {"inuse_objects", "count", VALUE_LIVE_BLOCKS},
        {"inuse_space", "bytes", VALUE_LIVE},
};

struct builder {
	const struct profile *profile;
	GPtrArray *owned; /* every message and array */
	GPtrArray *strings, *locations, *functions;
	GHashTable *string_ids, *location_ids;
};

/* Returns a copy that lasts as long as the builder, or zeroed memory if `source` is null. */
static void *keep(struct builder *builder, const void *source, size_t size)
{
	void *copy = source ? g_memdup2(source, size) : g_malloc0(size + 1);
	g_ptr_array_add(builder->owned, copy);
	return copy;
}

static int64_t string_id(struct builder *builder, const char *text)
{
	void *id;
	if (!g_hash_table_lookup_extended(builder->string_ids, text, NULL, &id)) {
		id = GSIZE_TO_POINTER(builder->strings->len);
		g_hash_table_insert(builder->string_ids, (char *)text, id);
		g_ptr_array_add(builder->strings, g_utf8_make_valid(text, -1));
	}
	return (int64_t)GPOINTER_TO_SIZE(id);
}

static uint64_t location_id(struct builder *builder, const struct symbol *symbol)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line line = PPROF__LINE__INIT;
	function.name = string_id(builder, symbol->function);
	function.file = string_id(builder, symbol->file);
	g_autofree char *key = g_strdup_printf("%" PRId64 " %" PRId64 " %" PRIu64, function.name,
	                                       function.file, symbol->line);
	const uint64_t known = GPOINTER_TO_SIZE(g_hash_table_lookup(builder->location_ids, key));
	if (known)
		return known;
	location.id = builder->locations->len + 1;
	function.id = location.id;
	line.function = function.id;
	line.line = (int64_t)symbol->line;
	location.n_lines = 1;
	location.lines =
	        keep(builder, &(Pprof__Line *){keep(builder, &line, sizeof line)}, sizeof(void *));
	g_ptr_array_add(builder->functions, keep(builder, &function, sizeof function));
	g_ptr_array_add(builder->locations, keep(builder, &location, sizeof location));
	g_hash_table_insert(builder->location_ids, g_steal_pointer(&key),
	                    GSIZE_TO_POINTER(location.id));
	return location.id;
}

static Pprof__Sample *sample_of(struct builder *builder, const struct stack_sample *sample)
{
	Pprof__Sample message = PPROF__SAMPLE__INIT;
	message.locations = keep(builder, NULL, sample->frames->len * sizeof *message.locations);
	for (guint i = sample->frames->len; i--;)
		message.locations[message.n_locations++] =
		        location_id(builder, &g_array_index(sample->frames, struct symbol, i));
	message.values = keep(builder, NULL, COUNT_OF(sample_types) * sizeof *message.values);
	for (size_t i = 0; i < COUNT_OF(sample_types); i++)
		if (value_is_measured(builder->profile, sample_types[i].value))
			message.values[message.n_values++] = sample->values[sample_types[i].value];
	return keep(builder, &message, sizeof message);
}

static Pprof__Unit *unit_of(struct builder *builder, const char *name, const char *unit)
{
	Pprof__Unit message = PPROF__UNIT__INIT;
	message.name = string_id(builder, name);
	message.unit = string_id(builder, unit);
	return keep(builder, &message, sizeof message);
}

/* A back end files a profile under this time, and refuses an old one, as a long run's start is. */
static int64_t end_ns_of(const struct profile *profile)
{
	uint64_t end_ns = 0;
	EACH (const struct log_process, process, profile->processes)
		if (process->start_ns)
			end_ns = MAX(end_ns, add_saturating(process->start_ns, process->wall_ns));
	return (int64_t)MIN(end_ns, INT64_MAX);
}

static void describe(struct builder *builder, enum sample_value shown, Pprof__Profile *message)
{
	const struct profile *profile = builder->profile;
	message->units = keep(builder, NULL, COUNT_OF(sample_types) * sizeof(void *));
	for (size_t i = 0; i < COUNT_OF(sample_types); i++) {
		const struct sample_type *type = &sample_types[i];
		if (!value_is_measured(profile, type->value))
			continue;
		message->units[message->n_units++] = unit_of(builder, type->name, type->unit);
		if (type->value == shown && !message->default_unit)
			message->default_unit = string_id(builder, type->name);
	}
	message->collected_ns = end_ns_of(profile);
	message->duration_ns = (int64_t)MIN(profile->wall_ns, INT64_MAX);
	/* Back ends know a heap profile by this. */
	message->period_unit = unit_of(builder, "space", "bytes");
	message->period = (int64_t)profile->heap.period_bytes;
}

void write_pprof(const struct profile *profile, const GPtrArray *samples, enum sample_value shown,
                 FILE *out)
{
	g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) locations = g_ptr_array_new();
	g_autoptr(GPtrArray) functions = g_ptr_array_new();
	g_autoptr(GHashTable) string_ids = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) location_ids =
	        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct builder builder = {.profile = profile,
	                          .owned = owned,
	                          .strings = strings,
	                          .locations = locations,
	                          .functions = functions,
	                          .string_ids = string_ids,
	                          .location_ids = location_ids};
	string_id(&builder, ""); /* The format reserves number 0 for it. */

	Pprof__Profile message = PPROF__PROFILE__INIT;
	describe(&builder, shown, &message);
	message.samples = keep(&builder, NULL, samples->len * sizeof(void *));
	EACH (const struct stack_sample, sample, samples)
		message.samples[message.n_samples++] = sample_of(&builder, sample);
	message.n_locations = locations->len;
	message.n_functions = functions->len;
	message.locations = (Pprof__Location **)locations->pdata;
	message.functions = (Pprof__Function **)functions->pdata;
	message.n_strings = strings->len;
	message.strings = (char **)strings->pdata;

	uint8_t *bytes = keep(&builder, NULL, pprof__profile__get_packed_size(&message));
	write_gzip(out, bytes, pprof__profile__pack(&message, bytes));
}
