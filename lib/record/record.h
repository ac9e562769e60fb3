/* The record holds all that is known about one process image, in a file mapping that outlives it.
 *
 * A header is followed by objects that are appended, and never moved or freed. They link to each
 * other by offset, and a list runs from its newest object to its oldest. Each thread writes a tree
 * of cells of its own. Times are in clock ticks unless their names say otherwise.
 *
 * The record holds data only. The host writes every field unless its struct names another writer,
 * and within a thread's objects that thread does. Any process of the same user can write the file
 * too, so every reader checks each link: the host through store.h, and the rest through view.h. No
 * field is a bool or an enum, for which some bytes are no value. The layout is not a format: only
 * the build that wrote a record reads it.
 *
 * Sums only grow. A reset copies each object that has some to its `baseline`, and a window copies
 * the whole record. A log then has the difference: see render.h. */
#pragma once

#include "log/lines.h"
#include "log/numbers.h"

#include <pthread.h>
#include <time.h>

#define RECORD_SUFFIX ".record"
/* Records go under these where TMPDIR cannot take them. */
#define SPARE_DIRECTORIES "/tmp", "/dev/shm"
#define RECORD_BYTES (UINT32_C(256) << 20)

typedef uint32_t record_offset;

enum {
	RECORD_REVISION = 15, /* Raise this when the layout changes. */
	RECORD_ALIGNMENT = 16,
	CACHE_LINE_BYTES = 64,
	RECORD_PATH_BYTES = 1024,
	RECORD_STALLS = 8,
	RECORD_PATTERNS = 64,
	RECORD_TRACE_EVENTS = 16384,
	RECORD_LABEL_BYTES = 64,
	RECORD_SPIKE_LABELS = 16,
	HISTORY_STEPS = 32,
};

/* A peak or a history cannot be subtracted, so it is kept twice: for the whole run, and for the
 * latest window of `wallprof attach`. */
enum span { SPAN_RUN, SPAN_WINDOW, SPANS };

/* A stream is the calls of one operation in one cell, and has that operation as its index. A trim's
 * time is that of frees, but its calls are not counted as such. */
enum { STREAM_TRIM = OPS, STREAMS };

/* One countdown both counts calls and picks the next one to time. The count is issued - left. */
struct record_stream {
	int32_t left;
	uint32_t gap;    /* The next sample stands at the end of this many calls. */
	uint32_t weight; /* This is the mean of the distribution that gave the gap. */
	record_offset strata;
	uint64_t issued;
	uint64_t young_since; /* Sampling was last made dense at this count. */
};

/* The samples that a stream took at one weight, and the calls that they stand for. */
struct record_stratum {
	record_offset next, baseline;
	uint32_t weight;
	uint64_t events, samples, preempted, raw;
	double corrected, squares, cubes;
};

/* A cell's counts of calls and bytes. The allocator's fast path touches nothing else. */
struct record_counts {
	uint64_t fast_limit; /* Smaller requests take the fast path, so 0 diverts them all. */
	int64_t bytes_left;  /* It runs out at the next byte sample. */
	struct record_stream streams[STREAMS];
	uint64_t bytes_issued; /* The total is bytes_issued - bytes_left. */
};

/* A cell's exactly timed sums. */
struct record_times {
	uint64_t ticks, calls;
	uint64_t child_calls;   /* These timed scopes were entered from here. */
	uint64_t untimed_calls; /* These entries were counted, but neither timed nor sampled. */
	uint64_t probe_ticks;
};

/* Where a cell is in its thread's tree. A parent is always older than its children. */
struct record_place {
	record_offset older, newer, parent, name;
	uint16_t depth;
	uint16_t borrowed; /* This many leading names are on another thread's stack. */
	uint8_t kind;
};

/* The calls of one operation in which a jiffy fired, and the time that they stand for. */
struct record_hits {
	uint64_t count;
	struct weighted ns;
};

/* A cell's times at one moment, from which a log is written. See render.h. */
struct cell_times {
	uint64_t exclusive_ns, inclusive_ns, stage_ns;
	double probe_ns, subtree_probe_ns;
};

/* A cell is one node of the tree as one thread sees it. */
struct record_cell {
	struct record_counts counts;
	struct record_times times;
	struct record_place place;
	record_offset baseline;
	struct record_hits hits[OP_LEAF];
	int64_t rss_delta_bytes;
	uint8_t missed_rss;         /* RSS could not be read for some run of this stage. */
	struct cell_times rendered; /* Whoever renders the record writes this. */
};

/* A name's time on one thread, from each outermost entry to its exit, as in a flat profile. */
struct record_flat {
	record_offset next, baseline, name, octaves;
	uint64_t depth, since, ticks;
	uint64_t longest_ns, earlier_longest_ns; /* The second is from before the latest window. */
};

