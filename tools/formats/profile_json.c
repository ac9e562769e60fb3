#include "formats/profile_json.h"

#include "cli/terminal.h"
#include "formats/advice.h"
#include "formats/sites.h"
#include "formats/spikes.h"
#include "profile/estimate.h"
#include "profile/memory.h"

#include <inttypes.h>

static json_t *json_of_path(const struct node *node)
{
	json_t *path = json_array();
	for (; node->parent; node = node->parent)
		json_array_insert_new(path, 0, json_of_text(node->name->text));
	return path;
}

static void set_methods(json_t *object, const struct allocator_time *time)
{
	set_text(object, "method", method_names[time->method]);
	set_json(object, "few_samples", json_boolean(time->best.few));
	set_estimate(object, "sampled_ns", time->sampled);
	set_estimate(object, "observed_ns", time->observed);
	json_t *by_op = set_json(object, "operations", json_object());
	for (size_t op = 0; op < OP_LEAF; op++)
		set_estimate(by_op, op_names[op], time->by_op[op]);
}

/* Only the log of a process is sure to have counted bytes and frees. */
static json_t *if_counted(const struct profile *profile, uint64_t count)
{
	return (profile->processes->len && !profile->heap_is_unseen) || count ? json_of_count(count)
	                                                                      : json_null();
}

json_t *json_of_node(const struct node *node, const struct profile *profile)
{
	json_t *object = json_object();
	set_json(object, "path", json_of_path(node));
	set_text(object, "kind", node->parent ? kind_names[node->kind] : "process");
	set_count(object, "calls", node->calls);
	set_estimate(object, "inclusive_ns", node->inclusive);
	set_estimate(object, "exclusive_ns", node->exclusive);
	set_count(object, "allocations", node->allocations);
	set_json(object, "frees", if_counted(profile, node->frees));
	set_json(object, "bytes", if_counted(profile, node->bytes));
	set_estimate(object, "allocator_ns", node->allocator.best);
	set_methods(object, &node->allocator);
	set_json(object, "other_threads_ns", json_of_rounded(node->other_threads_ns));
	set_json(object, "rss_delta_bytes",
	         node->rss_delta_bytes.present ? json_integer(node->rss_delta_bytes.value)
	                                       : json_null());
	set_json(object, "open", json_boolean(node->open));
	set_estimate(object, "first_touch_ns", node->first_touch);
	return object;
}

static json_t *json_of_name(const struct name *name)
{
	json_t *object = json_object();
	set_text(object, "name", name->text);
	set_count(object, "calls", name->calls);
	set_estimate(object, "inclusive_ns", name->inclusive);
	set_estimate(object, "exclusive_ns", name->exclusive);
	set_count(object, "cache_hits", name->cache_hits);
	set_count(object, "blocked_ns", name->flat.blocked_ns);
	set_count(object, "load_ns", name->flat.load_ns);
	set_text(object, "category", name->source.category);
	set_text(object, "module", name->source.module);
	set_text(object, "file", name->source.file);
	set_count(object, "line", name->source.line);
	for (size_t i = 0; i < COUNT_OF(quantiles); i++)
		set_json(object, quantiles[i].key,
		         name->histogram
		                 ? json_of_rounded(histogram_quantile(name, quantiles[i].fraction))
		                 : json_null());
	set_json(object, "max_ns",
	         name->histogram ? json_of_count(name->flat.max_ns) : json_null());
	return object;
}

json_t *json_of_counters(const struct view *view, const struct profile *profile)
{
	json_t *list = json_array();
	g_autoptr(GArray) rows = view_counters(view, profile);
	EACH_VALUE (const struct counter_row, row, rows) {
		const struct counter *counter = &row->counter;
		json_t *object = append_json(list, json_object());
		set_text(object, "name", counter->name);
		/* The numbers are strings, since many readers of JSON lose the low bits of 64. */
		set_json(object, "key",
		         counter->keyed ? json_sprintf("%" PRId64, counter->key) : json_null());
		set_json(object, "count", json_sprintf("%" PRIu64, counter->amounts.count));
		set_json(object, "total", json_sprintf("%" PRIu64, counter_figure(counter)));
		set_json(object, "max", json_sprintf("%" PRIu64, counter->amounts.max));
		set_text(object, "kind", kind_names[counter->kind]);
		set_real(object, "hit_rate", row->hit_rate);
	}
	return list;
}

