/* The lines of a log, as structs. docs/log-format.md says what each key means.
 *
 * A line is a type's name and key=value pairs. The table in schema.c ties each key to a member
 * here, and drives the reader, the host's writer and the writer of merged logs. */
#pragma once

#include "log/problems.h"
#include "log/vocabulary.h"

/* A number whose absence differs from 0. */
struct log_optional {
	int64_t value;
	uint8_t present; /* A record holds some of these, so it is not a bool. */
};

/* A node of the tree. The reader gets the two keys as encoded text, and a writer gives names. */
struct log_location {
	const char *stage, *bucket;
	const char *const *names; /* They run from the root's child down to the node. */
	uint32_t depth;
	bool in_stage;     /* The first name is a stage. */
	bool of_allocator; /* The line is about the allocator within the node. */
};

/* One point of a history, with two levels. */
struct log_point {
	uint64_t ns, levels[2];
};

/* A histogram, a call stack or a history. The reader gets the text, and a writer gives the items.
 */
struct log_list {
	const char *text;
	union {
		const uint64_t *items;
		const struct log_point *points;
	};
	uint32_t count;
};

struct log_process {
	const char *exe, *mode, *host, *build, *allocator, *stacks, *reason, *settings;
	const char *variable; /* It is empty unless `allocator` is linked into a module. */
	uint64_t linked;      /* This many allocators were found linked into modules. */
	double version;
	uint64_t pid, ppid, start_ns, wall_ns, cpu_ns, thread_ns, threads, cores;
	uint64_t rss_bytes, bypassed, period, snapshot, run, status, complete;
	struct log_optional minor_faults; /* Where it is absent, so are the next three. */
	uint64_t major_faults, system_ns, children_cpu_ns;
	uint64_t image_start_ns; /* Only a window has it, and `start_ns` is then its own. */
	/* The reader copies these from the image's wall.heap and wall.site. */
	struct weighted heap_peak;
	uint64_t resident_bytes;
};

struct log_merged {
	const char *mode;
	double version;
	uint64_t total_ns, count;
};

struct log_end {
	const char *reason;
	uint64_t pid;
	struct log_optional complete;
};

struct log_resume {
	uint64_t pid, start_ns;
};

struct log_calibration {
	double allocation_ns, call_ns, scope_inner_ns, scope_outer_ns, leaf_ns;
	uint64_t probes;
};

struct log_thread {
	const char *name;
	uint64_t thread, tid, threads, thread_ns, looks, watched_ns, unwatched_ns;
	uint64_t slow_ns, stalled_ns, blocked_ns;
	struct log_optional cpu_ns;
};

struct log_warning {
	const char *code, *text;
	uint64_t count, input;
};

struct log_wrap {
	const char *name;
	uint64_t found, called;
};

struct log_profile {
	struct log_location at;
	const char *mode, *kind;
	uint64_t total_ns, exclusive_ns, inclusive_ns, calls, allocations, frees, bytes;
	uint64_t probe_ns, subtree_probe_ns, open, flat, thread, borrowed;
	double overlap_ns;
	struct log_optional rss_delta_bytes;
};

struct log_sample {
	struct log_location at;
	const char *depths_zero, *op;
	uint64_t total_ns, events, samples, raw_ns, weight, preempted, doubted_ns, thread, borrowed;
	double corrected_ns, squares_ns2, cubes_ns3, calibration_ns;
};

struct log_observed {
	struct log_location at;
	const char *op;
	uint64_t total_ns, hits, probe_ns, count_ns, thread, borrowed;
	double allocator_ns, squares_ns2;
};

struct log_name {
	const char *name, *category, *module, *file;
	uint64_t line;
};

struct log_function {
	const char *name;
	uint64_t module, offset;
};

struct log_flat {
	const char *name;
	uint64_t inclusive_ns, blocked_ns, load_ns, max_ns, thread;
	struct log_list histogram;
};

struct log_counter {
	const char *name, *kind;
	struct log_optional key;
	struct amounts amounts;
	uint64_t thread;
};

struct log_spike {
	const char *name;
	uint64_t duration_ns, limit_ns, start_ns, seen, pid, thread, tid, at_ns;
	struct log_optional frees, faults;
	struct weighted allocator_ns;
	uint64_t is_timed;
};

struct log_step {
	const char *name, *label;
	uint64_t parent, calls, inclusive_ns, exclusive_ns, allocations, stalls, stall_ns;
};