/* One power of two of a name's histogram. */
struct record_octave {
	record_offset next, baseline;
	uint32_t first_bucket;
	uint64_t counts[OCTAVE_BUCKETS];
};

struct record_name {
	record_offset next, text, category, module_name, file;
	uint32_t line;
	record_offset function_module; /* It is set for an instrumented function. */
	uint64_t function_offset;
};

struct record_counter {
	__uint128_t total; /* It cannot overflow, so the difference of two is right. */
	uint64_t count;
	uint64_t max, earlier_max; /* The second is from before the latest window. */
	record_offset next, baseline, name;
	uint8_t kind, keyed;
	int64_t key;
};

struct record_stall {
	uint64_t start, ticks, bytes;
	record_offset cell, site;
	uint32_t op, tid;
};

struct record_event {
	uint64_t start, ticks;
	record_offset name;
	uint32_t kind;
};

/* A thread's latest events. A larger ring replaces one that fills, up to RECORD_TRACE_EVENTS. */
struct record_trace {
	uint64_t capacity;
	struct record_event events[];
};

/* A slot that one thread uses at a time. Past the first few, a new thread takes a dead one's. */
struct record_thread {
	record_offset current; /* This is the innermost open cell. */
	record_offset timed;   /* The clock is running for this cell. */
	uint64_t timed_since;  /* Until this moment, all time has been added to cells. */
	uint8_t running;

	_Alignas(CACHE_LINE_BYTES) record_offset next;
	record_offset baseline, root, newest_cell, flats, counters, trace;
	uint32_t index, tid;
	uint32_t proc_pid, proc_tid; /* /proc may be that of an outer PID namespace. */
	pthread_mutex_t
	        alive;  /* The host only locks it, and the kernel marks it at the thread's end. */
	uint64_t lives; /* This many threads have used the slot. */
	uint64_t trace_events;
	uint64_t alive_at;  /* This is the latest reading of the clock outside hooks. */
	double probe_ticks; /* This is the running mean of the empty probe. */
	uint64_t probes;
	/* `charged_ns` is a period for each jiffy that found the thread running. */
	uint64_t cpu_ns, charged_ns;
	/* These are parts of its allocator time: by timing, and twice by hits. */
	double slow_ticks, stalled_ns, blocked_ns;
	char name[16];
	struct record_stall stalls[SPANS][RECORD_STALLS];
};

struct record_module {
	record_offset next, path, symbols;
	uint32_t id;
	uint8_t has_no_file;
	char build_id[68];
};

/* The name of a frame in a module that has no file. Only an interpreter's frames have lines. */
struct record_symbol {
	record_offset next, function, file;
	uint32_t line;
	uint64_t offset;
};

/* The least that two levels were in each step of a span. See history.h. */
struct record_history {
	uint64_t since, age;
	struct levels {
		float of[2];
	} first, last, floors[HISTORY_STEPS];
};

/* A peak is that of the heap's live bytes, or that of RSS. */
enum peak { PEAK_HEAP, PEAK_RSS, PEAKS };

struct record_peak {
	struct weighted bytes;
	uint64_t number;
};

/* A site is a call stack under a node. Copying every site at each new peak would be slow, so its
 * part of a peak is saved when it first changes after one. While its peak's number is behind the
 * process's, its level is still what it was at the peak. */
struct record_site {
	record_offset next, baseline, cell;
	record_offset histories[SPANS]; /* It has none until it has held something for a step. */
	uint32_t depth;
	uint8_t kind, overflow, frees, trims;
	uint8_t inherited;   /* It stands for the sites of the parent process. */
	uint64_t held_since; /* SITE_LIVE last rose from nothing at this moment. */
	uint64_t changed_at; /* SITE_BYTE_MS has been summed up to this moment. */
	struct levels
	        noted; /* Its histories have reached these, and a census may have found more. */
	struct record_peak peaks[SPANS][PEAKS];
	struct weighted measures[RECORDED_MEASURES]; /* SITE_FIRST_TOUCH is a touch's `cost`. */
	uint64_t frames[];
};

/* The sums of all sites. */
struct record_heap {
	struct weighted live;                 /* It counts only SITE_HEAP. */
	struct weighted resident[SITE_KINDS]; /* A child of fork starts with its parent's. */
	double mapped_blocks; /* This much of the resident heap is in blocks that glibc maps singly.
	                       */
	double inherited;     /* This much was live at the fork. */
	struct record_peak peaks[SPANS][PEAKS];
	uint64_t window_serial; /* The peaks of SPAN_WINDOW are those of this window. */
	uint64_t longest_period;
	uint8_t has_pinned;
	record_offset sites, modules;
	struct log_size sizes[SIZE_BUCKETS];
};

