#include "formats/json.h"

#include "cli/table.h"
#include "log/writer.h"
#include "profile/estimate.h"

#include <inttypes.h>

#define SET json_object_set_new

json_t *json_of_text(const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
	return valid ? json_string(valid) : json_null();
}

json_t *json_of_count(uint64_t count)
{
	return json_integer((json_int_t)MIN(count, INT64_MAX));
}

static json_t *json_of_whole(double value)
{
	return json_integer(round_signed(value));
}

static json_t *interval(struct estimate estimate, json_t *(*number)(double))
{
	if (!estimate.known)
		return json_null();
	return json_pack("{so so so}", "estimate", number(estimate.value), "low",
	                 number(estimate.low), "high", number(estimate.high));
}

json_t *json_of_estimate(struct estimate estimate)
{
	return interval(estimate, json_of_whole);
}

json_t *json_of_ratio(struct estimate estimate)
{
	return interval(estimate, json_real);
}

static json_t *json_of_path(const struct node *node)
{
	json_t *path = json_array();
	for (; node->parent; node = node->parent)
		json_array_insert_new(path, 0, json_of_text(node->name->text));
	return path;
}

static void set_methods(json_t *object, const struct allocator_time *time)
{
	SET(object, "method", json_string(method_names[time->method]));
	SET(object, "few_samples", json_boolean(time->best.few));
	SET(object, "sampled_ns", json_of_estimate(time->sampled));
	SET(object, "observed_ns", json_of_estimate(time->observed));
	json_t *by_op = json_object();
	for (size_t op = 0; op < OP_LEAF; op++)
		SET(by_op, op_names[op], json_of_estimate(time->by_op[op]));
	SET(object, "operations", by_op);
}

/* A headerless log counts no bytes and no frees. */
static json_t *if_counted(const struct profile *profile, uint64_t count)
{
	return profile->processes->len || count ? json_of_count(count) : json_null();
}

json_t *json_of_node(const struct node *node, const struct profile *profile)
{
	json_t *object = json_object();
	SET(object, "path", json_of_path(node));
	SET(object, "kind", json_string(node->parent ? kind_names[node->kind] : "process"));
	SET(object, "calls", json_of_count(node->calls));
	SET(object, "inclusive_ns", json_of_estimate(node->inclusive));
	SET(object, "exclusive_ns", json_of_estimate(node->exclusive));
	SET(object, "allocations", json_of_count(node->allocations));
	SET(object, "frees", if_counted(profile, node->frees));
	SET(object, "bytes", if_counted(profile, node->bytes));
	SET(object, "allocator_ns", json_of_estimate(node->allocator.best));
	set_methods(object, &node->allocator);
	SET(object, "other_threads_ns", json_of_whole(node->other_threads_ns));
	SET(object, "rss_delta_bytes",
	    node->has_rss ? json_integer(node->rss_delta_bytes) : json_null());
	SET(object, "open", json_boolean(node->open));
	return object;
}

static json_t *json_of_name(const struct name *name)
{
	json_t *object = json_object();
	SET(object, "name", json_of_text(name->text));
	SET(object, "calls", json_of_count(name->calls));
	SET(object, "inclusive_ns", json_of_estimate(name->inclusive));
	SET(object, "exclusive_ns", json_of_estimate(name->exclusive));
	SET(object, "cache_hits", json_of_count(name->cache_hits));
	SET(object, "blocked_ns", json_of_count(name->blocked_ns));
	SET(object, "load_ns", json_of_count(name->load_ns));
	SET(object, "category", json_of_text(name->category));
	SET(object, "module", json_of_text(name->module));
	SET(object, "file", json_of_text(name->file));
	SET(object, "line", json_of_count(name->line));
	for (size_t i = 0; i < COUNT_OF(quantiles); i++)
		SET(object, quantiles[i].key,
		    name->histogram ? json_of_whole(histogram_quantile(name, quantiles[i].fraction))
		                    : json_null());
	SET(object, "max_ns", name->histogram ? json_of_count(name->longest_ns) : json_null());
	return object;
}

