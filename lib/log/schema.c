#include "log/schema.h"

/* clang-format off */
#define NAMED(name, shape, member, value, rules) \
	{name, sizeof name - 1, value, rules, offsetof(struct log_##shape, member)}
#define VALUE_OF(member) _Generic(member, uint64_t: VALUE_UNSIGNED, double: VALUE_REAL, \
	const char *: VALUE_TEXT, struct log_optional: VALUE_OPTIONAL)
#define KEY(shape, member, rules) \
	NAMED(#member, shape, member, VALUE_OF(((struct log_##shape *)0)->member), rules)
#define LOCATION(shape) NAMED("stage", shape, at.stage, VALUE_STAGE, REQUIRED), \
	NAMED("bucket", shape, at.bucket, VALUE_BUCKET, REQUIRED)
#define WEIGHTED_AS(rule, name, variance_name, shape, member) \
	NAMED(name, shape, member.sum, VALUE_ESTIMATE, rule), \
	NAMED(variance_name, shape, member.variance, VALUE_VARIANCE, rule)
#define WEIGHTED(...) WEIGHTED_AS(SUM, __VA_ARGS__)

static const struct log_key process_keys[] = {
	KEY(process, version, 0),               KEY(process, pid, ALWAYS),
	KEY(process, ppid, ALWAYS),             KEY(process, exe, ALWAYS),
	KEY(process, mode, ALWAYS),             KEY(process, wall_ns, ALWAYS),
	KEY(process, cpu_ns, ALWAYS),           KEY(process, thread_ns, ALWAYS),
	KEY(process, threads, ALWAYS),          KEY(process, cores, 0),
	KEY(process, rss_bytes, 0),
	KEY(process, host, ALWAYS),             KEY(process, start_ns, ALWAYS),
	KEY(process, build, ALWAYS),            KEY(process, allocator, ALWAYS),
	KEY(process, stacks, ALWAYS),           KEY(process, bypassed, 0),
	KEY(process, period, 0),
	KEY(process, snapshot, 0),
	KEY(process, run, 0),                   KEY(process, minor_faults, 0),
	KEY(process, major_faults, 0),          KEY(process, system_ns, 0),
	KEY(process, children_cpu_ns, 0),       WEIGHTED_AS(PEAK, "heap_bytes", "heap_var", process, heap_peak),
	KEY(process, resident_bytes, PEAK),     KEY(process, settings, 0),
	KEY(process, status, 0),                KEY(process, image_start_ns, 0),
	KEY(process, linked, 0),                KEY(process, variable, 0),
	KEY(process, complete, IN_MERGED_LOG),  KEY(process, reason, IN_MERGED_LOG),
};
static const struct log_key merged_keys[] = {
	KEY(merged, version, 0), KEY(merged, total_ns, SUM), KEY(merged, count, SUM),
	KEY(merged, mode, 0),
};
static const struct log_key end_keys[] = {
	KEY(end, pid, IN_OWN_LOG), KEY(end, complete, ALWAYS), KEY(end, reason, ALWAYS),
};
static const struct log_key resume_keys[] = {KEY(resume, pid, REQUIRED), KEY(resume, start_ns, REQUIRED)};
static const struct log_key calibration_keys[] = {
	KEY(calibration, allocation_ns, ALWAYS),  KEY(calibration, probes, ALWAYS),
	KEY(calibration, call_ns, ALWAYS),
	KEY(calibration, scope_inner_ns, ALWAYS), KEY(calibration, scope_outer_ns, ALWAYS),
	KEY(calibration, leaf_ns, ALWAYS),
};
static const struct log_key thread_keys[] = {
	KEY(thread, thread, IN_OWN_LOG | THREAD),  KEY(thread, tid, IN_OWN_LOG),
	KEY(thread, name, IN_OWN_LOG),             KEY(thread, threads, IN_OWN_LOG),
	KEY(thread, thread_ns, REQUIRED | SUM), KEY(thread, looks, SUM),
	KEY(thread, watched_ns, SUM),           KEY(thread, cpu_ns, SUM),
	KEY(thread, slow_ns, SUM),              KEY(thread, stalled_ns, SUM),
	KEY(thread, blocked_ns, SUM),           KEY(thread, unwatched_ns, SUM),
};
static const struct log_key warning_keys[] = {
	KEY(warning, code, 0), KEY(warning, text, REQUIRED), KEY(warning, count, 0), KEY(warning, input, 0),
};
static const struct log_key wrap_keys[] = {
	KEY(wrap, name, REQUIRED), KEY(wrap, found, ALWAYS | MAXIMUM),
	KEY(wrap, called, ALWAYS | MAXIMUM),
};
static const struct log_key profile_keys[] = {
	LOCATION(profile),                              KEY(profile, total_ns, IN_OWN_LOG),
	KEY(profile, exclusive_ns, REQUIRED | SUM),  KEY(profile, inclusive_ns, REQUIRED | SUM),
	KEY(profile, calls, REQUIRED | SUM),         KEY(profile, mode, 0),
	KEY(profile, kind, ALWAYS),                     KEY(profile, allocations, IN_OWN_LOG | SUM),
	KEY(profile, frees, IN_OWN_LOG | SUM),       KEY(profile, bytes, IN_OWN_LOG | SUM),
	KEY(profile, probe_ns, IN_OWN_LOG | SUM),
	KEY(profile, subtree_probe_ns, IN_OWN_LOG | SUM),
	KEY(profile, open, 0),                          KEY(profile, flat, MAXIMUM),
	KEY(profile, overlap_ns, SUM),               KEY(profile, rss_delta_bytes, SUM),
	KEY(profile, thread, ALWAYS | THREAD),          KEY(profile, borrowed, 0),
};
static const struct log_key sample_keys[] = {
	LOCATION(sample),                          KEY(sample, total_ns, IN_OWN_LOG),
	KEY(sample, events, REQUIRED | SUM),    KEY(sample, samples, REQUIRED | SUM),
	KEY(sample, raw_ns, ALWAYS | SUM),      KEY(sample, corrected_ns, REQUIRED | SUM),
	KEY(sample, squares_ns2, ALWAYS | SUM), KEY(sample, weight, REQUIRED),
	KEY(sample, calibration_ns, ALWAYS),       KEY(sample, depths_zero, 0),
	KEY(sample, cubes_ns3, ALWAYS | SUM),   KEY(sample, preempted, SUM),
	KEY(sample, doubted_ns, SUM),           KEY(sample, op, 0),
	KEY(sample, thread, ALWAYS | THREAD),      KEY(sample, borrowed, 0),
};
static const struct log_key observed_keys[] = {
	LOCATION(observed),                          KEY(observed, total_ns, IN_OWN_LOG),
	KEY(observed, hits, REQUIRED | SUM),      KEY(observed, allocator_ns, ALWAYS | SUM),
	KEY(observed, squares_ns2, ALWAYS | SUM), KEY(observed, probe_ns, SUM),
	KEY(observed, count_ns, SUM),             KEY(observed, op, 0),
	KEY(observed, thread, ALWAYS | THREAD),      KEY(observed, borrowed, 0),
};
static const struct log_key name_keys[] = {
	KEY(name, name, REQUIRED), KEY(name, category, ALWAYS), KEY(name, module, ALWAYS),
	KEY(name, file, ALWAYS),   KEY(name, line, 0),
};
static const struct log_key function_keys[] = {
	KEY(function, name, REQUIRED), KEY(function, module, REQUIRED), KEY(function, offset, REQUIRED),
};
static const struct log_key flat_keys[] = {
	KEY(flat, name, REQUIRED),     KEY(flat, inclusive_ns, ALWAYS | SUM),
	KEY(flat, blocked_ns, SUM), KEY(flat, load_ns, SUM),
	KEY(flat, max_ns, MAXIMUM),    NAMED("histogram", flat, histogram, VALUE_HISTOGRAM, 0),
	KEY(flat, thread, IN_OWN_LOG | THREAD),
};
static const struct log_key counter_keys[] = {
	KEY(counter, name, REQUIRED), KEY(counter, kind, ALWAYS), KEY(counter, key, 0),
	NAMED("count", counter, amounts.count, VALUE_UNSIGNED, REQUIRED),
	NAMED("total", counter, amounts.total, VALUE_UNSIGNED, REQUIRED),
	NAMED("max", counter, amounts.max, VALUE_UNSIGNED, REQUIRED),
	KEY(counter, thread, IN_OWN_LOG | THREAD),
};
static const struct log_key spike_keys[] = {
	KEY(spike, name, REQUIRED),   KEY(spike, duration_ns, REQUIRED), KEY(spike, limit_ns, ALWAYS),
	KEY(spike, start_ns, ALWAYS), KEY(spike, seen, 0),               KEY(spike, pid, IN_MERGED_LOG),
	KEY(spike, at_ns, 0),         KEY(spike, tid, 0),                KEY(spike, frees, 0),
	KEY(spike, faults, 0),        KEY(spike, is_timed, 0),
	WEIGHTED("allocator_ns", "allocator_var", spike, allocator_ns),  KEY(spike, thread, ALWAYS | THREAD),
};
static const struct log_key step_keys[] = {
	KEY(step, name, REQUIRED),         KEY(step, parent, REQUIRED),     KEY(step, calls, ALWAYS),
	KEY(step, inclusive_ns, REQUIRED), KEY(step, exclusive_ns, ALWAYS), KEY(step, allocations, 0),
	KEY(step, stalls, 0),              KEY(step, stall_ns, 0),          KEY(step, label, 0),
};
static const struct log_key trace_keys[] = {
	KEY(trace, dropped, REQUIRED | SUM), KEY(trace, thread, IN_OWN_LOG | THREAD),
};
static const struct log_key event_keys[] = {
	KEY(event, name, REQUIRED),        KEY(event, kind, ALWAYS),       KEY(event, start_ns, REQUIRED),
	KEY(event, duration_ns, REQUIRED), KEY(event, pid, IN_MERGED_LOG), KEY(event, thread, ALWAYS | THREAD),
};
static const struct log_key stall_keys[] = {
	LOCATION(stall),      KEY(stall, op, ALWAYS), KEY(stall, duration_ns, REQUIRED),
	KEY(stall, bytes, 0), KEY(stall, at_ns, 0),   KEY(stall, pid, 0),
	KEY(stall, tid, 0),   KEY(stall, thread, IN_OWN_LOG | THREAD), NAMED("frames", stall, frames, VALUE_FRAMES, 0),
};
static const struct log_key timeline_keys[] = {
	KEY(timeline, end_ns, REQUIRED | MAXIMUM),    KEY(timeline, watched_ns, ALWAYS | SUM),
	KEY(timeline, allocator_ns, ALWAYS | SUM), KEY(timeline, allocations, ALWAYS | SUM),
	KEY(timeline, bytes, ALWAYS | SUM),        KEY(timeline, rss_bytes, ALWAYS | MAXIMUM),
	KEY(timeline, live_bytes, MAXIMUM),
};
static const struct log_key module_keys[] = {
	KEY(module, module, REQUIRED), KEY(module, path, REQUIRED), KEY(module, build, ALWAYS),
};
static const struct log_key symbol_keys[] = {
	KEY(symbol, module, REQUIRED),   KEY(symbol, offset, REQUIRED), KEY(symbol, parent, 0),
	KEY(symbol, function, REQUIRED), KEY(symbol, file, ALWAYS),     KEY(symbol, line, 0),
	KEY(symbol, origin, 0),
};
static const struct log_key site_keys[] = {
	LOCATION(site),
	WEIGHTED("allocations", "allocations_var", site, measures[SITE_ALLOCATIONS]),
	WEIGHTED("bytes", "bytes_var", site, measures[SITE_BYTES]),
	WEIGHTED("allocator_ns", "allocator_var", site, measures[SITE_TIMED]),
	WEIGHTED("observed_ns", "observed_var", site, measures[SITE_OBSERVED]),
	WEIGHTED("freeing_ns", "freeing_var", site, measures[SITE_FREEING]),
	NAMED("regrown", site, measures[SITE_REGROWN].sum, VALUE_ESTIMATE, SUM),
	NAMED("byte_ms", site, measures[SITE_BYTE_MS].sum, VALUE_ESTIMATE, SUM),
	WEIGHTED("short_lived", "short_lived_var", site, measures[SITE_SHORT_LIVED]),
	WEIGHTED_AS(PEAK, "peak_bytes", "peak_var", site, measures[SITE_PEAK]),
	WEIGHTED_AS(LEVEL, "live_bytes", "live_var", site, measures[SITE_LIVE]),
	WEIGHTED_AS(LEVEL, "live_blocks", "live_blocks_var", site, measures[SITE_LIVE_BLOCKS]),
	WEIGHTED_AS(PEAK, "resident_bytes", "resident_var", site, measures[SITE_RESIDENT]),
	WEIGHTED("touch_ns", "touch_var", site, measures[SITE_FIRST_TOUCH]),
	WEIGHTED("growth_bytes", "growth_var", site, measures[SITE_GROWTH]),
	WEIGHTED("resident_growth_bytes", "resident_growth_var", site, measures[SITE_RESIDENT_GROWTH]),
	WEIGHTED_AS(LEVEL, "pinned_bytes", "pinned_var", site, measures[SITE_PINNED]),
	KEY(site, kind, 0), KEY(site, frees, 0), KEY(site, trims, 0), KEY(site, overflow, 0), KEY(site, inherited, 0),
	NAMED("history", site, history, VALUE_HISTORY, 0), NAMED("frames", site, frames, VALUE_FRAMES, REQUIRED),
};
static const struct log_key holding_keys[] = {
	LOCATION(holding), KEY(holding, peak_bytes, 0), KEY(holding, end_bytes, 0), KEY(holding, mean_bytes, 0),
	KEY(holding, bytes_per_s, 0), KEY(holding, kind, 0), KEY(holding, inherited, 0),
	 NAMED("frames", holding, frames, VALUE_FRAMES, REQUIRED),
};
static const struct log_key heap_keys[] = {
	WEIGHTED_AS(PEAK, "peak_bytes", "peak_var", heap, peak),
	WEIGHTED_AS(LEVEL, "live_bytes", "live_var", heap, live),
	KEY(heap, period_bytes, ALWAYS | MAXIMUM), KEY(heap, has_growth, MAXIMUM),
	KEY(heap, has_pinned, MAXIMUM),            KEY(heap, has_resident, MAXIMUM),
};
static const struct log_key touch_keys[] = {
	WEIGHTED("pages", "pages_var", touch, pages), WEIGHTED("time_ns", "time_var", touch, time),
	WEIGHTED("mapped_pages", "mapped_pages_var", touch, mapped_pages),
	WEIGHTED("mapped_ns", "mapped_var", touch, mapped_time),
	KEY(touch, unchecked_ns, LEVEL),  KEY(touch, huge_ns, SUM),
	KEY(touch, repeated_faults, SUM), KEY(touch, huge_bytes, SUM),
	KEY(touch, repeated_bytes, SUM),  KEY(touch, processes, REQUIRED | SUM),
};
#define PART(moment, member) NAMED(#moment "_" #member, memory, moment.member, VALUE_UNSIGNED, 0)
#define SPLIT(moment) PART(moment, rss_bytes), PART(moment, allocator_bytes), \
	PART(moment, mapped_bytes), PART(moment, file_bytes), PART(moment, arena_bytes), \
	PART(moment, pool_free_bytes), \
	PART(moment, stack_bytes), PART(moment, static_bytes), PART(moment, shared_bytes), PART(moment, swap_bytes), \
	WEIGHTED_AS(0, #moment "_live_bytes", #moment "_live_var", memory, moment.live)
static const struct log_key memory_keys[] = {
	KEY(memory, pid, 0),              KEY(memory, start_ns, 0),
	KEY(memory, rss_bytes, REQUIRED), KEY(memory, wall_ns, 0),      KEY(memory, threads, 0),
	KEY(memory, top_bytes, 0),        KEY(memory, arena_top_bytes, 0),
	KEY(memory, is_window, 0),    KEY(memory, common_bytes, 0),
	KEY(memory, copied_bytes, 0),     KEY(memory, blank_bytes, 0),  KEY(memory, limit_bytes, 0),
	KEY(memory, peak_ns, 0),          KEY(memory, unshared_bytes, 0), KEY(memory, sole_bytes, 0),
	KEY(memory, oom_kills, 0),        SPLIT(peak), SPLIT(end),
	NAMED("history", memory, history, VALUE_HISTORY, 0), NAMED("owners", memory, owners, VALUE_HISTORY, 0),
	KEY(memory, inherited_bytes, 0),  KEY(memory, recent_growth_bytes, 0),
	WEIGHTED_AS(0, "growth_bytes", "growth_var", memory, growth),
};
static const struct log_key size_keys[] = {
	KEY(size, up_to_bytes, REQUIRED), WEIGHTED("allocations", "allocations_var", size, allocations),
	WEIGHTED("bytes", "bytes_var", size, bytes),
};
/* clang-format on */

#define SCHEMA(type, name, shape) {#name, shape##_keys, COUNT_OF(shape##_keys)},
const struct log_schema log_schemas[] = {LOG_TYPES(SCHEMA)};

/* Loops over the keys of a type that have one of the rules. */
#define EACH_KEY(key, type, wanted)                                                                \
	for (const struct log_key *key = log_schemas[type].keys;                                   \
	     key < log_schemas[type].keys + log_schemas[type].key_count; key++)                    \
		if (key->rules & (wanted))

static void add_optional(struct log_optional *sum, const struct log_optional *term, bool is_maximum)
{
	if (term->present && !is_maximum)
		(void)__builtin_add_overflow(sum->value, term->value, &sum->value);
	else if (term->present && (!sum->present || term->value > sum->value))
		sum->value = term->value;
	sum->present |= term->present;
}

void log_add(enum log_type type, void *sum, const void *line)
{
	EACH_KEY (key, type, SUM | LEVEL | PEAK | MAXIMUM) {
		void *to = (char *)sum + key->offset;
		const void *from = (const char *)line + key->offset;
		if (key->value == VALUE_OPTIONAL)
			add_optional(to, from, key->rules & MAXIMUM);
		else if (key->value != VALUE_UNSIGNED)
			*(double *)to += *(const double *)from;
		else if (key->rules & MAXIMUM)
			*(uint64_t *)to = GREATER(*(uint64_t *)to, *(const uint64_t *)from);
		else
			*(uint64_t *)to = add_saturating(*(uint64_t *)to, *(const uint64_t *)from);
	}
}

void log_subtract(enum log_type type, void *line, const void *earlier)
{
	EACH_KEY (key, type, SUM) {
		void *to = (char *)line + key->offset;
		const void *from = (const char *)earlier + key->offset;
		if (key->value == VALUE_OPTIONAL)
			(void)__builtin_sub_overflow(*(int64_t *)to, *(const int64_t *)from,
			                             (int64_t *)to);
		else if (key->value == VALUE_UNSIGNED)
			*(uint64_t *)to = rise_between(*(const uint64_t *)from, *(uint64_t *)to);
		else
			*(double *)to -= *(const double *)from;
	}
}

void log_clear(enum log_type type, void *line, uint32_t rules)
{
	EACH_KEY (key, type, rules)
		__builtin_memset((char *)line + key->offset, 0, sizeof(uint64_t));
}
