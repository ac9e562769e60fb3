/* The rows that the first screen does not need: sites, heap, spikes, stalls, traces and timelines.
 */
#include "reader/rows.h"

#include <string.h>

static struct module *module_of(const struct target *target, uint64_t id)
{
	return g_hash_table_lookup(target->modules, GSIZE_TO_POINTER(id));
}

static uint64_t module_id(const struct fields *fields)
{
	return g_ascii_strtoull(TEXT(fields, module), NULL, 10);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	const __uint128_t product = (__uint128_t)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return (uint64_t)product + (uint64_t)(product >> 64) + hash;
}

static const char *add_module(struct target *target, const struct fields *fields)
{
	struct module *module =
	        profile_module(target->profile, TEXT(fields, path), TEXT(fields, build));
	g_hash_table_insert(target->modules, GSIZE_TO_POINTER(module_id(fields)), module);
	target->numbering = mix(mix(target->numbering, module_id(fields)), (uintptr_t)module);
	return NULL;
}

static const char unknown_module[] = "a module that no wall.module line declares";

static const char *add_symbol(struct target *target, const struct fields *fields)
{
	struct module *module = module_of(target, module_id(fields));
	if (!module)
		return unknown_module;
	void *const offset = GSIZE_TO_POINTER(UNSIGNED(fields, offset));
	GArray *symbols = g_hash_table_lookup(module->symbols, offset);
	if (!symbols)
		g_hash_table_insert(module->symbols, offset,
		                    symbols = g_array_new(false, false, sizeof(struct symbol)));
	const struct symbol symbol = {profile_string(target->profile, TEXT(fields, function)),
	                              profile_string(target->profile, TEXT(fields, file)),
	                              UNSIGNED(fields, line)};
	if (UNSIGNED(fields, parent) == symbols->len) /* or another log has said it already */
		g_array_append_val(symbols, symbol);
	return NULL;
}

static const char *add_function(struct target *target, const struct fields *fields)
{
	const struct address address = {module_of(target, module_id(fields)),
	                                UNSIGNED(fields, offset)};
	const struct read_options *options = target->options;
	if (!address.module)
		return unknown_module;
	const char *logged = profile_string(target->profile, TEXT(fields, name));
	const char *resolved =
	        options->name_function ? options->name_function(target->profile, address) : NULL;
	if (resolved) {
		g_hash_table_insert(target->function_names, (char *)logged, (char *)resolved);
	} else {
		profile_name(target->profile, logged)->function_module = address.module;
		profile_name(target->profile, logged)->function_offset = address.offset;
	}
	return NULL;
}

static void weigh(struct weighted *sum, double value, double variance)
{
	sum->sum += value;
	sum->variance += variance;
}

static const char *scan_hex(const char *text, uint64_t *value)
{
	const char *at = text;
	uint64_t sum = 0;
	for (; g_ascii_isxdigit(*at); at++)
		sum = sum << 4 | (uint64_t)((*at & 15) + (*at >> 6) * 9);
	*value = sum;
	return at > text && at - text <= 16 ? at : NULL;
}

static struct site *parse_site(struct target *target, struct node *node,
                               const struct fields *fields)
{
	union {
		struct site site;
		char room[sizeof(struct site) + STACK_DEPTH_LIMIT * sizeof(struct address)];
	} like;
	like.site = (struct site){.node = node, .overflow = UNSIGNED(fields, overflow)};
	struct module *module = NULL;
	for (const char *at = TEXT(fields, frames); *at; at += *at == ',') {
		uint64_t number;
		const char *end = scan_hex(at, &number);
		if (end && *end == '+' && scan_unsigned(at, &number)) {
			if (!(module = module_of(target, number)) && number)
				return NULL;
			end = scan_hex(end + 1, &number);
		}
		if (!(at = end) || like.site.depth == STACK_DEPTH_LIMIT)
			return NULL;
		like.site.frames[like.site.depth++] = (struct address){module, number};
	}
	return profile_site(target->profile, &like.site);
}

