/* The record: all that is known about one process image, in a mapping that outlives it.
 *
 * A header is followed by objects that are appended and never moved or freed. They link to each
 * other by offset, and a list runs from its newest object to its oldest. Each thread writes its own
 * tree of cells; a cell is one node as seen by one thread. Times are in clock ticks.
 *
 * Readers race the writers and may meet damage, so they follow links only through a record_view.
 * Pointers in the record mean something to the host alone. The layout is scratch, not a format:
 * only the build that wrote a record reads it. */
#pragma once

#include "log/vocabulary.h"

#include <time.h>

#define RECORD_MAGIC UINT64_C(0x316365726c6c6177)
#define RECORD_SUFFIX ".record"
#define RECORD_BYTES (UINT32_C(256) << 20)

typedef uint32_t record_offset;

enum {
	RECORD_REVISION = 1, /* raise it when the layout changes */
	RECORD_ALIGNMENT = 16,
	RECORD_PATH_BYTES = 1024,
	RECORD_STALLS = 8,
	RECORD_PATTERNS = 64,
	RECORD_TIMELINE_POINTS = 256,
	RECORD_TRACE_EVENTS = 16384,
	RECORD_SPIKE_STEPS = 256,
	RECORD_LABEL_BYTES = 64,
	RECORD_SIZE_BUCKETS = 48,
	CELL_SHORTCUTS = 8,
	COUNTER_SHORTCUTS = 64,
};

/* A stream is the calls of one operation and class in one cell. */
enum stream_index {
	STREAM_SMALL = 0, /* + op */
	STREAM_FREE = STREAM_SMALL + OP_FREE,
	STREAM_LEAF = STREAM_SMALL + OP_LEAF,
	STREAM_LARGE = OPS, /* + op */
	STREAM_HUGE = STREAM_LARGE + OP_LEAF,
	STREAM_FREE_DRAIN = STREAM_LARGE + OP_FREE, /* no free is of the large class */
	STREAM_FREE_HUGE = STREAM_HUGE + OP_FREE,
	STREAM_FREE_TOP = STREAM_HUGE + OP_LEAF,
	STREAM_FREE_MERGE,
	STREAMS
};

/* One countdown both counts calls and picks the next to time: the count is issued - left. */
struct record_stream {
	int32_t left;
	uint32_t gap;           /* the calls that the next sample closes */
	uint32_t weight : 31;   /* the mean of the distribution that the gap was drawn from */
	uint32_t rehearsal : 1; /* one more call comes between `left` and the sample */
	record_offset strata;
	uint64_t issued;
};

/* The samples that a stream took at one weight, and the calls that they stand for. */
struct record_stratum {
	record_offset next;
	uint32_t weight;
	uint64_t events, samples, preempted, raw;
	double corrected, squares, cubes;
};

/* All that the allocator's fast path touches. */
struct record_meter {
	uint64_t small_limit; /* requests below it take the fast path; 0 diverts them all */
	int64_t bytes_left; /* until the next byte sample; the total is bytes_issued - bytes_left */
	struct record_stream streams[STREAMS];
};

/* Sums that other threads may not clear. A reset copies them to a baseline. */
struct record_costs {
	uint64_t ticks, calls;
	uint64_t departures; /* timed scopes entered from here */
	uint64_t folds;      /* entries that were counted but neither timed nor sampled */
	uint64_t probe_ticks;
};

struct record_cell {
	struct record_meter meter;
	struct record_costs costs, baseline;
	uint64_t bytes_issued, bytes_baseline;
	uint64_t byte_period; /* the mean that bytes_left was drawn from; 0: not drawn */
	int64_t rss_delta_bytes;
	record_offset older, newer; /* the thread's cells; a parent is older than its children */
	record_offset parent, name;
	uint16_t depth;
	uint16_t borrowed; /* this many leading names belong to another thread's stack */
	uint8_t kind;
	uint8_t draining; /* frees are inspected before they are made */
	int64_t balance;  /* frees less allocations, at the last sampled free */
	int64_t surplus;  /* how far it has risen of late */

	/* Written by the observer. */
	uint64_t hits;
	double observed_ns, observed_squares;

	/* Scratch for whoever renders, so that the lines of one log add up. */
	struct {
		uint64_t exclusive_ns, inclusive_ns, stage_ns;
		double probe_ns, subtree_probe_ns;
	} shown;

	const struct path *path;
	struct record_flat *flat;
	const struct edge *shortcuts[CELL_SHORTCUTS]; /* a cache, by the name that is entered */
};

/* A name's time on one thread, from outermost entry to its exit. */
struct record_flat {
	record_offset next, name;
	uint64_t depth, since, ticks, baseline;
	record_offset octaves;
	uint64_t longest_ns;
};

