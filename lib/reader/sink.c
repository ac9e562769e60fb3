#include "reader/sink.h"

#include <string.h>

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

void sink_end_spike(struct sink *sink)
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
	sink_end_spike(sink);
	footprints_end_log(sink->open->footprints, sink->process);
	if (is_busier(sink->timeline, kept))
		g_array_append_vals(g_array_set_size(kept, 0), sink->timeline->data,
		                    sink->timeline->len);
	g_array_unref(sink->timeline);
	g_hash_table_unref(sink->modules);
	g_string_free(sink->key, true);
	g_free(sink);
}

const char *sink_real_name(const struct sink *sink, const char *logged)
{
	const char *name = g_hash_table_lookup(sink->function_names, logged);
	return name ? name : logged;
}

void *sink_own_strings(struct sink *sink, enum log_type type, void *line)
{
	const struct log_schema *schema = &log_schemas[type];
	for (const struct log_key *key = schema->keys; key < schema->keys + schema->key_count;
	     key++) {
		const char **text = (const char **)((char *)line + key->offset);
		if (key->value == VALUE_TEXT)
			*text = profile_string(sink->profile, sink_real_name(sink, *text));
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
	        sink_own_strings(sink, LOG_PROCESS, g_memdup2(process, sizeof *process));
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
		               ? profile_child(sink->profile, node, sink_real_name(sink, *name))
		               : NULL;
		if (node && sink->profile->nodes->len > nodes)
			expansion_add_rows(sink->expansion,
			                   row_bytes + (size_t)NAME_BYTES * node->depth);
	}
	return node;
}

/* One node may be entered as several kinds. A stage goes first, then a leaf, then the lowest. */
void node_note_kind(struct node *node, enum kind kind)
{
	const bool is_settled = node->kind == KIND_STAGE || node->kind == KIND_LEAF;
	if (!node->has_kind || kind == KIND_STAGE ||
	    (!is_settled && (kind == KIND_LEAF || kind < node->kind)))
		node->kind = kind;
	node->has_kind = true;
}

struct node *sink_node_at(struct sink *sink, const struct log_location *at)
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
		node_note_kind(node, KIND_STAGE);
	node = descend(sink, node, at->bucket);
	g_hash_table_insert(sink->open->nodes_by_text, g_strdup(key), node);
	return node;
}
