/* The rows of the tree, and the counters. */
#include "reader/rows.h"

#include <string.h>

struct target *target_new(struct profile *profile, const struct read_options *options)
{
	struct target *target = g_new0(struct target, 1);
	target->profile = profile;
	target->options = options;
	target->modules = g_hash_table_new(NULL, NULL);
	target->sites = g_hash_table_new(NULL, NULL);
	target->function_names = g_hash_table_new(g_str_hash, g_str_equal);
	target->nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	target->last_path = g_string_new(NULL);
	target->timeline = g_array_new(false, false, sizeof(struct record_point));
	return target;
}

static uint64_t timeline_end(const GArray *timeline)
{
	return timeline->len
	               ? g_array_index(timeline, struct record_point, timeline->len - 1).end_ns
	               : 0;
}

void target_flush(struct target *target)
{
	if (target->spike)
		profile_add_spike(target->profile, g_steal_pointer(&target->spike));
	if (timeline_end(target->timeline) > timeline_end(target->profile->timeline)) {
		GArray *shorter = target->profile->timeline;
		target->profile->timeline = target->timeline;
		target->timeline = shorter;
	}
	g_array_set_size(target->timeline, 0);
	g_hash_table_remove_all(target->modules);
	target->numbering = 0;
	target->process = NULL;
}

void target_free(void *data)
{
	struct target *target = data;
	target_flush(target);
	g_hash_table_unref(target->modules);
	g_hash_table_unref(target->sites);
	g_hash_table_unref(target->function_names);
	g_hash_table_unref(target->nodes);
	g_string_free(target->last_path, true);
	g_array_unref(target->timeline);
	g_free(target);
}

const char *target_name(const struct target *target, const char *logged)
{
	const char *resolved = g_hash_table_size(target->function_names)
	                               ? g_hash_table_lookup(target->function_names, logged)
	                               : NULL;
	return resolved ? resolved : logged;
}

static struct node *descend(struct target *target, struct node *node, const char *path,
                            size_t length)
{
	g_autofree char *copy = g_strndup(path, length);
	char *rest = copy;
	for (char *name; node && (name = strsep(&rest, "/"));) {
		percent_decode(name);
		node = *name && node->depth < PATH_DEPTH_LIMIT
		               ? profile_child(target->profile, node, target_name(target, name))
		               : NULL;
	}
	return node;
}

/* The length of a bucket's path without the reserved word that may end it. */
static size_t without_ending(const char *bucket, size_t length, const char *word)
{
	const size_t size = strlen(word), rest = length - size;
	if (length < size || memcmp(bucket + rest, word, size) != 0 ||
	    (rest && bucket[rest - 1] != '/'))
		return length;
	return rest ? rest - 1 : 0;
}

static struct node *node_at(struct target *target, const char *stage, const char *bucket,
                            bool *is_allocator)
{
	const size_t whole = strlen(bucket), stage_length = strlen(stage);
	size_t length = without_ending(bucket, whole, "allocation");
	*is_allocator = length < whole;
	length = *is_allocator ? length : without_ending(bucket, whole, "other");

	/* A node's lines come together. */
	GString *path = target->last_path;
	if (target->last_node && path->len == stage_length + 1 + length &&
	    memcmp(path->str, stage, stage_length) == 0 && path->str[stage_length] == ' ' &&
	    memcmp(path->str + stage_length + 1, bucket, length) == 0)
		return target->last_node;
	g_string_append_len(g_string_append_c(g_string_assign(path, stage), ' '), bucket,
	                    (gssize)length);
	struct node *node = g_hash_table_lookup(target->nodes, path->str);
	if (!node && whole) {
		node = target->profile->root;
		if (strcmp(stage, "process") != 0 &&
		    (node = descend(target, node, stage, stage_length)))
			node->kinds |= 1U << KIND_STAGE;
		if (node && length)
			node = descend(target, node, bucket, length);
		if (node)
			g_hash_table_insert(target->nodes, g_strdup(path->str), node);
	}
	return target->last_node = node;
}

struct node *target_node(struct target *target, const struct fields *fields, bool *is_allocator)
{
	return node_at(target, TEXT(fields, stage), TEXT(fields, bucket),
	               is_allocator ? is_allocator : &(bool){false});
}