json_t *json_of_counters(const struct view *view, const struct profile *profile)
{
	json_t *list = json_array();
	g_autoptr(GArray) rows = profile_counter_rows(profile);
	EACH_VALUE (const struct counter, counter, rows) {
		double rate;
		if (!view_matches(view->filter, counter->name))
			continue;
		json_t *object = json_object();
		SET(object, "name", json_of_text(counter->name));
		SET(object, "key",
		    counter->keyed ? json_sprintf("%" PRId64, counter->key) : json_null());
		SET(object, "count", json_sprintf("%" PRIu64, counter->amounts.count));
		SET(object, "total", json_sprintf("%" PRIu64, counter_figure(counter)));
		SET(object, "max", json_sprintf("%" PRIu64, counter->amounts.max));
		SET(object, "kind", json_string(kind_names[counter->kind]));
		SET(object, "hit_rate",
		    hit_rate(rows, counter, &rate) ? json_real(rate) : json_null());
		json_array_append_new(list, object);
	}
	return list;
}

static json_t *json_of_spike(const struct spike *spike)
{
	json_t *objects[RECORD_SPIKE_STEPS];
	json_t *root = json_pack("{so so so so so so s[]}", "name", json_of_text(spike->name),
	                         "duration_ns", json_of_count(spike->duration_ns), "limit_ns",
	                         json_of_count(spike->limit_ns), "start_ns",
	                         json_of_count(spike->start_ns), "pid", json_of_count(spike->pid),
	                         "thread", json_of_count(spike->thread), "children");
	for (guint i = 0; i < spike->steps->len; i++) {
		const struct step *step = &g_array_index(spike->steps, struct step, i);
		json_t *object = objects[i] = i ? json_object() : root;
		SET(object, "name", json_of_text(step->name));
		SET(object, "inclusive_ns", json_of_count(step->inclusive_ns));
		SET(object, "exclusive_ns", json_of_count(step->exclusive_ns));
		SET(object, "calls", json_of_count(step->calls));
		SET(object, "allocations", json_of_count(step->allocations));
		SET(object, "stalls", json_of_count(step->stalls));
		SET(object, "stall_ns", json_of_count(step->stall_ns));
		SET(object, "label", json_of_text(step->label));
		SET(object, "children", json_array());
		if (i)
			json_array_append_new(json_object_get(objects[step->parent], "children"),
			                      object);
	}
	return root;
}

json_t *json_of_spikes(const struct view *view, const struct profile *profile)
{
	json_t *list = json_array();
	g_autoptr(GPtrArray) spikes = view_spikes(view, profile);
	EACH (const struct spike, spike, spikes)
		json_array_append_new(list, json_of_spike(spike));
	return list;
}

static json_t *json_of_warnings(const struct profile *profile)
{
	json_t *list = json_array();
	EACH (const struct warning, warning, profile->warnings) {
		g_autofree char *text = warning_text(warning);
		json_array_append_new(list, json_of_text(text));
	}
	return list;
}

static json_t *json_of_processes(const struct profile *profile)
{
	json_t *list = json_array();
	EACH (const struct process, process, profile->processes)
		json_array_append_new(list, json_pack("{so so so sb so so so so ss so so}", "pid",
		                                      json_of_count(process->pid), "ppid",
		                                      json_of_count(process->ppid), "exe",
		                                      json_of_text(process->exe), "complete",
		                                      process->complete, "reason",
		                                      json_of_text(process->reason), "host",
		                                      json_of_text(process->host), "build",
		                                      json_of_text(process->build), "allocator",
		                                      json_of_text(process->allocator), "mode",
		                                      mode_names[process->mode], "wall_ns",
		                                      json_of_count(process->wall_ns), "threads",
		                                      json_of_count(process->threads)));
	return list;
}