struct record_octave {
	record_offset next;
	uint32_t first_bucket;
	uint64_t counts[OCTAVE_BUCKETS];
};

struct record_name {
	record_offset next, text, category, module_name, file;
	uint32_t line;
	record_offset function_module; /* set for an instrumented function */
	uint64_t function_offset;
};

struct record_amounts {
	uint64_t count, total, max;
};

/* A reset turns every counter to its other side, so that an add in flight cannot undo it. */
struct record_counter {
	struct counter_side {
		struct record_amounts amounts;
		const void *owner; /* the host's name, which a shortcut is checked against */
	} sides[2];
	record_offset next, name;
	uint8_t kind, keyed;
	int64_t key;
};

struct record_stall {
	uint64_t ticks, bytes;
	record_offset cell;
	uint32_t op;
};

struct record_event {
	uint64_t start, ticks;
	record_offset name;
	uint32_t kind;
};

/* A slot that one thread uses at a time. Past the first few, a new thread takes over a dead one's.
 */
struct record_thread {
	uint64_t current; /* the host's address of the innermost cell */
	uint64_t timed;   /* likewise, of the cell that the time since `last` belongs to */
	uint64_t last;
	uint8_t in_allocator; /* kept only for the observer */
	uint8_t running;
	uint32_t detour; /* reasons for hooks to leave their fast path */

	_Alignas(64) record_offset next;
	record_offset root, newest_cell, flats, counters, trace;
	uint32_t index, tid;
	uint64_t lives;
	uint64_t trace_events;
	uint64_t alive_at; /* the latest reading of the clock outside hooks */
	uint64_t preempted_ticks;
	double probe_ticks;
	uint64_t probes;
	char name[16];
	struct record_stall stalls[RECORD_STALLS];

	/* Written by the observer. */
	_Alignas(64) uint64_t looks;
	double watched_ns, ran_ns, waited_ns;

	_Alignas(64) struct counter_side *shortcuts[COUNTER_SHORTCUTS];
};

struct record_module {
	record_offset next, path;
	uint32_t id;
	char build_id[68];
};

/* A frame is a module's id over a 48-bit offset. Module 0 is memory that no file explains. */
enum { FRAME_OFFSET_BITS = 48 };

/* A weighted sum and the sum that estimates its variance. */
struct weighted {
	double sum, variance;
};

enum site_measure {
	SITE_ALLOCATIONS,
	SITE_BYTES,
	SITE_TIME,
	SITE_SHORT_LIVED,
	SITE_PEAK,
	SITE_LIVE,
	SITE_MEASURES
};

struct record_site {
	record_offset next, cell;
	uint32_t depth;
	uint8_t overflow;
	/* SITE_PEAK is saved only when the site first changes after a peak. While `peak_number` is
	 * behind the heap's, SITE_LIVE is still what it was at the peak. */
	uint64_t peak_number;
	struct weighted measures[SITE_MEASURES];
	uint64_t frames[];
};

struct record_heap {
	struct weighted live, peak;
	uint64_t peak_number, samples, longest_period;
	record_offset sites, modules, sizes;
};

/* Requests of up to 2^index bytes. */
struct record_size {
	struct weighted allocations, bytes;
};

/* One scope of a spike, or several cheap ones summed. Steps come after their parents. */
struct record_step {
	uint64_t inclusive, exclusive, allocations, stall_ticks, calls;
	uint32_t stalls;
	record_offset name; /* 0: scopes of many names */
	uint32_t parent;
	record_offset label; /* 1 + an index into the spike's labels, or 0 */
};

enum { RECORD_SPIKE_LABELS = 16 };

struct record_spike {
	uint64_t start, limit;
	uint32_t thread, count, capacity;
	char labels[RECORD_SPIKE_LABELS][RECORD_LABEL_BYTES];
	struct record_step steps[]; /* the first is the spike itself */
};

struct record_spikes {
	record_offset next, name;
	uint64_t seen;
	record_offset kept[SPIKES_KEPT];
};

struct record_point {
	uint64_t end_ns, allocations, bytes, rss_bytes;
	double watched_ns, allocator_ns;
};

struct record_note {
	record_offset next, text;
};

enum trouble {
	TROUBLE_MISSING_END,
	TROUBLE_EXTRA_END,
	TROUBLE_REENTERED,
	TROUBLE_TOO_DEEP,
	TROUBLE_NODES,
	TROUBLE_NAMES,
	TROUBLE_COUNTERS,
	TROUBLE_SITES,
	TROUBLE_THREADS,
	TROUBLE_RECORD_FULL,
	TROUBLE_HEAP,
	TROUBLE_WRAP_FULL,
	TROUBLES
};

