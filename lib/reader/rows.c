#include "reader/rows.h"

#include "reader/warning_codes.h"

#include <string.h>

enum { STALLS_KEPT = 16, SITES_REMEMBERED = 1 << 20 };

static const char bad_path[] = "a path with an empty name or more than 1024 names";
static const char bad_frames[] = "frames that are not up to 64 [MODULE+]OFFSET of declared modules";
static const char unknown_module[] = "a module that no wall.module line declares";

struct open_profile *profile_open(struct profile *profile)
{
	const struct open_profile open = {
	        .profile = profile,
	        .nodes_by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	        .sites_by_text = g_hash_table_new(NULL, NULL),
	        .footprints = footprints_new(profile)};
	return g_memdup2(&open, sizeof open);
}

struct profile *profile_close(struct open_profile *open)
{
	struct profile *profile = open->profile;
	footprints_free(open->footprints);
	g_hash_table_unref(open->nodes_by_text);
	g_hash_table_unref(open->sites_by_text);
	g_free(open);
	return profile;
}

struct sink *sink_new(struct open_profile *open, const struct read_options *options,
                      GHashTable *function_names, struct expansion *expansion)
{
	const struct sink sink = {.open = open,
	                          .profile = open->profile,
	                          .options = options,
	                          .expansion = expansion,
	                          .function_names = function_names,
	                          .modules = g_hash_table_new(NULL, NULL),
	                          .key = g_string_new(NULL),
	                          .timeline =
	                                  g_array_new(false, false, sizeof(struct log_timeline))};
	return g_memdup2(&sink, sizeof sink);
}

static bool is_busier(const GArray *timeline, const GArray *other)
{
	struct log_timeline sum = {0}, other_sum = {0};
	EACH_VALUE (const struct log_timeline, point, timeline)
		log_add(LOG_TIMELINE, &sum, point);
	EACH_VALUE (const struct log_timeline, point, other)
		log_add(LOG_TIMELINE, &other_sum, point);
	return sum.allocations != other_sum.allocations ? sum.allocations > other_sum.allocations
	                                                : sum.end_ns > other_sum.end_ns;
}

static void spike_free(void *spike)
{
	g_array_unref(((struct spike *)spike)->steps);
	g_free(spike);
}

static int slower_spike(const void *left, const void *right)
{
	const struct spike *a = *(void *const *)left, *b = *(void *const *)right;
	return COMPARE(b->line.duration_ns, a->line.duration_ns);
}

static void end_spike(struct sink *sink)
{
	if (!sink->spike)
		return;
	struct name *name = profile_name(sink->profile, sink->spike->line.name);
	if (!name->spikes)
		name->spikes = g_ptr_array_new_with_free_func(spike_free);
	ADD(name->spikes_seen, sink->spike->line.seen);
	g_ptr_array_add(name->spikes, g_steal_pointer(&sink->spike));
	g_ptr_array_sort(name->spikes, slower_spike);
	g_ptr_array_set_size(name->spikes, (gint)MIN(name->spikes->len, SPIKES_KEPT));
}

void sink_free(void *data)
{
	struct sink *sink = data;
	GArray *kept = sink->profile->timeline;
	end_spike(sink);
	footprints_end_log(sink->open->footprints, sink->process);
	if (is_busier(sink->timeline, kept))
		g_array_append_vals(g_array_set_size(kept, 0), sink->timeline->data,
		                    sink->timeline->len);
	g_array_unref(sink->timeline);
	g_hash_table_unref(sink->modules);
	g_string_free(sink->key, true);
	g_free(sink);
}

static const char *real_name(const struct sink *sink, const char *logged)
{
	const char *name = g_hash_table_lookup(sink->function_names, logged);
	return name ? name : logged;
}

/* Makes the strings of a line's struct the profile's own, so that the struct can be kept. */
static void *own_strings(struct sink *sink, enum log_type type, void *line)
{
	const struct log_schema *schema = &log_schemas[type];
	for (const struct log_key *key = schema->keys; key < schema->keys + schema->key_count;
	     key++) {
		const char **text = (const char **)((char *)line + key->offset);
		if (key->value == VALUE_TEXT)
			*text = profile_string(sink->profile, real_name(sink, *text));
	}
	return line;
}

/* A process's texts are repeated in each of its parts, and in each of its rows of JSON Lines. */
static size_t process_bytes(const struct log_process *process)
{
	return process ? strlen(process->exe) + strlen(process->host) + strlen(process->build) +
	                         strlen(process->allocator)
	               : 0;
}