/* The pages of an address range that are not resident. */
struct absent_pages {
	uint64_t from, to; /* This is the narrowest range that holds them all. */
	uint64_t count;
	uint64_t huge; /* This many places for a huge page are wholly absent. */
	uint64_t
	        faults; /* This was the process's count of faults, or is 0 if that is not needed. */
};

/* The resident bytes of a range. `common` ones are mapped by another process too, or are the
 * kernel's page of zeros. `file` ones are among the others, and are not anonymous. */
struct resident_bytes {
	uint64_t own, common, file;
};

/* An extent is a sampled block, mapping or stack whose pages wallprof follows. */
struct record_extent {
	record_offset next, next_unused, site;
	uint8_t is_mapped;  /* It is no part of the allocator's regions. */
	uint8_t is_of_file; /* Only the pagemap tells its own pages from those of its file. */
	uint8_t is_large;   /* It is followed until its end, and not only until it is full. */
	uint64_t serial;    /* It tells the uses of this object apart, and is 0 between them. */
	uint64_t from, to, size;
	double chance;
	struct absent_pages absent;
	double dropped;     /* The host gave this many pages back since they were last counted. */
	uint64_t missing;   /* This much of `size` does not count as resident. */
	double pages, cost; /* This much first touch has been charged for it. */
	/* A census that reads the pagemap notes what it has found here. */
	uint64_t counted_serial;
	struct resident_bytes counted;
};

/* First touch. A cost is in faults of small pages, and a huge page costs as much as many. */
struct record_touch {
	struct touch_sums {
		struct weighted pages, cost;
		double huge_pages, huge_cost;
	} heap, mapped;
	double dropped_pages; /* The host gave this many back from blocks and mappings that it kept.
	                       */
	double fault_ticks, huge_ticks; /* These are the mean prices of a fault. */
	record_offset extents;
	uint8_t is_measured;
	uint8_t is_settled; /* Every extent has been checked for the log. */
};

/* A region is a range of addresses that has no site. */
enum region_owner {
	REGION_UNUSED,
	REGION_ALLOCATOR,
	REGION_ARENA,
	REGION_POOLS, /* An interpreter keeps its small objects here. */
	REGION_STATIC,
	REGION_FILE,
	REGION_OWNERS
};

struct record_region {
	record_offset next, next_unused;
	uint32_t owner;
	uint64_t from, to;
};

/* The tightest limit on memory of a process's cgroups. */
struct record_limit {
	uint64_t bytes;
	struct log_optional oom_kills;
};

/* What one census has found. */
struct record_census {
	struct log_split split;
	struct log_optional common_bytes; /* This much of its private memory is another's too. */
	uint64_t sole_bytes;              /* This much of its shared memory is no other's. */
	uint64_t blank_bytes; /* This much is in huge pages, and holds nothing but zeros. */
};

struct record_memory {
	struct log_split peaks[SPANS];
	uint64_t peaks_at[SPANS];
	struct record_census latest;
	struct record_history history;
	struct record_limit limit, first_limit;
	uint64_t top_bytes, arena_top_bytes;
	uint64_t forked_bytes; /* This was its RSS as a new child of fork. */
	uint64_t copied_bytes; /* No census has found more of those to be copies. */
	uint64_t own_bytes;    /* wallprof has mapped this much private memory. */
	uint64_t brk_from, brk_to;
	record_offset regions;
	uint8_t is_measured; /* The owners of all memory are followed. */
};

/* The kernel's sums for the process, from getrusage(). */
struct record_usage {
	uint64_t cpu_ns, system_ns, minor_faults, major_faults, children_cpu_ns;
};

/* One scope of a spike, or several cheap ones summed. Steps come after their parents. */
struct record_step {
	uint64_t inclusive, exclusive, allocations, stall_ticks, calls;
	uint32_t stalls, parent;
	record_offset name; /* It is 0 in a sum of scopes with different names. */
	uint32_t label;     /* It counts the spike's labels from 1, and is 0 for none. */
};

struct record_spike {
	uint64_t start, limit, frees, faults;
	struct weighted allocator_ticks;
	uint32_t thread, tid, count, capacity, has_faults;
	char labels[RECORD_SPIKE_LABELS][RECORD_LABEL_BYTES];
	struct record_step steps[]; /* The first is the spike itself. */
};

/* The slowest spikes of one name. */
struct record_spikes {
	record_offset next, baseline, name;
	uint64_t seen;
	record_offset kept[SPANS][SPIKES_KEPT];
};

struct record_warning {
	record_offset next, text;
	uint32_t problem;
};

enum record_state {
	RECORD_RUNNING,
	RECORD_EXITED,
	RECORD_EXECED,
	RECORD_LOGGED, /* The log is written, so the record may be deleted. */
};

/* Place 0 of a table of allocators stands for the one behind malloc, and the rest for linked ones.
 */