/* Frames are most of a log's bytes, and runs repeat them, so their text is looked up by its hash.
 */
static struct site *site_of(struct target *target, struct node *node, const struct fields *fields)
{
	enum { REMEMBERED = 1 << 20 };
	const char *text = TEXT(fields, frames);
	size_t length = strlen(text);
	uint64_t hash = mix(mix(target->numbering, (uintptr_t)node),
	                    2 * length + !UNSIGNED(fields, overflow)),
	         word = 0;
	for (; length >= sizeof word; length -= sizeof word, text += sizeof word)
		hash = mix(hash, *(uint64_t *)memcpy(&word, text, sizeof word));
	void *const key = GSIZE_TO_POINTER(hash_bytes(hash, text, length));

	struct site *site = g_hash_table_lookup(target->sites, key);
	if (!site && (site = parse_site(target, node, fields)) &&
	    g_hash_table_size(target->sites) < REMEMBERED)
		g_hash_table_insert(target->sites, key, site);
	return site;
}

static const char *add_site(struct target *target, const struct fields *fields)
{
	struct node *node = target_node(target, fields, NULL);
	struct site *site = node ? site_of(target, node, fields) : NULL;
	if (!site)
		return "a bad path, or frames that are not up to 64 [MODULE+]OFFSET of declared "
		       "modules";
	struct weighted *measures = site->measures;
	weigh(&measures[SITE_ALLOCATIONS], (double)UNSIGNED(fields, allocations),
	      REAL(fields, allocations_var));
	weigh(&measures[SITE_BYTES], (double)UNSIGNED(fields, bytes), REAL(fields, bytes_var));
	weigh(&measures[SITE_TIME], REAL(fields, allocator_ns), REAL(fields, allocator_var));
	weigh(&measures[SITE_SHORT_LIVED], REAL(fields, short_lived),
	      REAL(fields, short_lived_var));
	weigh(&measures[SITE_PEAK], REAL(fields, peak_bytes), REAL(fields, peak_var));
	weigh(&measures[SITE_LIVE], REAL(fields, live_bytes), REAL(fields, live_var));
	return NULL;
}

static const char *add_heap(struct target *target, const struct fields *fields)
{
	struct profile *profile = target->profile;
	profile->has_heap = true;
	profile->longest_period = MAX(profile->longest_period, UNSIGNED(fields, period_bytes));
	weigh(&profile->peak_bytes, REAL(fields, peak_bytes), REAL(fields, peak_var));
	weigh(&profile->live_bytes, REAL(fields, live_bytes), REAL(fields, live_var));
	return NULL;
}

static const char *add_size(struct target *target, const struct fields *fields)
{
	const guint bucket =
	        MIN(g_bit_storage(UNSIGNED(fields, up_to_bytes)), RECORD_SIZE_BUCKETS) - 1;
	struct record_size *size = &target->profile->sizes[bucket];
	weigh(&size->allocations, (double)UNSIGNED(fields, allocations),
	      REAL(fields, allocations_var));
	weigh(&size->bytes, (double)UNSIGNED(fields, bytes), REAL(fields, bytes_var));
	return NULL;
}

static const char *add_stall(struct target *target, const struct fields *fields)
{
	const struct stall stall = {
	        target_node(target, fields, NULL),
	        (enum op)MAX(word_index(op_names, OP_LEAF, TEXT(fields, op)), 0),
	        UNSIGNED(fields, duration_ns), UNSIGNED(fields, bytes)};
	if (!stall.node)
		return "a bad path";
	profile_add_stall(target->profile, &stall);
	return NULL;
}

static const char *name_in(struct target *target, const struct fields *fields)
{
	return profile_string(target->profile, target_name(target, TEXT(fields, name)));
}

static uint64_t pid_in(const struct target *target, const struct fields *fields)
{
	return HAS(fields, pid) || !target->process ? UNSIGNED(fields, pid) : target->process->pid;
}

