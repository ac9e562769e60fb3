#include "cli/command.h"
#include "formats/export.h"
#include "pprof.pb-c.h"

#include <inttypes.h>

struct builder {
	GPtrArray *owned; /* every message and array */
	GPtrArray *strings, *locations, *functions;
	GHashTable *string_ids, *location_ids;
};

static void *own(struct builder *builder, const void *like, size_t size)
{
	g_ptr_array_add(builder->owned, like ? g_memdup2(like, size) : g_malloc0(size + 1));
	return builder->owned->pdata[builder->owned->len - 1];
}

static int64_t string_id(struct builder *builder, const char *text)
{
	void *id;
	if (!g_hash_table_lookup_extended(builder->string_ids, text, NULL, &id)) {
		g_hash_table_insert(builder->string_ids, (char *)text,
		                    id = GSIZE_TO_POINTER(builder->strings->len));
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
	location.id = function.id = line.function = builder->locations->len + 1;
	line.line = (int64_t)symbol->line;
	location.n_lines = 1;
	location.lines =
	        own(builder, &(Pprof__Line *){own(builder, &line, sizeof line)}, sizeof(void *));
	g_ptr_array_add(builder->functions, own(builder, &function, sizeof function));
	g_ptr_array_add(builder->locations, own(builder, &location, sizeof location));
	g_hash_table_insert(builder->location_ids, g_steal_pointer(&key),
	                    GSIZE_TO_POINTER(location.id));
	return location.id;
}

static Pprof__Sample *sample_of(struct builder *builder, const struct flame *flame)
{
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	sample.locations = own(builder, NULL, flame->frames->len * sizeof *sample.locations);
	for (guint i = flame->frames->len; i--;)
		sample.locations[sample.n_locations++] =
		        location_id(builder, &g_array_index(flame->frames, struct symbol, i));
	sample.n_values = FLAME_VALUES;
	sample.values = own(builder, flame->values, sizeof flame->values);
	return own(builder, &sample, sizeof sample);
}

void write_pprof(const GPtrArray *flames, const struct profile *profile,
                 enum flame_value shown_first, FILE *out)
{
	static const char *const units[FLAME_VALUES][2] = {{"time", "nanoseconds"},
	                                                   {"allocator", "nanoseconds"},
	                                                   {"allocations", "count"},
	                                                   {"bytes", "bytes"}};
	g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) locations = g_ptr_array_new();
	g_autoptr(GPtrArray) functions = g_ptr_array_new();
	g_autoptr(GHashTable) string_ids = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) location_ids =
	        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct builder builder = {owned, strings, locations, functions, string_ids, location_ids};
	string_id(&builder, "");

	Pprof__Profile message = PPROF__PROFILE__INIT;
	message.units = own(&builder, NULL, FLAME_VALUES * sizeof(void *));
	for (size_t i = 0; i < FLAME_VALUES; i++) {
		Pprof__Unit unit = PPROF__UNIT__INIT;
		unit.name = string_id(&builder, units[i][0]);
		unit.unit = string_id(&builder, units[i][1]);
		message.units[message.n_units++] = own(&builder, &unit, sizeof unit);
	}
	message.default_unit = message.units[shown_first]->name;
	message.duration_ns = (int64_t)profile->wall_ns;
	message.samples = own(&builder, NULL, flames->len * sizeof(void *));
	EACH (const struct flame, flame, flames)
		message.samples[message.n_samples++] = sample_of(&builder, flame);
	message.n_locations = message.n_functions = locations->len;
	message.locations = (Pprof__Location **)locations->pdata;
	message.functions = (Pprof__Function **)functions->pdata;
	message.n_strings = strings->len;
	message.strings = (char **)strings->pdata;

	uint8_t *bytes = own(&builder, NULL, pprof__profile__get_packed_size(&message));
	write_gzip(out, bytes, pprof__profile__pack(&message, bytes));
}