enum { RECORD_ALLOCATORS = 16 };

struct record_linked {
	char name[16];
	char variable[46]; /* It holds the settings, or starts the names of those that do. */
	uint8_t is_routed, is_in_program;
};

/* The part of the header that is written once, and covered by the checksum. */
struct record_identity {
	uint64_t magic, layout;
	uint64_t start_ns; /* It counts from 1970. */
	uint64_t start_ticks, start_monotonic_ns;
	uint64_t run;                /* `wallprof run` gives each of its runs a random number. */
	uint64_t inode, proc_device; /* These are of the record's file and of /proc. */
	uint32_t pid, ppid, period, page_bytes;
	uint8_t mode, stacks, bypassed;
	uint8_t is_injected; /* Calls are seen only in windows, so there is no log of the whole. */
	uint8_t has_cpu_ticks; /* Otherwise a tick is a nanosecond of CLOCK_MONOTONIC. */
	char host[68], allocator[64], build_id[68];
	char bypassed_by[64]; /* This library defines the first malloc, unless the program does. */
	char unrouted[160];   /* `wallprof attach` could not route all calls of these modules. */
	struct record_linked linked[RECORD_ALLOCATORS];
	char linked_unseen[384]; /* This is the warning of the first that is not routed. */
	char settings[512]; /* These are the allocator's variables, with spaces between them. */
	char exe[RECORD_PATH_BYTES], log_path[RECORD_PATH_BYTES];
};

/* What wallprof's fast paths cost, in ticks. */
struct record_calibration {
	double call;        /* It is added to each allocator call. */
	double scope_inner; /* A scope adds it to its own time. */
	double scope_outer; /* A scope adds it to its parent's time. */
	double leaf;        /* It is the cost of an untimed entry and exit. */
	double leaf_extra;  /* A timed leaf reads this much more than an empty probe. */
};

enum { LEASE_NS = 1000000000 };

/* Only `wallprof attach` writes this. The host starts SPAN_WINDOW afresh when `serial` changes. */
struct record_control {
	uint64_t until; /* No other command may attach before then. */
	uint64_t since, serial;
};

/* What an observer has seen from outside. Only the observer writes it. That of `wallprof run` has
 * its notes in the record, and `wallprof attach` keeps its own. */
struct record_notes {
	uint64_t rss_bytes, file_bytes, peak_rss_bytes; /* The first two are the latest reading. */
	uint64_t end_ticks;                             /* It found the process gone then. */
	struct log_optional others_bytes; /* This much of an injected process falls to others. */
	uint8_t has_foreign_proc;
	struct record_usage usage;
	struct record_limit limit;
	struct record_census latest;
	struct record_history history;
	uint32_t points;
	struct log_timeline timeline[TIMELINE_POINTS];
};

struct record {
	struct record_identity identity;
	uint64_t checksum;
	uint32_t resets, state, snapshots;
	double ns_per_tick;
	uint64_t jiffy_ns;
	struct record_calibration calibration;
	struct record_control control;

	_Alignas(CACHE_LINE_BYTES) uint32_t used;
	uint32_t spilled; /* The disk filled up, and the rest is only in the host's memory. */
	uint32_t cores, exit_status;
	uint32_t left_for; /* This is the pid whose lease may have kept the file from going. */
	uint64_t since, end_ticks; /* `since` is the start, or the last reset. */
	struct record_usage usage, first_usage;
	uint64_t peak_rss_bytes;
	record_offset baseline, threads, names, spikes, warnings, notes;
	uint64_t problems[COUNTED_PROBLEMS];
	uint64_t bytes_by_allocator[RECORD_ALLOCATORS]; /* These estimates only rank them. */
	struct record_heap heap;
	struct record_touch touch;
	struct record_memory memory;
	uint64_t patterns_found, patterns_called; /* They have a bit for each wrap pattern. */
	record_offset patterns[RECORD_PATTERNS];
};

/* Marks the identity as complete. Until then, readers leave the record alone. */
void record_seal(struct record *record);
bool record_is_sealed(const void *bytes, size_t size);

static inline enum span spans_in_use(const struct record *record)
{
	return record->control.serial ? SPANS : SPAN_WINDOW;
}

static inline uint64_t span_start(const struct record *record, enum span span)
{
	return span == SPAN_WINDOW ? record->control.since : record->since;
}

static inline uint64_t stream_count(const struct record_stream *stream)
{
	return rise_between((uint64_t)(int64_t)stream->left, stream->issued);
}

uint64_t cell_allocations(const struct record_cell *cell);
uint64_t cell_frees(const struct record_cell *cell);
uint64_t cell_bytes(const struct record_cell *cell);

/* This is the clock that a host and its readers share. */
static inline uint64_t monotonic_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