static struct costs *costs_of(struct node *node, const struct fields *fields)
{
	const uint64_t borrowed = UNSIGNED(fields, borrowed);
	return &node->costs[!borrowed || borrowed + 1 < node->depth || !node->parent ? ROLE_OWN
	                    : borrowed < node->depth                                 ? ROLE_GRAFTED
	                                             : ROLE_BORROWED];
}

static const char bad_path[] = "a path with an empty name or more than 1024 names";

#define ADD(sum, value) ((sum) = add_saturating(sum, value))

/* A headerless log has a block of flat buckets for each run of a stage. */
static void add_flat_profile(struct target *target, struct node *node, bool is_allocator,
                             const struct fields *fields)
{
	struct costs *costs = &node->costs[ROLE_OWN];
	const uint64_t own = UNSIGNED(fields, exclusive_ns), calls = UNSIGNED(fields, calls);
	const char *mode = TEXT(fields, mode);
	node->flat = true;
	target->profile->headerless_timed |= !strcmp(mode, "3") || !strcmp(mode, "4") ||
	                                     !strcmp(mode, "full") || !strcmp(mode, "sampled");
	ADD(costs->exclusive_ns, own);
	if (is_allocator) {
		ADD(costs->allocations, calls);
		if (calls)
			costs_add_stratum(costs, &(struct stratum){.weight = 1,
			                                           .events = calls,
			                                           .samples = calls,
			                                           .raw_ns = own,
			                                           .corrected_ns = (double)own});
	} else if (strcmp(TEXT(fields, bucket), "other") == 0) {
		ADD(costs->calls, 1);
		ADD(costs->inclusive_ns, UNSIGNED(fields, total_ns));
		ADD(target->profile->headerless_ns, UNSIGNED(fields, total_ns));
		if (node->parent)
			ADD(node->parent->costs[ROLE_OWN].inclusive_ns, UNSIGNED(fields, total_ns));
	} else {
		ADD(costs->calls, calls);
		ADD(costs->inclusive_ns, UNSIGNED(fields, inclusive_ns));
	}
}

static const char *add_profile(struct target *target, const struct fields *fields)
{
	bool is_allocator;
	struct node *node = target_node(target, fields, &is_allocator);
	if (!node)
		return bad_path;
	if (!HAS(fields, kind)) {
		add_flat_profile(target, node, is_allocator, fields);
		return NULL;
	}
	struct costs *costs = costs_of(node, fields);
	const int kind = word_index(kind_names, KIND_CACHE_HIT, TEXT(fields, kind));
	ADD(costs->calls, UNSIGNED(fields, calls));
	ADD(costs->exclusive_ns, UNSIGNED(fields, exclusive_ns));
	ADD(costs->inclusive_ns, UNSIGNED(fields, inclusive_ns));
	ADD(costs->allocations, UNSIGNED(fields, allocations));
	ADD(costs->frees, UNSIGNED(fields, frees));
	ADD(costs->bytes, UNSIGNED(fields, bytes));
	ADD(costs->probe_ns, UNSIGNED(fields, probe_ns));
	ADD(costs->subtree_probe_ns, UNSIGNED(fields, subtree_probe_ns));
	node->open |= UNSIGNED(fields, open) != 0;
	node->flat |= UNSIGNED(fields, flat) != 0;
	node->overlap_ns += REAL(fields, overlap_ns);
	node->has_rss |= HAS(fields, rss_delta_bytes);
	node->rss_delta_bytes = (int64_t)((uint64_t)node->rss_delta_bytes +
	                                  (uint64_t)SIGNED(fields, rss_delta_bytes));

	/* One node may be entered as several kinds. Waiting and loading are summed by name, and a
	 * merged log has those sums in wall.flat. */
	const bool is_aside = (kind == KIND_BLOCKED || kind == KIND_CACHE_LOAD) && target->process;
	if (is_aside && node->name)
		ADD(*(kind == KIND_BLOCKED ? &node->name->blocked_ns : &node->name->load_ns),
		    UNSIGNED(fields, exclusive_ns));
	if (kind >= 0 && node->parent)
		node->kinds |= 1U << kind;
	return NULL;
}

