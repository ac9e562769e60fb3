#include "profile/write.h"

#include <stdio.h>

static void enlarge(struct writer *writer)
{
	GString *string = g_string_set_size(writer->context, 2 * writer->size + BUFSIZ);
	writer->buffer = string->str;
	writer->size = string->len;
}

struct writer string_writer(void)
{
	return (struct writer){.make_room = enlarge, .context = g_string_new(NULL)};
}

GString *string_writer_end(struct writer *writer)
{
	return g_string_truncate(writer->context, writer->used);
}

struct writing {
	const struct profile *profile;
	struct log_writer out;
	GHashTable *module_ids;
	const char *names[PATH_DEPTH_LIMIT];
	uint64_t frames[STACK_DEPTH_LIMIT];
};

/* The result holds until the next call. */
static struct log_location location_of(struct writing *w, const struct node *node)
{
	struct log_location at = {.names = w->names, .depth = node->depth};
	for (; node->parent; node = node->parent) {
		w->names[node->depth - 1] = node->name->text;
		at.in_stage = node->kind == KIND_STAGE;
	}
	return at;
}

static void write_costs(struct writing *w, const struct node *node, enum role role)
{
	const struct costs *costs = node->costs[role];
	const uint64_t borrowed[] = {
	        [ROLE_GRAFTED] = node->depth - 1, [ROLE_BORROWED] = node->depth};
	struct log_profile line = costs->sums;
	line.at = location_of(w, node);
	line.kind = kind_names[node->kind];
	line.open = node->open;
	line.borrowed = borrowed[role];
	log_write(&w->out, LOG_PROFILE, &line);

	EACH_VALUE (const struct stratum, stratum, costs->strata) {
		struct log_sample sample = stratum->sums;
		sample.at = line.at;
		sample.at.of_allocator = stratum->op != OP_LEAF;
		sample.calibration_ns = stratum->calibration_ns / (double)MAX(sample.events, 1);
		sample.op = op_names[stratum->op];
		sample.borrowed = line.borrowed;
		log_write(&w->out, LOG_SAMPLE, &sample);
	}
	for (uint32_t op = 0; op <= OP_UNKNOWN; op++) {
		struct log_observed observed = costs->observed[op];
		observed.at = line.at;
		observed.op = op == OP_UNKNOWN ? NULL : op_names[op];
		observed.borrowed = line.borrowed;
		if (observed.hits)
			log_write(&w->out, LOG_OBSERVED, &observed);
	}
}

static void write_header(struct writing *w)
{
	struct log_merged header = w->profile->unlisted;
	header.version = LOG_VERSION;
	log_write(&w->out, LOG_MERGED, &header);
	EACH (const struct log_process, process, w->profile->processes) {
		struct log_process member = *process;
		member.version = 0;
		member.period = member.snapshot = 0;
		log_write(&w->out, LOG_MEMBER, &member);
	}
	log_write(&w->out, LOG_THREAD, &w->profile->observation);
}

static uint64_t id_of(const struct writing *w, const struct module *module)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(w->module_ids, module));
}

void write_symbols(struct log_writer *out, uint64_t id, const struct module *module)
{
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, module->symbols);
	for (void *offset, *symbols; g_hash_table_iter_next(&iterator, &offset, &symbols);) {
		struct log_symbol line = {.module = id, .offset = GPOINTER_TO_SIZE(offset)};
		EACH_VALUE (const struct symbol, symbol, (GArray *)symbols) {
			line.function = symbol->function;
			line.file = symbol->file;
			line.line = symbol->line;
			line.origin = symbol->origin;
			log_write(out, LOG_SYMBOL, &line);
			line.parent++;
		}
	}
}

static void write_module(struct writing *w, struct module *module)
{
	const uint64_t id = g_hash_table_size(w->module_ids) + 1;
	g_hash_table_insert(w->module_ids, module, GSIZE_TO_POINTER(id));
	log_write(&w->out, LOG_MODULE,
	          &(struct log_module){.module = id, .path = module->path, .build = module->build});
	write_symbols(&w->out, id, module);
}

static void write_name(struct writing *w, const struct name *name)
{
	const struct log_function function = {.name = name->text,
	                                      .module = id_of(w, name->function_module),
	                                      .offset = name->function_offset};
	if (name->function_module)
		log_write(&w->out, LOG_FUNCTION, &function);
	else if (name->source.name)
		log_write(&w->out, LOG_NAME, &name->source);

	struct log_flat flat = name->flat;
	flat.name = name->text;
	if (name->histogram)
		flat.histogram = (struct log_list){.items = (void *)name->histogram->data,
		                                   .count = name->histogram->len};
	if (flat.inclusive_ns)
		log_write(&w->out, LOG_FLAT, &flat);

	for (guint i = 0; name->spikes && i < name->spikes->len; i++) {
		const struct spike *spike = name->spikes->pdata[i];
		struct log_spike line = spike->line;
		line.seen = i ? 0 : name->spikes_seen;
		log_write(&w->out, LOG_SPIKE, &line);
		EACH_VALUE (const struct log_step, step, spike->steps)
			log_write(&w->out, LOG_STEP, step);
	}
}