struct log_process *sink_add_process(struct sink *sink, const struct log_process *process)
{
	expansion_add_rows(sink->expansion, process_bytes(process));
	struct log_process *copy =
	        own_strings(sink, LOG_PROCESS, g_memdup2(process, sizeof *process));
	g_ptr_array_add(sink->profile->processes, copy);
	return copy;
}

static struct node *descend(struct sink *sink, struct node *node, const char *path)
{
	enum { NODE_BYTES = 512, NAME_BYTES = 16 };
	const size_t row_bytes = NODE_BYTES + process_bytes(sink->process) + sink->key->len;
	g_auto(GStrv) names = g_strsplit(path, "/", PATH_DEPTH_LIMIT + 1);
	for (char **name = names; node && *name; name++) {
		const guint nodes = sink->profile->nodes->len;
		percent_decode(*name);
		node = **name && node->depth < PATH_DEPTH_LIMIT
		               ? profile_child(sink->profile, node, real_name(sink, *name))
		               : NULL;
		if (node && sink->profile->nodes->len > nodes)
			expansion_add_rows(sink->expansion,
			                   row_bytes + (size_t)NAME_BYTES * node->depth);
	}
	return node;
}

/* One node may be entered as several kinds. A stage goes first, then a leaf, then the lowest. */
static void note_kind(struct node *node, enum kind kind)
{
	const bool is_settled = node->kind == KIND_STAGE || node->kind == KIND_LEAF;
	if (!node->has_kind || kind == KIND_STAGE ||
	    (!is_settled && (kind == KIND_LEAF || kind < node->kind)))
		node->kind = kind;
	node->has_kind = true;
}

static struct node *node_at(struct sink *sink, const struct log_location *at)
{
	const char *key =
	        g_string_append(g_string_append_c(g_string_assign(sink->key, at->stage), ' '),
	                        at->bucket)
	                ->str;
	expansion_add_rows(sink->expansion, sink->key->len);
	struct node *node = g_hash_table_lookup(sink->open->nodes_by_text, key);
	if (node || !*at->stage)
		return node;
	node = descend(sink, sink->profile->root,
	               g_str_equal(at->stage, ROOT_NAME) ? "" : at->stage);
	if (node && node->parent)
		note_kind(node, KIND_STAGE);
	node = descend(sink, node, at->bucket);
	g_hash_table_insert(sink->open->nodes_by_text, g_strdup(key), node);
	return node;
}

static struct costs *costs_of(struct node *node, uint64_t borrowed)
{
	enum role role = ROLE_OWN;
	if (borrowed && node->parent && borrowed >= node->depth - 1)
		role = borrowed < node->depth ? ROLE_GRAFTED : ROLE_BORROWED;
	if (!node->costs[role])
		node->costs[role] = g_new0(struct costs, 1);
	return node->costs[role];
}

static void add_profile(struct sink *sink, struct node *node, const struct log_profile *line)
{
	const int kind = word_index(kind_names, KIND_CACHE_HIT, line->kind);
	log_add(LOG_PROFILE, &costs_of(node, line->borrowed)->sums, line);
	node->open |= line->open != 0;
	if (kind < 0 || !node->parent)
		return;
	note_kind(node, (enum kind)kind);
	/* A merged log has lost each line's kind, and has these two sums in wall.flat instead. */
	if (sink->process && kind == KIND_BLOCKED)
		ADD(node->name->flat.blocked_ns, line->exclusive_ns);
	if (sink->process && kind == KIND_CACHE_LOAD)
		ADD(node->name->flat.load_ns, line->exclusive_ns);
}

/* The ticks are a sample of CPU time. Older logs lack that, and their looks sampled a thread's
 * life.
 */
static void add_thread(struct profile *profile, struct log_thread line)
{
	const int64_t ns =
	        line.cpu_ns.present ? line.cpu_ns.value : (int64_t)MIN(line.thread_ns, INT64_MAX);
	line.cpu_ns = (struct log_optional){
	        CLAMP(ns, 0, INT64_MAX - profile->observation.cpu_ns.value), true};
	/* A thread that ran this long would have met a tick, if it had any. */
	const int64_t several_ticks_ns = 50000000;
	if (!line.looks && ns > several_ticks_ns)
		line.unwatched_ns = (uint64_t)ns;
	log_add(LOG_THREAD, &profile->observation, &line);
}