static const char *add_spike(struct target *target, const struct fields *fields)
{
	if (target->spike)
		profile_add_spike(target->profile, target->spike);
	const struct spike spike = {name_in(target, fields),
	                            UNSIGNED(fields, duration_ns),
	                            UNSIGNED(fields, limit_ns),
	                            UNSIGNED(fields, start_ns),
	                            pid_in(target, fields),
	                            UNSIGNED(fields, thread),
	                            g_array_new(false, false, sizeof(struct step))};
	target->spike = g_memdup2(&spike, sizeof spike);
	profile_name(target->profile, spike.name)->spikes_seen += UNSIGNED(fields, seen);
	return NULL;
}

static const char *add_step(struct target *target, const struct fields *fields)
{
	GArray *steps = target->spike ? target->spike->steps : NULL;
	if (!steps || steps->len == RECORD_SPIKE_STEPS ||
	    UNSIGNED(fields, parent) >= MAX(steps->len, 1))
		return "a step with no spike or parent before it";
	const struct step step = {
	        name_in(target, fields),
	        HAS(fields, label) ? profile_string(target->profile, TEXT(fields, label)) : NULL,
	        UNSIGNED(fields, parent),
	        UNSIGNED(fields, calls),
	        UNSIGNED(fields, inclusive_ns),
	        UNSIGNED(fields, exclusive_ns),
	        UNSIGNED(fields, allocations),
	        UNSIGNED(fields, stalls),
	        UNSIGNED(fields, stall_ns)};
	g_array_append_val(steps, step);
	return NULL;
}

static const char *add_trace(struct target *target, const struct fields *fields)
{
	target->profile->dropped_events =
	        add_saturating(target->profile->dropped_events, UNSIGNED(fields, dropped));
	return NULL;
}

static const char *add_event(struct target *target, const struct fields *fields)
{
	if (!target->options->events)
		return NULL;
	const struct event event = {
	        name_in(target, fields),
	        (enum kind)MAX(word_index(kind_names, KINDS, TEXT(fields, kind)), 0),
	        UNSIGNED(fields, start_ns) + (target->process ? target->process->start_ns : 0),
	        UNSIGNED(fields, duration_ns),
	        pid_in(target, fields),
	        UNSIGNED(fields, thread)};
	g_array_append_val(target->profile->events, event);
	return NULL;
}

static const char *add_point(struct target *target, const struct fields *fields)
{
	const struct record_point point = {UNSIGNED(fields, end_ns),
	                                   UNSIGNED(fields, allocations),
	                                   UNSIGNED(fields, bytes),
	                                   UNSIGNED(fields, rss_bytes),
	                                   (double)UNSIGNED(fields, watched_ns),
	                                   REAL(fields, allocator_ns)};
	if (target->timeline->len < RECORD_TIMELINE_POINTS)
		g_array_append_val(target->timeline, point);
	return NULL;
}

const struct row_type detail_row_types[] = {
        {"site", add_site, {KEY_stage, KEY_bucket, KEY_frames}},
        {"event", add_event, {KEY_name, KEY_start_ns, KEY_duration_ns}},
        {"step", add_step, {KEY_name, KEY_parent, KEY_inclusive_ns}},
        {"spike", add_spike, {KEY_name, KEY_duration_ns}},
        {"stall", add_stall, {KEY_stage, KEY_bucket, KEY_duration_ns}},
        {"size", add_size, {KEY_up_to_bytes}},
        {"module", add_module, {KEY_module, KEY_path}},
        {"symbol", add_symbol, {KEY_module, KEY_offset, KEY_function}},
        {"function", add_function, {KEY_name, KEY_module, KEY_offset}},
        {"heap", add_heap, {0}},
        {"trace", add_trace, {KEY_dropped}},
        {"timeline", add_point, {KEY_end_ns}},
        {0},
};