static const char *add_sample(struct target *target, const struct fields *fields)
{
	bool is_allocator;
	struct node *node = target_node(target, fields, &is_allocator);
	const uint64_t events = UNSIGNED(fields, events);
	if (!node)
		return bad_path;
	if (UNSIGNED(fields, samples) > events || !UNSIGNED(fields, weight) ||
	    REAL(fields, squares_ns2) < 0)
		return "more samples than events, a weight of 0 or negative squares";
	const struct stratum stratum = {
	        .op = (uint8_t)(is_allocator
	                                ? MAX(word_index(op_names, OP_LEAF, TEXT(fields, op)), 0)
	                                : OP_LEAF),
	        .class = (uint8_t)MAX(word_index(class_names, CLASSES, TEXT(fields, class)), 0),
	        .weight = UNSIGNED(fields, weight),
	        .events = events,
	        .samples = UNSIGNED(fields, samples),
	        .preempted = UNSIGNED(fields, preempted),
	        .raw_ns = UNSIGNED(fields, raw_ns),
	        .corrected_ns = REAL(fields, corrected_ns),
	        .squares_ns2 = REAL(fields, squares_ns2),
	        .cubes_ns3 = REAL(fields, cubes_ns3),
	        .calibration_ns = REAL(fields, calibration_ns) * (double)events,
	};
	struct costs *costs = costs_of(node, fields);
	costs_add_stratum(costs, &stratum);
	/* Without a thread, the line is of the headerless kind, and nothing else counts its events.
	 */
	if (!HAS(fields, thread)) {
		ADD(*(is_allocator ? &costs->allocations : &costs->calls), events);
		target->profile->headerless_timed |= is_allocator;
		node->kinds |= is_allocator ? 0 : 1U << KIND_LEAF;
	}
	return NULL;
}

static const char *add_observed(struct target *target, const struct fields *fields)
{
	struct node *node = target_node(target, fields, NULL);
	if (!node)
		return bad_path;
	struct costs *costs = costs_of(node, fields);
	ADD(costs->hits, UNSIGNED(fields, hits));
	costs->observed_ns += REAL(fields, allocator_ns) - (double)UNSIGNED(fields, probe_ns);
	costs->observed_squares += REAL(fields, squares_ns2);
	return NULL;
}

const char *rows_add_overlaps(struct target *target, char *pairs)
{
	static const char prefix[] = "allocation_in_";
	g_auto(GStrv) words = g_strsplit_set(pairs, " \t", -1);
	const char *stage = "";
	for (char **word = words; *word; word++)
		if (g_str_has_prefix(*word, "stage="))
			stage = *word + strlen("stage=");
	for (char **word = words; *word; word++) {
		char *value = g_str_has_prefix(*word, prefix) ? strstr(*word, "_ns=") : NULL;
		double ns;
		if (!value)
			continue;
		const char *end = scan_real(value + strlen("_ns="), &ns);
		*value = '\0';
		struct node *node = end && !*end ? node_at(target, stage, *word + strlen(prefix),
		                                           &(bool){false})
		                                 : NULL;
		if (!node)
			return "an overlap without a stage or a number";
		node->overlap_ns += ns;
	}
	return NULL;
}

static const char *add_thread(struct target *target, const struct fields *fields)
{
	struct watching *watching = &target->profile->watching;
	ADD(watching->thread_ns, UNSIGNED(fields, thread_ns));
	ADD(watching->looks, UNSIGNED(fields, looks));
	ADD(watching->watched_ns, UNSIGNED(fields, watched_ns));
	ADD(watching->ran_ns, UNSIGNED(fields, ran_ns));
	ADD(watching->waited_ns, UNSIGNED(fields, waited_ns));
	return NULL;
}

static const char *add_name(struct target *target, const struct fields *fields)
{
	struct name *name = profile_name(target->profile, TEXT(fields, name));
	if (name->file && *name->file)
		return NULL;
	name->category = profile_string(target->profile, TEXT(fields, category));
	name->module = profile_string(target->profile, TEXT(fields, module));
	name->file = profile_string(target->profile, TEXT(fields, file));
	name->line = UNSIGNED(fields, line);
	return NULL;
}

