#include "reader/site_rows.h"

#include <string.h>

enum { STALLS_KEPT = 16, SITES_REMEMBERED = 1 << 20 };

static const char bad_frames[] = "frames that are not up to 64 [MODULE+]OFFSET of declared modules";
static const char unknown_module[] = "a module that no wall.module line declares";

static int slower_stall(const void *a, const void *b)
{
	return COMPARE(((const struct stall *)b)->line.duration_ns,
	               ((const struct stall *)a)->line.duration_ns);
}

static struct module *module_of(const struct sink *sink, uint64_t id)
{
	return g_hash_table_lookup(sink->modules, GSIZE_TO_POINTER(id));
}

/* Returns a new site with these frames, or null. */
static struct site *parse_frames(const struct sink *sink, struct node *node, const char *text)
{
	g_autofree struct site *like =
	        g_malloc(sizeof *like + STACK_DEPTH_LIMIT * sizeof *like->frames);
	*like = (struct site){.node = node};
	struct address frame = {0};
	for (const char *at = text; *at;) {
		uint64_t id;
		const char *plus = scan_unsigned(at, &id);
		if (plus && *plus == '+') {
			frame.module = module_of(sink, id);
			if (id && !frame.module)
				return NULL;
			at = plus + 1;
		}
		char *end;
		frame.offset = strtoull(at, &end, 16);
		if (!g_ascii_isxdigit(*at) || like->depth == STACK_DEPTH_LIMIT)
			return NULL;
		like->frames[like->depth++] = frame;
		at = *end == ',' ? end + 1 : end;
	}
	return g_steal_pointer(&like);
}

/* A kind from a later release is at least no part of the heap. */
static enum site_kind kind_of(const char *text)
{
	const int kind = *text ? word_index(site_kind_names, SITE_KINDS, text) : SITE_HEAP;
	return kind < 0 ? SITE_MMAP : (enum site_kind)kind;
}

static struct site *parse_site(struct sink *sink, struct node *node, const struct log_site *line)
{
	g_autofree struct site *like = parse_frames(sink, node, line->frames.text);
	if (!like)
		return NULL;
	like->overflow = line->overflow;
	like->inherited = line->inherited;
	like->kind = kind_of(line->kind);
	return profile_site(sink->profile, like);
}

const char *sink_add_stall(struct sink *sink, struct node *node, const struct log_stall *line)
{
	GArray *stalls = sink->profile->stalls;
	struct stall stall = {node, *line, parse_frames(sink, node, line->frames.text)};
	if (!stall.stack)
		return bad_frames;
	sink_own_strings(sink, LOG_STALL, &stall.line);
	g_array_sort(g_array_append_val(stalls, stall), slower_stall);
	g_array_set_size(stalls, MIN(stalls->len, STALLS_KEPT));
	return NULL;
}

static uint64_t hash_word(uint64_t hash, uint64_t word)
{
	const __uint128_t product = (__uint128_t)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return (uint64_t)product + (uint64_t)(product >> 64) + hash;
}

/* Frames are most of a log's bytes, and runs repeat them, so their text is known by its hash. */
const char *sink_add_site(struct sink *sink, struct node *node, const struct log_site *line)
{
	const char *text = line->frames.text;
	size_t length = strlen(text);
	uint64_t hash = hash_word(hash_word(sink->modules_hash, (uintptr_t)node),
	                          (length * SITE_KINDS + kind_of(line->kind)) * 4 +
	                                  (line->overflow ? 2U : 0) + (line->inherited ? 1U : 0));
	for (uint64_t word; length >= sizeof word; length -= sizeof word, text += sizeof word)
		hash = hash_word(hash, *(uint64_t *)memcpy(&word, text, sizeof word));
	void *const key = GSIZE_TO_POINTER(hash_bytes(hash, text, length));

	struct site *site = g_hash_table_lookup(sink->open->sites_by_text, key);
	if (!site) {
		site = parse_site(sink, node, line);
		if (g_hash_table_size(sink->open->sites_by_text) < SITES_REMEMBERED)
			g_hash_table_insert(sink->open->sites_by_text, key, site);
	}
	if (!site)
		return bad_frames;
	measures_add(site->measures, line->measures);
	site->frees |= line->frees != 0;
	site->trims |= line->trims != 0;
	return footprints_add_site(sink->open->footprints, sink->process, site, line);
}

const char *sink_add_holding(struct sink *sink, struct node *node, const struct log_holding *line)
{
	struct site *site = parse_site(sink, node,
	                               &(struct log_site){.kind = line->kind,
	                                                  .inherited = line->inherited,
	                                                  .frames = line->frames});
	return site ? footprints_add_holding(sink->open->footprints, site, line) : bad_frames;
}

void sink_add_module(struct sink *sink, const struct log_module *line)
{
	struct module *module = profile_module(sink->profile, line->path, line->build);
	g_hash_table_insert(sink->modules, GSIZE_TO_POINTER(line->module), module);
	sink->modules_hash =
	        hash_word(hash_word(sink->modules_hash, line->module), (uintptr_t)module);
}

const char *sink_add_symbol(struct sink *sink, struct log_symbol line)
{
	const struct module *module = module_of(sink, line.module);
	void *const offset = GSIZE_TO_POINTER(line.offset);
	if (!module)
		return unknown_module;
	if (!g_hash_table_contains(module->symbols, offset))
		g_hash_table_insert(module->symbols, offset,
		                    g_array_new(false, false, sizeof(struct symbol)));
	GArray *symbols = g_hash_table_lookup(module->symbols, offset);
	sink_own_strings(sink, LOG_SYMBOL, &line);
	/* Otherwise another log has given this frame already. */
	if (line.parent == symbols->len)
		g_array_append_vals(
		        symbols, &(struct symbol){line.function, line.file, line.line, line.origin},
		        1);
	return NULL;
}

const char *sink_add_function(struct sink *sink, const struct log_function *line)
{
	const struct address address = {module_of(sink, line->module), line->offset};
	if (!address.module)
		return unknown_module;
	const char *real = sink->options->name_function
	                           ? sink->options->name_function(sink->profile, address)
	                           : NULL;
	if (real) {
		g_hash_table_insert(sink->function_names, g_strdup(line->name), g_strdup(real));
	} else {
		profile_name(sink->profile, line->name)->function_module = address.module;
		profile_name(sink->profile, line->name)->function_offset = address.offset;
	}
	return NULL;
}
