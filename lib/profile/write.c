#include "profile/write.h"

#include "record/render.h"

#include <string.h>

static void append(struct line_writer *out)
{
	g_string_append_len(out->context, out->buffer, (gssize)out->used);
	out->used = 0;
}

struct line_writer string_writer(GString *string, char *buffer, size_t size)
{
	return (struct line_writer){buffer, size, 0, append, string};
}

struct writing {
	const struct profile *profile;
	struct line_writer *out;
	GHashTable *module_ids;
};

static void put_path(struct line_writer *out, const struct node *node, const struct node *top)
{
	if (node->parent != top) {
		put_path(out, node->parent, top);
		put_text(out, "/");
	}
	put_path_name(out, node->name->text);
}

static void begin_located(struct line_writer *out, const char *record, const struct node *node,
                          bool is_allocator)
{
	const struct node *top = node;
	while (top->depth > 1)
		top = top->parent;
	if (top->parent && top->kind != KIND_STAGE)
		top = top->parent;
	put_text(out, record);
	field_key(out, "stage");
	if (top->name)
		put_path_name(out, top->name->text);
	else
		put_text(out, "process");
	field_key(out, "bucket");
	if (node != top)
		put_path(out, node, top);
	put_text(out, !is_allocator ? (node == top ? "other" : "")
	              : node == top ? "allocation"
	                            : "/allocation");
}

static void end_costs(struct line_writer *out, const struct node *node, enum role role)
{
	field_unsigned(out, "thread", 0);
	field_nonzero(out, "borrowed", role == ROLE_OWN ? 0 : node->depth - (role == ROLE_GRAFTED));
	line_end(out);
}

static void write_strata(struct line_writer *out, const struct node *node, enum role role)
{
	EACH_VALUE (const struct stratum, stratum, node->costs[role].strata) {
		begin_located(out, "wall.sample", node, stratum->op != OP_LEAF);
		field_unsigned(out, "events", stratum->events);
		field_unsigned(out, "samples", stratum->samples);
		field_unsigned(out, "raw_ns", stratum->raw_ns);
		field_real(out, "corrected_ns", stratum->corrected_ns);
		field_real(out, "squares_ns2", stratum->squares_ns2);
		field_unsigned(out, "weight", stratum->weight);
		field_real(out, "calibration_ns",
		           stratum->calibration_ns / (double)MAX(stratum->events, 1));
		field_real(out, "cubes_ns3", stratum->cubes_ns3);
		field_nonzero(out, "preempted", stratum->preempted);
		field_text(out, "op", op_names[stratum->op]);
		field_text(out, "class", class_names[stratum->class]);
		end_costs(out, node, role);
	}
}

static void write_costs(struct line_writer *out, const struct node *node, enum role role)
{
	const struct costs *costs = &node->costs[role];
	if (role != ROLE_OWN && memcmp(costs, &(struct costs){0}, sizeof *costs) == 0)
		return;
	begin_located(out, "wall.profile", node, false);
	field_unsigned(out, "exclusive_ns", costs->exclusive_ns);
	field_unsigned(out, "inclusive_ns", costs->inclusive_ns);
	field_unsigned(out, "calls", costs->calls);
	field_text(out, "kind", kind_names[node->kind]);
	field_nonzero(out, "allocations", costs->allocations);
	field_nonzero(out, "frees", costs->frees);
	field_nonzero(out, "bytes", costs->bytes);
	field_nonzero(out, "probe_ns", costs->probe_ns);
	field_nonzero(out, "subtree_probe_ns", costs->subtree_probe_ns);
	field_nonzero(out, "open", node->open);
	field_nonzero(out, "flat", node->flat);
	if (role == ROLE_OWN && node->overlap_ns != 0)
		field_real(out, "overlap_ns", node->overlap_ns);
	if (role == ROLE_OWN && node->has_rss)
		field_signed(out, "rss_delta_bytes", node->rss_delta_bytes);
	end_costs(out, node, role);
	write_strata(out, node, role);
	if (costs->hits) {
		begin_located(out, "wall.observed", node, false);
		field_unsigned(out, "hits", costs->hits);
		field_real(out, "allocator_ns", costs->observed_ns);
		field_real(out, "squares_ns2", costs->observed_squares);
		end_costs(out, node, role);
	}
}

