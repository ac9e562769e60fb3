#include "reader/rows.h"

#include "reader/site_rows.h"
#include "reader/warning_codes.h"

static const char bad_path[] = "a path with an empty name or more than 1024 names";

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
	node_note_kind(node, (enum kind)kind);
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

static const char *add_to_node(struct sink *sink, const struct log_line *line)
{
	struct node *node = sink_node_at(sink, &line->at);
	if (!node)
		return bad_path;
	if (line->type == LOG_SITE)
		return sink_add_site(sink, node, &line->site);
	if (line->type == LOG_HOLDING)
		return sink_add_holding(sink, node, &line->holding);
	if (line->type == LOG_SAMPLE)
		return add_sample(sink, node, &line->sample);
	if (line->type == LOG_STALL)
		return sink_add_stall(sink, node, &line->stall);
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

static void add_name(struct sink *sink, const struct log_name *line)
{
	struct log_name *source = &profile_name(sink->profile, line->name)->source;
	if (source->file && *source->file)
		return;
	*source = *line;
	sink_own_strings(sink, LOG_NAME, source);
}

static const char *add_flat(struct sink *sink, const struct log_flat *line)
{
	struct name *name = profile_name(sink->profile, sink_real_name(sink, line->name));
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
	sink_own_strings(sink, LOG_WRAP, &line);
	if (!g_hash_table_contains(sink->profile->wraps, line.name))
		g_hash_table_insert(sink->profile->wraps, (char *)line.name,
		                    g_memdup2(&line, sizeof line));
	log_add(LOG_WRAP, g_hash_table_lookup(sink->profile->wraps, line.name), &line);
}

static void add_spike(struct sink *sink, struct log_spike line)
{
	sink_end_spike(sink);
	line.pid = sink->process ? sink->process->pid : line.pid;
	sink->spike = g_new(struct spike, 1);
	*sink->spike = (struct spike){line, g_array_new(false, false, sizeof(struct log_step))};
	sink_own_strings(sink, LOG_SPIKE, &sink->spike->line);
}

static const char *add_step(struct sink *sink, struct log_step line)
{
	GArray *steps = sink->spike ? sink->spike->steps : NULL;
	if (!steps || steps->len == SPIKE_STEPS || line.parent >= MAX(steps->len, 1))
		return "a step with no spike or parent before it";
	g_array_append_vals(steps, sink_own_strings(sink, LOG_STEP, &line), 1);
	return NULL;
}

static void add_event(struct sink *sink, struct log_event line)
{
	if (sink->process) {
		line.start_ns += sink->process->start_ns;
		line.pid = sink->process->pid;
	}
	if (sink->options->events)
		g_array_append_vals(sink->profile->events, sink_own_strings(sink, LOG_EVENT, &line),
		                    1);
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
	case LOG_SYMBOL:   return sink_add_symbol(sink, line->symbol);
	case LOG_FUNCTION: return sink_add_function(sink, &line->function);
	case LOG_FLAT:     return add_flat(sink, &line->flat);
	case LOG_STEP:     return add_step(sink, line->step);
	case LOG_MEMORY:   return footprints_add_memory(sink->open->footprints, sink->process, &line->memory);
	case LOG_MODULE:   sink_add_module(sink, &line->module); break;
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