static void set_moment(json_t *object, uint64_t at_ns, uint64_t tid)
{
	set_text(object, "time_of_day", at_ns ? time_of_day(at_ns).text : NULL);
	set_json(object, "at_ns", at_ns ? json_of_count(at_ns) : json_null());
	set_json(object, "tid", tid ? json_of_count(tid) : json_null());
}

static json_t *json_of_optional(struct log_optional count)
{
	return count.present ? json_integer(count.value) : json_null();
}

static json_t *json_of_spike(const struct spike *spike)
{
	json_t *objects[SPIKE_STEPS];
	json_t *root = json_object();
	set_text(root, "name", spike->line.name);
	set_count(root, "duration_ns", spike->line.duration_ns);
	set_count(root, "limit_ns", spike->line.limit_ns);
	set_count(root, "start_ns", spike->line.start_ns);
	set_count(root, "pid", spike->line.pid);
	set_count(root, "thread", spike->line.thread);
	set_moment(root, spike->line.at_ns, spike->line.tid);
	set_estimate(root, "allocator_ns", spike_allocator_time(spike));
	set_json(root, "frees", json_of_optional(spike->line.frees));
	set_json(root, "page_faults", json_of_optional(spike->line.faults));
	set_json(root, "children", json_array());
	for (guint i = 0; i < spike->steps->len; i++) {
		const struct log_step *step = &g_array_index(spike->steps, struct log_step, i);
		json_t *object = i ? json_object() : root;
		objects[i] = object;
		set_text(object, "name", step->name);
		set_count(object, "inclusive_ns", step->inclusive_ns);
		set_count(object, "exclusive_ns", step->exclusive_ns);
		set_count(object, "calls", step->calls);
		set_count(object, "allocations", step->allocations);
		set_count(object, "stalls", step->stalls);
		set_count(object, "stall_ns", step->stall_ns);
		set_text(object, "label", *step->label ? step->label : NULL);
		set_json(object, "children", json_array());
		if (i)
			append_json(json_object_get(objects[step->parent], "children"), object);
	}
	return root;
}

json_t *json_of_spikes(const struct view *view, const struct profile *profile)
{
	json_t *list = json_array();
	g_autoptr(GPtrArray) spikes = view_spikes(view, profile);
	EACH (const struct spike, spike, spikes)
		append_json(list, json_of_spike(spike));
	return list;
}

static json_t *json_of_pid(const struct log_process *process)
{
	return process ? json_of_count(process->pid) : json_null();
}

/* `footprint` is null where the process's memory was not measured. */
static json_t *json_of_process(const struct log_process *process, const struct footprint *footprint)
{
	json_t *object = json_object();
	set_count(object, "pid", process->pid);
	set_count(object, "ppid", process->ppid);
	set_text(object, "exe", process->exe);
	set_json(object, "complete", json_boolean(process->complete));
	set_text(object, "reason", process->reason);
	set_text(object, "host", process->host);
	set_text(object, "build", process->build);
	set_text(object, "allocator", process->allocator);
	set_text(object, "mode", process->mode);
	set_count(object, "wall_ns", process->wall_ns);
	set_count(object, "threads", process->threads);
	set_json(object, "peak_rss_bytes",
	         process->rss_bytes ? json_of_count(process->rss_bytes) : json_null());
	const struct trend *growth = footprint ? footprint_growth(footprint) : NULL;
	set_json(object, "growth_bytes_per_s",
	         growth || (footprint && footprint_has_history(footprint))
	                 ? json_of_rounded(growth ? growth->per_s : 0)
	                 : json_null());
	return object;
}

/* All the windows of an image have its one footprint. */
static char *image_key(const struct log_process *process)
{
	return g_strdup_printf("%" PRIu64 " %" PRIu64, process->pid,
	                       process->image_start_ns ? process->image_start_ns
	                                               : process->start_ns);
}

static json_t *json_of_processes(const struct profile *profile)
{
	json_t *list = json_array();
	g_autoptr(GHashTable) footprints =
	        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	EACH (struct footprint, footprint, profile->footprints)
		if (footprint->process)
			g_hash_table_insert(footprints, image_key(footprint->process), footprint);
	EACH (const struct log_process, process, profile->processes) {
		g_autofree char *key = image_key(process);
		append_json(list, json_of_process(process, g_hash_table_lookup(footprints, key)));
	}
	return list;
}