static void write_header(const struct profile *profile, struct line_writer *out)
{
	put_text(out, "wall.merged");
	field_unsigned(out, "version", LOG_VERSION);
	field_nonzero(out, "total_ns", profile->headerless_ns);
	field_nonzero(out, "count", profile->headerless_logs);
	if (profile->headerless_timed)
		field_text(out, "mode", mode_names[MODE_SAMPLED]);
	line_end(out);
	EACH (const struct process, process, profile->processes) {
		put_text(out, "wall.member");
		field_unsigned(out, "pid", process->pid);
		field_unsigned(out, "ppid", process->ppid);
		field_text(out, "exe", process->exe);
		field_text(out, "mode", mode_names[process->mode]);
		field_unsigned(out, "wall_ns", process->wall_ns);
		field_unsigned(out, "cpu_ns", process->cpu_ns);
		field_unsigned(out, "thread_ns", process->thread_ns);
		field_unsigned(out, "threads", process->threads);
		field_nonzero(out, "cores", process->cores);
		field_nonzero(out, "contended_ns", process->contended_ns);
		field_nonzero(out, "rss_bytes", process->peak_rss_bytes);
		field_text(out, "host", process->host);
		field_unsigned(out, "start_ns", process->start_ns);
		field_text(out, "build", process->build);
		field_text(out, "allocator", process->allocator);
		field_text(out, "stacks", process->stacks);
		field_nonzero(out, "bypassed", process->bypassed);
		field_unsigned(out, "complete", process->complete);
		field_text(out, "reason", process->reason);
		line_end(out);
	}
	put_text(out, "wall.thread");
	field_unsigned(out, "thread_ns", profile->watching.thread_ns);
	field_nonzero(out, "looks", profile->watching.looks);
	field_nonzero(out, "watched_ns", profile->watching.watched_ns);
	field_nonzero(out, "ran_ns", profile->watching.ran_ns);
	field_nonzero(out, "waited_ns", profile->watching.waited_ns);
	line_end(out);
}

static uint64_t id_of(const struct writing *w, const struct module *module)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(w->module_ids, module));
}

static void write_modules(const struct writing *w)
{
	g_autoptr(GPtrArray) modules = sorted_values(w->profile->modules, NULL);
	EACH (struct module, module, modules) {
		g_hash_table_insert(w->module_ids, module,
		                    GSIZE_TO_POINTER(g_hash_table_size(w->module_ids) + 1));
		put_text(w->out, "wall.module");
		field_unsigned(w->out, "module", id_of(w, module));
		field_text(w->out, "path", module->path);
		field_text(w->out, "build", module->build);
		line_end(w->out);

		GHashTableIter iterator;
		void *offset, *value;
		g_hash_table_iter_init(&iterator, module->symbols);
		while (g_hash_table_iter_next(&iterator, &offset, &value)) {
			uint64_t level = 0;
			EACH_VALUE (const struct symbol, symbol, (GArray *)value) {
				put_text(w->out, "wall.symbol");
				field_unsigned(w->out, "module", id_of(w, module));
				field_unsigned(w->out, "offset", GPOINTER_TO_SIZE(offset));
				field_nonzero(w->out, "parent", level++);
				field_text(w->out, "function", symbol->function);
				field_text(w->out, "file", symbol->file);
				field_nonzero(w->out, "line", symbol->line);
				line_end(w->out);
			}
		}
	}
}

static void begin_named(struct line_writer *out, const char *record, const char *name)
{
	put_text(out, record);
	field_text(out, "name", name);
}

static void write_spike(struct line_writer *out, const struct spike *spike, uint64_t seen)
{
	begin_named(out, "wall.spike", spike->name);
	field_unsigned(out, "duration_ns", spike->duration_ns);
	field_unsigned(out, "limit_ns", spike->limit_ns);
	field_unsigned(out, "start_ns", spike->start_ns);
	field_nonzero(out, "seen", seen);
	field_unsigned(out, "pid", spike->pid);
	field_unsigned(out, "thread", spike->thread);
	line_end(out);
	EACH_VALUE (const struct step, step, spike->steps) {
		begin_named(out, "wall.step", step->name);
		field_unsigned(out, "parent", step->parent);
		field_unsigned(out, "calls", step->calls);
		field_unsigned(out, "inclusive_ns", step->inclusive_ns);
		field_unsigned(out, "exclusive_ns", step->exclusive_ns);
		field_nonzero(out, "allocations", step->allocations);
		field_nonzero(out, "stalls", step->stalls);
		field_nonzero(out, "stall_ns", step->stall_ns);
		if (step->label)
			field_text(out, "label", step->label);
		line_end(out);
	}
}