/* The result holds until the next call. */
static struct log_list frames_of(struct writing *w, const struct site *site)
{
	for (uint32_t i = 0; i < site->depth; i++)
		w->frames[i] = id_of(w, site->frames[i].module) << FRAME_OFFSET_BITS |
		               site->frames[i].offset % (UINT64_C(1) << FRAME_OFFSET_BITS);
	return (struct log_list){.items = w->frames, .count = site->depth};
}

static const char *kind_key(const struct site *site)
{
	return site->kind == SITE_HEAP ? NULL : site_kind_names[site->kind];
}

static void write_site(struct writing *w, const struct site *site)
{
	struct log_site line = {.at = location_of(w, site->node),
	                        .kind = kind_key(site),
	                        .overflow = site->overflow,
	                        .inherited = site->inherited,
	                        .trims = site->trims,
	                        .frees = site->frees,
	                        .frames = frames_of(w, site)};
	measures_add(line.measures, site->measures);
	log_write(&w->out, LOG_SITE, &line);
}

static struct log_list list_of(const GArray *history)
{
	return (struct log_list){.points = (void *)history->data, .count = history->len};
}

static void write_footprint(struct writing *w, const struct footprint *footprint)
{
	struct log_memory line = footprint->memory;
	line.pid = footprint->process ? footprint->process->pid : 0;
	line.start_ns = footprint->start_ns;
	line.history = list_of(footprint->history);
	line.owners = list_of(footprint->owners);
	log_write(&w->out, LOG_MEMORY, &line);
	EACH_VALUE (const struct holding, holding, footprint->holdings)
		log_write(&w->out, LOG_HOLDING,
		          &(struct log_holding){.at = location_of(w, holding->site->node),
		                                .kind = kind_key(holding->site),
		                                .inherited = holding->site->inherited,
		                                .peak_bytes = round_unsigned(holding->peak_bytes),
		                                .end_bytes = round_unsigned(holding->end_bytes),
		                                .mean_bytes = round_unsigned(holding->mean_bytes),
		                                .bytes_per_s = holding->bytes_per_s,
		                                .frames = frames_of(w, holding->site)});
}

static void write_tables(struct writing *w)
{
	g_autoptr(GPtrArray) modules = sorted_values(w->profile->modules, NULL);
	g_autoptr(GPtrArray) names = sorted_values(w->profile->names, NULL);
	g_autoptr(GPtrArray) counters = sorted_values(w->profile->counters, NULL);
	EACH (struct module, module, modules)
		write_module(w, module);
	EACH (const struct name, name, names)
		write_name(w, name);
	EACH (const struct counter, counter, counters) {
		const struct log_counter line = {.name = counter->name,
		                                 .kind = kind_names[counter->kind],
		                                 .key = {counter->key, counter->keyed},
		                                 .amounts = counter->amounts};
		log_write(&w->out, LOG_COUNTER, &line);
	}
	EACH (const struct node, node, w->profile->nodes)
		for (enum role role = 0; role < ROLES; role++)
			if (node->costs[role])
				write_costs(w, node, role);
	if (w->profile->has_heap)
		log_write(&w->out, LOG_HEAP, &w->profile->heap);
	if (w->profile->touch.processes)
		log_write(&w->out, LOG_TOUCH, &w->profile->touch);
	for (size_t i = 0; i < SIZE_BUCKETS; i++)
		if (w->profile->sizes[i].allocations.sum > 0)
			log_write(&w->out, LOG_SIZE, &w->profile->sizes[i]);
	EACH (const struct site, site, w->profile->sites)
		write_site(w, site);
	EACH (const struct footprint, footprint, w->profile->footprints)
		write_footprint(w, footprint);
}

static void write_events_and_warnings(struct writing *w)
{
	g_autoptr(GPtrArray) wraps = sorted_values(w->profile->wraps, NULL);
	EACH_VALUE (const struct stall, stall, w->profile->stalls) {
		struct log_stall line = stall->line;
		line.at = location_of(w, stall->node);
		line.thread = 0;
		line.frames = frames_of(w, stall->stack);
		log_write(&w->out, LOG_STALL, &line);
	}
	log_write(&w->out, LOG_TRACE, &w->profile->trace);
	EACH_VALUE (const struct log_event, event, w->profile->events)
		log_write(&w->out, LOG_EVENT, event);
	EACH_VALUE (const struct log_timeline, point, w->profile->timeline)
		log_write(&w->out, LOG_TIMELINE, point);
	EACH (const struct log_wrap, wrap, wraps)
		log_write(&w->out, LOG_WRAP, wrap);
	EACH (const struct warning, warning, w->profile->warnings)
		if (warning->problem != PROBLEM_DERIVED)
			log_write(&w->out, LOG_WARNING,
			          &(struct log_warning){.code = problem_codes[warning->problem],
			                                .text = warning->text,
			                                .count = warning->count});
}

GString *profile_write(const struct profile *profile)
{
	struct writer text = string_writer();
	g_autoptr(GHashTable) module_ids = g_hash_table_new(NULL, NULL);
	struct writing w = {
	        .profile = profile, .out = {&text, IN_MERGED_LOG}, .module_ids = module_ids};
	write_header(&w);
	write_tables(&w);
	write_events_and_warnings(&w);
	log_write(&w.out, LOG_END, &(struct log_end){.complete.value = true, .reason = "merged"});
	return string_writer_end(&text);
}