static json_t *json_of_allocator(struct profile *profile)
{
	json_t *object = json_object();
	set_json(object, "allocations",
	         profile->heap_is_unseen ? json_null() : json_of_count(profile->allocations));
	set_json(object, "frees", if_counted(profile, profile->frees));
	set_json(object, "bytes", if_counted(profile, profile->bytes));
	set_estimate(object, "time_ns", profile->allocator.best);
	set_estimate(object, "asleep_ns", profile->headline.asleep);
	set_json(object, "share", json_of_estimate(profile->share, json_real));
	set_methods(object, &profile->allocator);
	json_t *stalls = set_json(object, "slowest", json_array());
	EACH_VALUE (const struct stall, stall, profile->stalls) {
		json_t *row = append_json(stalls, json_object());
		set_json(row, "path", json_of_path(stall->node));
		set_text(row, "operation", stall->line.op);
		set_count(row, "duration_ns", stall->line.duration_ns);
		set_count(row, "bytes", stall->line.bytes);
		set_moment(row, stall->line.at_ns, stall->line.tid);
		set_json(row, "pid",
		         stall->line.pid ? json_of_count(stall->line.pid) : json_null());
		struct stack *stack = stack_new(profile, stall->stack, NAME_SITES);
		set_json(row, "frames", stall->stack->depth ? json_of_frames(stack) : json_null());
		stack_free(stack);
	}
	return object;
}

static json_t *json_of_heap(const struct profile *profile)
{
	json_t *object = json_object();
	set_estimate(object, "peak_bytes", heap_estimate(profile, profile->heap_peak));
	set_estimate(object, "at_exit_bytes", heap_estimate(profile, profile->heap.live));
	json_t *sizes = set_json(object, "sizes", json_array());
	for (size_t i = 0; i < SIZE_BUCKETS; i++) {
		const struct log_size *size = &profile->sizes[i];
		if (size->allocations.sum <= 0)
			continue;
		json_t *row = append_json(sizes, json_object());
		set_count(row, "up_to_bytes", UINT64_C(1) << i);
		set_estimate(row, "allocations", estimate_of_weighted(size->allocations));
		set_estimate(row, "bytes", estimate_of_weighted(size->bytes));
	}
	return object;
}

static json_t *json_of_split(const struct profile *profile, const struct log_split *split)
{
	const struct rss_parts parts = rss_parts_of(profile, split);
	if (!parts.known)
		return json_null();
	json_t *object = json_object();
	set_json(object, "rss_bytes", json_of_rounded(parts.rss));
	set_estimate(object, "live_bytes", parts.live);
	set_estimate(object, "held_bytes", parts.held);
	set_json(object, "mapped_bytes", json_of_rounded(parts.mapped));
	set_json(object, "file_bytes", json_of_rounded(parts.file));
	set_json(object, "other_bytes", json_of_rounded(parts.other));
	set_json(object, "unexplained_bytes",
	         split->static_bytes ? json_of_rounded(parts.unexplained) : json_null());
	set_json(object, "swap_bytes",
	         split->static_bytes ? json_of_count(split->swap_bytes) : json_null());
	return object;
}

static void set_headline(json_t *object, const struct profile *profile)
{
	const struct headline *headline = &profile->headline;
	set_count(object, "elapsed_ns", headline->elapsed_ns);
	json_t *part = set_json(object, "page_faults", json_object());
	set_json(part, "minor",
	         headline->has_faults ? json_of_count(headline->minor_faults) : json_null());
	set_json(part, "major",
	         headline->has_faults ? json_of_count(headline->major_faults) : json_null());
	part = set_json(object, "first_touch", json_object());
	set_estimate(part, "pages", headline->touched_pages);
	set_estimate(part, "time_ns", headline->first_touch);
	part = set_json(object, "mapped_touch", json_object());
	set_estimate(part, "pages", headline->mapped_pages);
	set_estimate(part, "time_ns", headline->mapped_touch);
	part = set_json(object, "headline", json_object());
	set_estimate(part, "time_ns", headline->time);
	set_json(part, "share", json_of_estimate(headline->share, json_real));
	set_json(part, "working_ns",
	         headline->working_ns > 0 ? json_of_rounded(headline->working_ns) : json_null());
	part = set_json(object, "memory", json_object());
	const struct footprint *largest = profile->largest;
	set_json(part, "peak", json_of_split(profile, &largest->memory.peak));
	set_json(part, "end", json_of_split(profile, &largest->memory.end));
	set_json(part, "pid", json_of_pid(largest->process));
	const bool has_all =
	        largest->process && profile->footprints->len >= profile_image_count(profile);
	set_json(part, "total_peak_bytes",
	         has_all ? json_of_count(profile->total_peak_bytes) : json_null());
}

