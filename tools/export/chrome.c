/* Writes trace-event JSON, for Perfetto and chrome://tracing. Its times are in microseconds from
 * the start of the first process. Events are written one by one, since there may be millions. */
#include "cli/units.h"
#include "export/export.h"

#include <inttypes.h>

struct trace {
	FILE *out;
	const char *separator;
	uint64_t origin_ns;
};

static void write_event(struct trace *trace, json_t *event)
{
	fputs(trace->separator, trace->out);
	write_json(event, JSON_COMPACT | JSON_REAL_PRECISION(15), trace->out);
	json_decref(event);
	trace->separator = ",\n";
}

static void write_counter(struct trace *trace, const char *name, uint64_t pid, double us,
                          double value)
{
	write_event(trace, json_pack("{ss ss sf so si s{sf}}", "name", name, "ph", "C", "ts", us,
	                             "pid", json_of_count(pid), "tid", 0, "args", "value", value));
}

static void write_timeline(struct trace *trace, const struct profile *profile)
{
	const struct log_process *process = profile_main_process(profile);
	const uint64_t pid = process ? process->pid : 0;
	const double process_us =
	        process ? (double)(process->start_ns - trace->origin_ns) / NS_PER_US : 0;
	double start_us = process_us;
	EACH_VALUE (const struct log_timeline, point, profile->timeline) {
		write_counter(trace, "allocator share", pid, start_us, allocator_share_at(point));
		write_counter(trace, "RSS", pid, start_us, (double)point->rss_bytes);
		if (point->live_bytes.present)
			write_counter(trace, "live heap", pid, start_us,
			              (double)point->live_bytes.value);
		start_us = process_us + (double)point->end_ns / NS_PER_US;
	}
}

/* An interval is logged when it ends, but viewers want a parent before its children. */
static int starts_earlier(const void *left, const void *right)
{
	const struct log_event *a = left, *b = right;
	return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
	                                  : COMPARE(b->duration_ns, a->duration_ns);
}

void write_chrome(const struct profile *profile, FILE *out)
{
	struct trace trace = {.out = out, .separator = ""};
	trace.origin_ns = profile->processes->len ? UINT64_MAX : 0;
	fputs("{\"traceEvents\":[\n", out);
	EACH (const struct log_process, process, profile->processes) {
		trace.origin_ns = MIN(trace.origin_ns, process->start_ns);
		write_event(&trace, json_pack("{ss ss so si s{so}}", "name", "process_name", "ph",
		                              "M", "pid", json_of_count(process->pid), "tid", 0,
		                              "args", "name", json_of_text(process->exe)));
	}
	g_array_sort(profile->events, starts_earlier);
	EACH_VALUE (const struct log_event, event, profile->events) {
		const bool instant = word_index(kind_names, KINDS, event->kind) >= KIND_CACHE_HIT;
		json_t *object = json_object();
		set_text(object, "name", event->name);
		set_text(object, "cat", event->kind);
		set_text(object, "ph", instant ? "i" : "X");
		set_real(object, "ts", (double)(event->start_ns - trace.origin_ns) / NS_PER_US);
		set_count(object, "pid", event->pid);
		set_count(object, "tid", event->thread);
		if (instant)
			set_text(object, "s", "t");
		else
			set_real(object, "dur", (double)event->duration_ns / NS_PER_US);
		write_event(&trace, object);
	}
	write_timeline(&trace, profile);
	fputs("\n],\"displayTimeUnit\":\"ns\",", out);
	fprintf(out, "\"otherData\":{\"dropped_events\":%" PRIu64 "}}\n", profile->trace.dropped);
}
