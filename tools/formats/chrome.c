/* Trace-event JSON, for Perfetto and chrome://tracing. Its times are in microseconds. */
#include "formats/export.h"
#include "formats/json.h"

static void write_event(json_t *event, bool *first, FILE *out)
{
	fputs(*first ? "" : ",\n", out);
	json_dumpf(event, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
	json_decref(event);
	*first = false;
}

/* An interval is logged when it ends, but viewers want a parent before its children. */
static int starts_earlier(const void *left, const void *right)
{
	const struct event *a = left, *b = right;
	return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
	                                  : COMPARE(b->duration_ns, a->duration_ns);
}

static void write_timeline(const struct profile *profile, uint64_t origin, bool *first, FILE *out)
{
	const struct process *process = profile_longest_process(profile);
	double start_us = process ? (double)(process->start_ns - origin) / 1000 : 0;
	const double process_us = start_us;
	EACH_VALUE (const struct record_point, point, profile->timeline) {
		const char *const names[] = {"allocator share", "RSS"};
		const double values[] = {
		        point->watched_ns > 0 ? point->allocator_ns / point->watched_ns : 0,
		        (double)point->rss_bytes};
		for (size_t i = 0; i < COUNT_OF(names); i++)
			write_event(json_pack("{ss ss sf so si s{sf}}", "name", names[i], "ph", "C",
			                      "ts", start_us, "pid",
			                      json_of_count(process ? process->pid : 0), "tid", 0,
			                      "args", "value", values[i]),
			            first, out);
		start_us = process_us + (double)point->end_ns / 1000;
	}
}

void write_chrome(const struct profile *profile, FILE *out)
{
	uint64_t origin = profile->processes->len ? UINT64_MAX : 0;
	bool first = true;
	fputs("{\"traceEvents\":[\n", out);
	EACH (const struct process, process, profile->processes) {
		origin = MIN(origin, process->start_ns);
		write_event(json_pack("{ss ss so si s{so}}", "name", "process_name", "ph", "M",
		                      "pid", json_of_count(process->pid), "tid", 0, "args", "name",
		                      json_of_text(process->exe)),
		            &first, out);
	}
	g_array_sort(profile->events, starts_earlier);
	EACH_VALUE (const struct event, event, profile->events) {
		const bool instant = event->kind >= KIND_CACHE_HIT;
		json_t *object =
		        json_pack("{so ss ss sf so so}", "name", json_of_text(event->name), "cat",
		                  kind_names[event->kind], "ph", instant ? "i" : "X", "ts",
		                  (double)(event->start_ns - origin) / 1000, "pid",
		                  json_of_count(event->pid), "tid", json_of_count(event->thread));
		json_object_set_new(object, instant ? "s" : "dur",
		                    instant ? json_string("t")
		                            : json_real((double)event->duration_ns / 1000));
		write_event(object, &first, out);
	}
	write_timeline(profile, origin, &first, out);
	fprintf(out,
	        "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"dropped_events\":"
	        "%" G_GUINT64_FORMAT "}}\n",
	        profile->dropped_events);
}