static const char *add_sample(const struct sink *sink, struct node *node,
                              const struct log_sample *line)
{
	if (line->samples > line->events || !line->weight || line->squares_ns2 < 0)
		return "more samples than events, a weight of 0 or negative squares";
	const int op = line->at.of_allocator ? word_index(op_names, OP_LEAF, line->op) : OP_LEAF;
	struct stratum stratum = {.op = (enum op)MAX(op, 0),
	                          .sums.weight = line->weight,
	                          .calibration_ns = line->calibration_ns * (double)line->events};
	log_add(LOG_SAMPLE, &stratum.sums, line);
	expansion_add_stratum(sink->expansion, &stratum);
	costs_add_stratum(costs_of(node, line->borrowed), &stratum);
	return NULL;
}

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

static const char *add_stall(struct sink *sink, struct node *node, const struct log_stall *line)
{
	GArray *stalls = sink->profile->stalls;
	struct stall stall = {node, *line, parse_frames(sink, node, line->frames.text)};
	if (!stall.stack)
		return bad_frames;
	own_strings(sink, LOG_STALL, &stall.line);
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
static const char *add_site(struct sink *sink, struct node *node, const struct log_site *line)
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

static const char *add_holding(struct sink *sink, struct node *node, const struct log_holding *line)
{
	struct site *site = parse_site(sink, node,
	                               &(struct log_site){.kind = line->kind,
	                                                  .inherited = line->inherited,
	                                                  .frames = line->frames});
	return site ? footprints_add_holding(sink->open->footprints, site, line) : bad_frames;
}

static const char *add_to_node(struct sink *sink, const struct log_line *line)
{
	struct node *node = node_at(sink, &line->at);
	if (!node)
		return bad_path;
	if (line->type == LOG_SITE)
		return add_site(sink, node, &line->site);
	if (line->type == LOG_HOLDING)
		return add_holding(sink, node, &line->holding);
	if (line->type == LOG_SAMPLE)
		return add_sample(sink, node, &line->sample);
	if (line->type == LOG_STALL)
		return add_stall(sink, node, &line->stall);
	if (line->type == LOG_PROFILE) {
		add_profile(sink, node, &line->profile);
	} else {
		const int op = word_index(op_names, OP_LEAF, line->observed.op);
		log_add(LOG_OBSERVED,
		        &costs_of(node, line->observed.borrowed)
		                 ->observed[op < 0 ? OP_UNKNOWN : op],
		        &line->observed);
	}
	return NULL;
}

static void add_module(struct sink *sink, const struct log_module *line)
{
	struct module *module = profile_module(sink->profile, line->path, line->build);
	g_hash_table_insert(sink->modules, GSIZE_TO_POINTER(line->module), module);
	sink->modules_hash =
	        hash_word(hash_word(sink->modules_hash, line->module), (uintptr_t)module);
}

static const char *add_symbol(struct sink *sink, struct log_symbol line)
{
	const struct module *module = module_of(sink, line.module);
	void *const offset = GSIZE_TO_POINTER(line.offset);
	if (!module)
		return unknown_module;
	if (!g_hash_table_contains(module->symbols, offset))
		g_hash_table_insert(module->symbols, offset,
		                    g_array_new(false, false, sizeof(struct symbol)));
	GArray *symbols = g_hash_table_lookup(module->symbols, offset);
	own_strings(sink, LOG_SYMBOL, &line);
	/* Otherwise another log has given this frame already. */
	if (line.parent == symbols->len)
		g_array_append_vals(
		        symbols, &(struct symbol){line.function, line.file, line.line, line.origin},
		        1);
	return NULL;
}

static const char *add_function(struct sink *sink, const struct log_function *line)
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

static void add_name(struct sink *sink, const struct log_name *line)
{
	struct log_name *source = &profile_name(sink->profile, line->name)->source;
	if (source->file && *source->file)
		return;
	*source = *line;
	own_strings(sink, LOG_NAME, source);
}

static const char *add_flat(struct sink *sink, const struct log_flat *line)
{
	struct name *name = profile_name(sink->profile, real_name(sink, line->name));
	log_add(LOG_FLAT, &name->flat, line);
	for (const char *at = line->histogram.text; *at; at += *at == ',' ? 1 : 0) {
		uint64_t floor, count;
		at = scan_unsigned(at, &floor);
		at = at && *at == ':' ? scan_unsigned(at + 1, &count) : NULL;
		if (!at)
			return "a histogram that is not a list of NS:COUNT";
		const uint32_t bucket = histogram_bucket(floor);
		if (!name->histogram)
			name->histogram = g_array_new(false, true, sizeof count);
		g_array_set_size(name->histogram, MAX(name->histogram->len, bucket + 1));
		ADD(g_array_index(name->histogram, uint64_t, bucket), count);
	}
	return NULL;
}

static void add_counter(struct sink *sink, const struct log_counter *line)
{
	const int kind = word_index(kind_names, KINDS, line->kind);
	const struct counter like = {.name = line->name,
	                             .kind = kind < KIND_CACHE_HIT ? KIND_COUNT : (enum kind)kind,
	                             .keyed = line->key.present,
	                             .key = line->key.value};
	amounts_add(&profile_counter(sink->profile, like)->amounts, &line->amounts);
}

static void add_wrap(struct sink *sink, struct log_wrap line)
{
	own_strings(sink, LOG_WRAP, &line);
	if (!g_hash_table_contains(sink->profile->wraps, line.name))
		g_hash_table_insert(sink->profile->wraps, (char *)line.name,
		                    g_memdup2(&line, sizeof line));
	log_add(LOG_WRAP, g_hash_table_lookup(sink->profile->wraps, line.name), &line);
}

static void add_spike(struct sink *sink, struct log_spike line)
{
	end_spike(sink);
	line.pid = sink->process ? sink->process->pid : line.pid;
	sink->spike = g_new(struct spike, 1);
	*sink->spike = (struct spike){line, g_array_new(false, false, sizeof(struct log_step))};
	own_strings(sink, LOG_SPIKE, &sink->spike->line);
}

static const char *add_step(struct sink *sink, struct log_step line)
{
	GArray *steps = sink->spike ? sink->spike->steps : NULL;
	if (!steps || steps->len == SPIKE_STEPS || line.parent >= MAX(steps->len, 1))
		return "a step with no spike or parent before it";
	g_array_append_vals(steps, own_strings(sink, LOG_STEP, &line), 1);
	return NULL;
}

static void add_event(struct sink *sink, struct log_event line)
{
	if (sink->process) {
		line.start_ns += sink->process->start_ns;
		line.pid = sink->process->pid;
	}
	if (sink->options->events)
		g_array_append_vals(sink->profile->events, own_strings(sink, LOG_EVENT, &line), 1);
}

static void add_size(struct profile *profile, const struct log_size *line)
{
	const guint bucket = MIN(g_bit_storage(line->up_to_bytes), SIZE_BUCKETS) - 1;
	profile->sizes[bucket].up_to_bytes = UINT64_C(1) << bucket;
	log_add(LOG_SIZE, &profile->sizes[bucket], line);
}

const char *sink_add(struct sink *sink, const struct log_line *line)
{
	struct profile *profile = sink->profile;
	switch (line->type) {
		/* clang-format off */
	case LOG_SITE: case LOG_SAMPLE: case LOG_PROFILE: case LOG_OBSERVED: case LOG_STALL: case LOG_HOLDING:
		return add_to_node(sink, line);
	case LOG_SYMBOL:   return add_symbol(sink, line->symbol);
	case LOG_FUNCTION: return add_function(sink, &line->function);
	case LOG_FLAT:     return add_flat(sink, &line->flat);
	case LOG_STEP:     return add_step(sink, line->step);
	case LOG_MEMORY:   return footprints_add_memory(sink->open->footprints, sink->process, &line->memory);
	case LOG_MODULE:   add_module(sink, &line->module); break;
	case LOG_NAME:     add_name(sink, &line->name); break;
	case LOG_COUNTER:  add_counter(sink, &line->counter); break;
	case LOG_WRAP:     add_wrap(sink, line->wrap); break;
	case LOG_SPIKE:    add_spike(sink, line->spike); break;
	case LOG_EVENT:    add_event(sink, line->event); break;
	case LOG_SIZE:     add_size(profile, &line->size); break;
	case LOG_MEMBER:   sink_add_process(sink, &line->member); break;
	case LOG_THREAD:   add_thread(profile, line->thread); break;
	case LOG_TOUCH:    log_add(LOG_TOUCH, &profile->touch, &line->touch); break;
	case LOG_TRACE:    log_add(LOG_TRACE, &profile->trace, &line->trace); break;
		/* clang-format on */
	case LOG_HEAP:
		profile->has_heap = true;
		log_add(LOG_HEAP, &profile->heap, &line->heap);
		break;
	case LOG_MERGED:
		log_add(LOG_MERGED, &profile->unlisted, &line->merged);
		if (line->merged.mode && *line->merged.mode)
			profile->unlisted.mode = mode_names[MODE_SAMPLED];
		break;
	case LOG_TIMELINE:
		if (sink->timeline->len < TIMELINE_POINTS)
			g_array_append_val(sink->timeline, line->timeline);
		break;
	case LOG_WARNING:
		profile_warn(profile, line->warning.count, warning_problem(&line->warning), "%s",
		             line->warning.text);
		break;
	default:
		break;
	}
	return NULL;
}