static json_t *json_of_advice(const struct view *view, struct profile *profile)
{
	json_t *list = json_array();
	g_autoptr(GArray) findings = find_remedies(profile);
	EACH_VALUE (const struct finding, finding, findings) {
		g_autofree char *text = advice_text(profile, finding);
		g_autofree char *setting = advice_setting(finding);
		g_autofree char *command = advice_command(
		        profile, finding, &(struct subject){.logs = view->logs}, INT_MAX);
		json_t *object = append_json(list, json_object());
		set_text(object, "cause", cause_names[finding->cause]);
		set_text(object, "text", text);
		set_text(object, "try", setting ? setting : command);
		set_json(object, "pid", json_of_pid(finding->process));
		set_json(object, "site",
		         finding->site.label ? json_of_symbol(&finding->site.symbol) : json_null());
		set_text(object, "remedy", remedy_names[finding->remedy]);
		json_t *gain = set_json(object, "gain", json_object());
		set_estimate(gain, "time_ns", finding->gain_ns);
		set_estimate(gain, "bytes", finding->gain_bytes);
	}
	return list;
}

double allocator_share_at(const struct log_timeline *point)
{
	return point->watched_ns > 0 ? point->allocator_ns / point->watched_ns : 0;
}

static json_t *json_of_point(const struct log_timeline *point)
{
	json_t *object = json_object();
	set_count(object, "end_ns", point->end_ns);
	set_real(object, "share", allocator_share_at(point));
	set_count(object, "allocations", point->allocations);
	set_count(object, "bytes", point->bytes);
	set_json(object, "rss_bytes",
	         point->rss_bytes ? json_of_count(point->rss_bytes) : json_null());
	set_json(object, "live_bytes",
	         point->live_bytes.present ? json_integer(point->live_bytes.value) : json_null());
	return object;
}

json_t *json_of_profile(const struct view *view, struct profile *profile)
{
	g_autoptr(GPtrArray) nodes = view_nodes(view, profile, NULL);
	g_autoptr(GPtrArray) names = view_names(view, profile);
	json_t *object = json_object();
	if (profile->title)
		set_text(object, "title", profile->title);
	set_count(object, "wall_ns", profile->wall_ns);
	/* In a part, which has a title, no CPU time means that it was not measured. */
	const bool has_cpu = profile->cpu_ns || !profile->title;
	set_json(object, "cpu_ns", has_cpu ? if_counted(profile, profile->cpu_ns) : json_null());
	set_count(object, "thread_ns", profile->thread_ns);
	set_json(object, "probe_ns", json_of_rounded(profile->probe_ns));
	set_json(object, "processes", json_of_processes(profile));
	set_headline(object, profile);
	set_json(object, "advice", json_of_advice(view, profile));
	set_json(object, "allocator", json_of_allocator(profile));
	json_t *list = set_json(object, "nodes", json_array());
	EACH (const struct node, node, nodes)
		append_json(list, json_of_node(node, profile));
	list = set_json(object, "names", json_array());
	EACH (const struct name, name, names)
		append_json(list, json_of_name(name));
	set_json(object, "counters", json_of_counters(view, profile));
	set_json(object, "spikes", json_of_spikes(view, profile));
	set_json(object, "heap", json_of_heap(profile));
	list = set_json(object, "timeline", json_array());
	EACH_VALUE (const struct log_timeline, point, profile->timeline)
		append_json(list, json_of_point(point));
	list = set_json(object, "warnings", json_array());
	EACH (const struct warning, warning, profile->warnings) {
		g_autofree char *text = warning_text(warning);
		append_json(list, json_of_text(text));
	}
	return object;
}