static void write_flat(struct line_writer *out, const struct name *name)
{
	begin_named(out, "wall.flat", name->text);
	field_unsigned(out, "inclusive_ns", name->flat_ns);
	field_nonzero(out, "blocked_ns", name->blocked_ns);
	field_nonzero(out, "load_ns", name->load_ns);
	field_nonzero(out, "max_ns", name->longest_ns);
	const char *separator = " histogram=";
	for (uint32_t i = 0; name->histogram && i < name->histogram->len; i++) {
		if (!g_array_index(name->histogram, uint64_t, i))
			continue;
		put_text(out, separator);
		put_unsigned(out, histogram_floor(i));
		put_text(out, ":");
		put_unsigned(out, g_array_index(name->histogram, uint64_t, i));
		separator = ",";
	}
	line_end(out);
}

static void write_names(const struct writing *w)
{
	struct line_writer *out = w->out;
	g_autoptr(GPtrArray) names = sorted_values(w->profile->names, NULL);
	EACH (const struct name, name, names) {
		if (name->function_module) {
			begin_named(out, "wall.function", name->text);
			field_unsigned(out, "module", id_of(w, name->function_module));
			field_unsigned(out, "offset", name->function_offset);
			line_end(out);
		} else if (name->file) {
			begin_named(out, "wall.name", name->text);
			field_text(out, "category", name->category);
			field_text(out, "module", name->module);
			field_text(out, "file", name->file);
			field_nonzero(out, "line", name->line);
			line_end(out);
		}
		if (name->flat_ns)
			write_flat(out, name);
		for (guint i = 0; name->spikes && i < name->spikes->len; i++)
			write_spike(out, name->spikes->pdata[i], i ? 0 : name->spikes_seen);
	}
	g_autoptr(GPtrArray) counters = sorted_values(w->profile->counters, NULL);
	EACH (const struct counter, counter, counters) {
		begin_named(out, "wall.counter", counter->name);
		field_counter(out, counter->kind, counter->keyed ? &counter->key : NULL,
		              &counter->amounts);
		line_end(out);
	}
}

static void write_heap(const struct writing *w)
{
	struct line_writer *out = w->out;
	if (w->profile->has_heap)
		put_heap(out, w->profile->peak_bytes, w->profile->live_bytes,
		         w->profile->longest_period, w->profile->sizes);
	g_autoptr(GPtrArray) sites = sorted_values(w->profile->sites, NULL);
	EACH (const struct site, site, sites) {
		uint64_t frames[STACK_DEPTH_LIMIT];
		for (uint32_t i = 0; i < site->depth; i++)
			frames[i] = id_of(w, site->frames[i].module) << FRAME_OFFSET_BITS |
			            site->frames[i].offset % (UINT64_C(1) << FRAME_OFFSET_BITS);
		begin_located(out, "wall.site", site->node, false);
		end_site(out, site->measures, site->overflow, frames, site->depth);
	}
}

static void write_moments(const struct profile *profile, struct line_writer *out)
{
	EACH_VALUE (const struct stall, stall, profile->stalls) {
		begin_located(out, "wall.stall", stall->node, false);
		field_text(out, "op", op_names[stall->op]);
		field_unsigned(out, "duration_ns", stall->duration_ns);
		field_nonzero(out, "bytes", stall->bytes);
		line_end(out);
	}
	put_text(out, "wall.trace");
	field_unsigned(out, "dropped", profile->dropped_events);
	line_end(out);
	EACH_VALUE (const struct event, event, profile->events) {
		begin_named(out, "wall.event", event->name);
		field_text(out, "kind", kind_names[event->kind]);
		field_unsigned(out, "start_ns", event->start_ns);
		field_unsigned(out, "duration_ns", event->duration_ns);
		field_unsigned(out, "pid", event->pid);
		field_unsigned(out, "thread", event->thread);
		line_end(out);
	}
	EACH_VALUE (const struct record_point, point, profile->timeline)
		put_point(out, point);
}

void profile_write(const struct profile *profile, struct line_writer *out)
{
	g_autoptr(GHashTable) module_ids = g_hash_table_new(NULL, NULL);
	const struct writing w = {profile, out, module_ids};
	write_header(profile, out);
	write_modules(&w);
	write_names(&w);
	EACH (const struct node, node, profile->nodes)
		for (enum role role = 0; role < ROLES; role++)
			write_costs(out, node, role);
	write_heap(&w);
	write_moments(profile, out);

	g_autoptr(GPtrArray) wraps = sorted_values(profile->wraps, NULL);
	EACH (const struct wrap, wrap, wraps)
		put_wrap(out, wrap->pattern, wrap->found, wrap->called);
	EACH (const struct warning, warning, profile->warnings)
		if (warning->source != WARNING_DERIVED)
			put_warning(out, warning->text, warning->count);
	put_text(out, "wall.end complete=1 reason=merged\n");
}