struct log_trace {
	uint64_t dropped, thread;
};

struct log_event {
	const char *name, *kind;
	uint64_t start_ns, duration_ns, pid, thread;
};

struct log_stall {
	struct log_location at;
	const char *op;
	uint64_t duration_ns, bytes, thread, pid, tid, at_ns;
	struct log_list frames;
};

struct log_timeline {
	uint64_t end_ns, allocations, bytes, rss_bytes;
	struct log_optional live_bytes;
	double watched_ns, allocator_ns;
};

struct log_module {
	const char *path, *build;
	uint64_t module;
};

struct log_symbol {
	const char *function, *file, *origin;
	uint64_t module, offset, parent, line;
};

/* A site's history has these levels. */
enum { LEVEL_LIVE, LEVEL_RESIDENT };

struct log_site {
	struct log_location at;
	const char *kind;
	struct weighted measures[SITE_MEASURES];
	uint64_t overflow, frees, trims, inherited;
	struct log_list history, frames;
};

/* One site's part in one process. Only a merged log has these lines. */
struct log_holding {
	struct log_location at;
	const char *kind;
	uint64_t inherited, peak_bytes, end_bytes, mean_bytes;
	double bytes_per_s;
	struct log_list frames;
};

struct log_heap {
	struct weighted peak, live;
	uint64_t period_bytes, has_growth, has_pinned, has_resident;
};

struct log_touch {
	struct weighted pages, time, mapped_pages, mapped_time;
	uint64_t unchecked_ns, huge_ns, repeated_faults, huge_bytes, repeated_bytes, processes;
};

/* What RSS was made of at one moment. An RSS of 0 means that it was not measured. */
struct log_split {
	uint64_t rss_bytes, allocator_bytes, mapped_bytes, file_bytes, arena_bytes;
	uint64_t stack_bytes, static_bytes, shared_bytes, swap_bytes;
	uint64_t pool_free_bytes; /* This much of `allocator_bytes` is free in Python's pools. */
	struct weighted live;
};

/* A process's `history` has the first two levels, and its `owners` the others. */
enum { LEVEL_RSS, LEVEL_CPU_NS };
enum { LEVEL_BLOCKS, LEVEL_MAPPINGS };

struct log_memory {
	uint64_t pid, start_ns; /* Only a merged log has these, and `owners`. */
	uint64_t rss_bytes, wall_ns, threads, top_bytes, arena_top_bytes, is_window;
	uint64_t common_bytes, copied_bytes, blank_bytes, limit_bytes;
	uint64_t peak_ns;        /* The peak was split at this age. It is 0 if that was the end. */
	uint64_t unshared_bytes; /* Others have copied or left this much of `common_bytes`. */
	uint64_t sole_bytes; /* No other process had this much of its shared memory at the end. */
	struct log_optional oom_kills;
	struct log_split peak, end;
	struct log_list history, owners;
	/* Only logs without a history have these. */
	uint64_t inherited_bytes, recent_growth_bytes;
	struct weighted growth;
};

struct log_size {
	uint64_t up_to_bytes;
	struct weighted allocations, bytes;
};

/* X(type, name, struct) lists the types, the most frequent first. */
/* clang-format off */
#define LOG_TYPES(X) \
	X(SITE, site, site) X(SAMPLE, sample, sample) X(PROFILE, profile, profile) \
	X(EVENT, event, event) X(STEP, step, step) X(TIMELINE, timeline, timeline) \
	X(NAME, name, name) X(FLAT, flat, flat) X(COUNTER, counter, counter) X(SIZE, size, size) \
	X(OBSERVED, observed, observed) X(STALL, stall, stall) X(MODULE, module, module) \
	X(SYMBOL, symbol, symbol) X(FUNCTION, function, function) X(THREAD, thread, thread) \
	X(SPIKE, spike, spike) X(TRACE, trace, trace) X(HEAP, heap, heap) X(WRAP, wrap, wrap) \
	X(WARNING, warning, warning) X(CALIBRATION, calibration, calibration) X(END, end, end) \
	X(PROCESS, process, process) X(MEMBER, member, process) X(MERGED, merged, merged) \
	X(RESUME, resume, resume) X(TOUCH, touch, touch) X(MEMORY, memory, memory) \
	X(HOLDING, holding, holding)
/* clang-format on */

#define LOG_TYPE_ID(type, name, shape) LOG_##type,
enum log_type { LOG_TYPES(LOG_TYPE_ID) LOG_TYPE_COUNT };