enum record_state {
	RECORD_RUNNING,
	RECORD_EXITED,
	RECORD_EXECED,
	RECORD_LOGGED, /* the log is written, so the record is litter */
};

/* Written once, and covered by the checksum. */
struct record_identity {
	uint64_t magic, layout;
	uint64_t base;     /* the host's address of the record */
	uint64_t start_ns; /* since 1970 */
	uint64_t start_ticks, start_monotonic_ns, start_rss_bytes;
	uint32_t pid, ppid, period;
	uint8_t mode, stacks, bypassed;
	char host[68], allocator[64], build_id[68];
	char exe[RECORD_PATH_BYTES], log_path[RECORD_PATH_BYTES];
};

/* What the hooks themselves cost, in ticks. */
struct record_calibration {
	double call; /* the allocator's fast path */
	double flag; /* how long the observer's flag is up around a call that does nothing */
	double scope_inner, scope_outer; /* added to the scope's own time, and to its parent's */
	double leaf;                     /* an untimed entry and exit */
	double leaf_extra;               /* what a timed leaf reads beyond an empty probe */
};

struct record {
	struct record_identity identity;
	uint64_t checksum;
	uint32_t side; /* of the counters */
	uint32_t resets;
	uint32_t state;
	uint32_t snapshots;
	double ns_per_tick;
	struct record_calibration calibration;

	_Alignas(64) uint32_t used;
	uint32_t spilled;   /* the disk filled up, and the rest is only in the host's memory */
	uint32_t contended; /* an allocator call was seen to wait for another thread */
	uint32_t cores;
	uint64_t since, end_ticks; /* `since` is the start or the last reset */
	uint64_t cpu_ns, cpu_baseline_ns, peak_rss_bytes, peak_anonymous_bytes;
	record_offset threads, names, spikes, notes, timeline;
	uint32_t timeline_points;
	char unwinder[16];
	uint64_t troubles[TROUBLES];
	struct record_heap heap;
	uint64_t patterns_found, patterns_called; /* a bit for each of WALLPROF_WRAP's */
	record_offset patterns[RECORD_PATTERNS];
};

/* Checked access to a record. Any bad link marks the view as damaged. */
struct record_view {
	struct record *record;
	size_t size;
	uint64_t fuel; /* bounds the work that a cycle of links can cause */
	bool damaged;
};

void record_seal(struct record *record);
bool record_is_sealed(const void *bytes, size_t size);

struct record_view record_view(struct record *record, size_t size);
/* Null for offset 0 and for damage. */
void *record_aligned_at(struct record_view *view, record_offset offset, size_t size,
                        size_t alignment);
void *record_at(struct record_view *view, record_offset offset, size_t size);
/* Empty for offset 0 and for damage. */
const char *record_text(struct record_view *view, record_offset offset);
const char *record_name_text(struct record_view *view, record_offset name);
struct record_cell *record_cell_at(struct record_view *view, uint64_t host_address);

#define RECORD_EACH(type, item, view, first, link)                                                 \
	for (type *item = record_aligned_at(view, first, sizeof(type), _Alignof(type)); item;      \
	     item = record_aligned_at(view, item->link, sizeof(type), _Alignof(type)))

static inline enum op stream_op(enum stream_index stream)
{
	if (stream >= STREAM_FREE_TOP)
		return OP_FREE;
	return (enum op)(stream < STREAM_LARGE ? stream : (stream - STREAM_LARGE) % OP_LEAF);
}

static inline enum stratum_class stream_class(enum stream_index stream)
{
	switch (stream) {
	case STREAM_FREE_DRAIN:
		return CLASS_DRAIN;
	case STREAM_FREE_TOP:
		return CLASS_TOP;
	case STREAM_FREE_MERGE:
		return CLASS_MERGE;
	default:
		return stream < STREAM_LARGE  ? CLASS_SMALL
		       : stream < STREAM_HUGE ? CLASS_LARGE
		                              : CLASS_HUGE;
	}
}

static inline uint64_t stream_count(const struct record_stream *stream)
{
	const int64_t count = (int64_t)(stream->issued - (uint64_t)(int64_t)stream->left);
	return count < 0 ? 0 : (uint64_t)count; /* below 0 for an instant while it is rewound */
}

uint64_t cell_allocations(const struct record_cell *cell);
uint64_t cell_frees(const struct record_cell *cell);
uint64_t cell_bytes(const struct record_cell *cell);

/* The clock that a host and its readers share. */
static inline uint64_t monotonic_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Extends a point of the timeline by the next. */
void point_absorb(struct record_point *point, const struct record_point *next);

/* FNV-1a; chain calls to hash several pieces. */
#define HASH_SEED UINT64_C(0xcbf29ce484222325)
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