static const char *add_flat(struct target *target, const struct fields *fields)
{
	struct name *name = profile_name(target->profile, target_name(target, TEXT(fields, name)));
	ADD(name->flat_ns, UNSIGNED(fields, inclusive_ns));
	ADD(name->blocked_ns, UNSIGNED(fields, blocked_ns));
	ADD(name->load_ns, UNSIGNED(fields, load_ns));
	name->longest_ns = MAX(name->longest_ns, UNSIGNED(fields, max_ns));
	for (const char *at = TEXT(fields, histogram); *at; at += *at == ',') {
		uint64_t floor, count;
		if (!(at = scan_unsigned(at, &floor)) || *at != ':' ||
		    !(at = scan_unsigned(at + 1, &count)))
			return "a histogram that is not a list of NS:COUNT";
		const uint32_t bucket = histogram_bucket(floor);
		if (!name->histogram)
			name->histogram = g_array_new(false, true, sizeof count);
		g_array_set_size(name->histogram, MAX(name->histogram->len, bucket + 1));
		ADD(g_array_index(name->histogram, uint64_t, bucket), count);
	}
	return NULL;
}

static const char *add_counter(struct target *target, const struct fields *fields)
{
	const int kind = word_index(kind_names, KINDS, TEXT(fields, kind));
	const int64_t key = SIGNED(fields, key);
	struct counter *counter =
	        profile_counter(target->profile, TEXT(fields, name),
	                        kind < KIND_CACHE_HIT ? KIND_COUNT : (enum kind)kind,
	                        HAS(fields, key) ? &key : NULL);
	amounts_add(&counter->amounts,
	            &(struct record_amounts){UNSIGNED(fields, count), UNSIGNED(fields, total),
	                                     UNSIGNED(fields, max)});
	return NULL;
}

void rows_add_perf_counter(struct profile *profile, const char *name, uint64_t value)
{
	static const char family[] = "decision.";
	const bool is_maximum = strstr(name, "max_") || g_str_has_suffix(name, "_max");
	int64_t key;
	const char *rest =
	        g_str_has_prefix(name, family) ? scan_signed(name + strlen(family), &key) : NULL;
	const bool keyed = rest && rest[0] == '.' && rest[1];
	g_autofree char *unkeyed = keyed ? g_strconcat(family, rest + 1, NULL) : NULL;
	struct counter *counter =
	        profile_counter(profile, keyed ? unkeyed : name,
	                        is_maximum ? KIND_HIGH_WATER : KIND_COUNT, keyed ? &key : NULL);
	amounts_add(&counter->amounts, &(struct record_amounts){1, value, value});
}

static const char *add_warning(struct target *target, const struct fields *fields)
{
	profile_warn(target->profile, UNSIGNED(fields, count), WARNING_LOGGED, "%s",
	             TEXT(fields, text));
	return NULL;
}

static const char *add_wrap(struct target *target, const struct fields *fields)
{
	const char *pattern = profile_string(target->profile, TEXT(fields, name));
	struct wrap *wrap = g_hash_table_lookup(target->profile->wraps, pattern);
	if (!wrap)
		g_hash_table_insert(target->profile->wraps, (char *)pattern,
		                    wrap = g_new0(struct wrap, 1));
	wrap->pattern = pattern;
	wrap->found |= UNSIGNED(fields, found) != 0;
	wrap->called |= UNSIGNED(fields, called) != 0;
	return NULL;
}

static const struct row_type tree_row_types[] = {
        {"sample",
         add_sample,
         {KEY_stage, KEY_bucket, KEY_events, KEY_samples, KEY_corrected_ns, KEY_weight}},
        {"profile",
         add_profile,
         {KEY_stage, KEY_bucket, KEY_exclusive_ns, KEY_inclusive_ns, KEY_calls}},
        {"observed", add_observed, {KEY_stage, KEY_bucket, KEY_hits}},
        {"thread", add_thread, {KEY_thread_ns}},
        {"name", add_name, {KEY_name}},
        {"flat", add_flat, {KEY_name}},
        {"counter", add_counter, {KEY_name, KEY_count, KEY_total, KEY_max}},
        {"warning", add_warning, {KEY_text}},
        {"wrap", add_wrap, {KEY_name}},
        {0},
};

const struct row_type *row_type_of(const char *name, size_t length)
{
	const struct row_type *const tables[] = {tree_row_types, detail_row_types};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		for (const struct row_type *type = tables[i]; type->name; type++)
			if (type->name[0] == name[0] && strncmp(type->name, name, length) == 0 &&
			    !type->name[length])
				return type;
	return NULL;
}