static json_t *json_of_allocator(const struct profile *profile)
{
	json_t *object = json_object(), *stalls = json_array();
	SET(object, "allocations", json_of_count(profile->allocations));
	SET(object, "frees", if_counted(profile, profile->frees));
	SET(object, "bytes", if_counted(profile, profile->bytes));
	SET(object, "time_ns", json_of_estimate(profile->allocator.best));
	SET(object, "share", json_of_ratio(profile->share));
	set_methods(object, &profile->allocator);
	EACH_VALUE (const struct stall, stall, profile->stalls)
		json_array_append_new(stalls,
		                      json_pack("{so ss so so}", "path", json_of_path(stall->node),
		                                "operation", op_names[stall->op], "duration_ns",
		                                json_of_count(stall->duration_ns), "bytes",
		                                json_of_count(stall->bytes)));
	SET(object, "slowest", stalls);
	return object;
}

static json_t *json_of_heap(const struct profile *profile)
{
	json_t *sizes = json_array();
	for (size_t i = 0; i < RECORD_SIZE_BUCKETS; i++)
		if (profile->sizes[i].allocations.sum > 0)
			json_array_append_new(
			        sizes, json_pack("{so so so}", "up_to_bytes",
			                         json_of_count(UINT64_C(1) << i), "allocations",
			                         json_of_estimate(estimate_of_weighted(
			                                 profile->sizes[i].allocations)),
			                         "bytes",
			                         json_of_estimate(estimate_of_weighted(
			                                 profile->sizes[i].bytes))));
	return json_pack(
	        "{so so so}", "peak_bytes",
	        json_of_estimate(heap_estimate(profile, profile->peak_bytes)), "at_exit_bytes",
	        json_of_estimate(heap_estimate(profile, profile->live_bytes)), "sizes", sizes);
}

static json_t *json_of_timeline(const struct profile *profile)
{
	json_t *list = json_array();
	EACH_VALUE (const struct record_point, point, profile->timeline)
		json_array_append_new(list,
		                      json_pack("{so sf so so so}", "end_ns",
		                                json_of_count(point->end_ns), "share",
		                                point->watched_ns > 0
		                                        ? point->allocator_ns / point->watched_ns
		                                        : 0.,
		                                "allocations", json_of_count(point->allocations),
		                                "bytes", json_of_count(point->bytes), "rss_bytes",
		                                json_of_count(point->rss_bytes)));
	return list;
}

json_t *json_of_profile(const struct view *view, const struct profile *profile)
{
	json_t *object = json_object(), *nodes = json_array(), *names = json_array();
	g_autoptr(GPtrArray) node_rows = view_nodes(view, profile, NULL);
	g_autoptr(GPtrArray) name_rows = view_names(view, profile);
	EACH (const struct node, node, node_rows)
		json_array_append_new(nodes, json_of_node(node, profile));
	EACH (const struct name, name, name_rows)
		json_array_append_new(names, json_of_name(name));

	if (profile->title)
		SET(object, "title", json_of_text(profile->title));
	SET(object, "wall_ns", json_of_count(profile->wall_ns));
	SET(object, "cpu_ns",
	    profile->cpu_ns  ? json_of_count(profile->cpu_ns)
	    : profile->title ? json_null()
	                     : if_counted(profile, 0));
	SET(object, "thread_ns", json_of_count(profile->thread_ns));
	SET(object, "probe_ns", json_of_whole(profile->probe_ns));
	SET(object, "processes", json_of_processes(profile));
	SET(object, "allocator", json_of_allocator(profile));
	SET(object, "nodes", nodes);
	SET(object, "names", names);
	SET(object, "counters", json_of_counters(view, profile));
	SET(object, "spikes", json_of_spikes(view, profile));
	SET(object, "heap", json_of_heap(profile));
	SET(object, "timeline", json_of_timeline(profile));
	SET(object, "warnings", json_of_warnings(profile));
	return object;
}

void print_json(json_t *json, FILE *out)
{
	json_dumpf(json, out, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
	fputc('\n', out);
	json_decref(json);
}
