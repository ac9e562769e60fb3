/* A profile: the sum of any number of logs.
 *
 * Reading only adds raw sums to rows, so the order of the logs does not matter and memory follows
 * the number of distinct rows. profile_estimate() then derives the figures. The profile owns all
 * that it points to. */
#pragma once

#include "record/record.h"

#include <glib.h>

#define WALLPROF_ERROR g_quark_from_static_string("wallprof")
/* Sets the error and is false. */
#define FAIL(error, ...) (g_set_error(error, WALLPROF_ERROR, 0, __VA_ARGS__), false)

/* A figure with its 95% interval. */
struct estimate {
	double value, low, high;
	bool known;
	bool few; /* too few samples to trust the interval */
};

enum method { METHOD_NONE, METHOD_SAMPLED, METHOD_FULL, METHOD_OBSERVER };
extern const char *const method_names[];

struct allocator_time {
	struct estimate best, sampled, observed;
	struct estimate by_op[OP_LEAF]; /* sampled */
	enum method method;             /* of `best`, as are the errors below */
	double variance, systematic;
	double sampled_systematic;
};

struct stratum {
	uint8_t op, class;
	uint64_t weight, events, samples, preempted, raw_ns;
	double corrected_ns, squares_ns2, cubes_ns3;
	double calibration_ns; /* summed over the events */
};

/* Whose stack a node was on. */
enum role {
	ROLE_OWN,
	ROLE_GRAFTED,  /* its own, but the parent is another thread's */
	ROLE_BORROWED, /* another thread's: its time does not lengthen the node */
	ROLES
};

struct costs {
	uint64_t calls, exclusive_ns, inclusive_ns, allocations, frees, bytes;
	uint64_t probe_ns, subtree_probe_ns;
	uint64_t hits;
	double observed_ns, observed_squares;
	GArray *strata; /* of struct stratum, or null */
};

/* A scope's name, wherever it was entered. */
struct name {
	const char *text, *category, *module, *file;
	uint64_t line;
	struct module *function_module; /* of an instrumented function that is not named yet */
	uint64_t function_offset;
	uint64_t flat_ns, blocked_ns, load_ns, longest_ns, spikes_seen;
	GArray *histogram; /* of uint64_t by histogram_bucket(), or null */
	GPtrArray *spikes; /* slowest first, or null */

	/* Derived. */
	uint64_t calls, allocations, bytes, cache_hits;
	enum kind kind;
	struct estimate inclusive, exclusive;
};

struct node {
	struct name *name; /* null for the root */
	struct node *parent;
	GPtrArray *children; /* in order of first appearance */
	uint32_t depth;
	uint32_t kinds; /* a bit for each that it was entered as */
	bool open;      /* when its process ended */
	bool flat;      /* from a headerless log, which does not say how buckets nest */
	bool has_rss;
	int64_t rss_delta_bytes;
	double overlap_ns; /* headerless: the part of the stage's allocator samples that fell in
	                      here */
	struct costs costs[ROLES];

	/* Derived; counts are the node's own. */
	enum kind kind;
	bool is_work; /* not idle, gc, system or ignored, nor within one of those */
	uint64_t calls, allocations, frees, bytes;
	struct estimate inclusive, exclusive;
	struct allocator_time allocator;
	double other_threads_ns;
	struct subtree {
		uint64_t allocations, bytes;
		struct estimate allocator;
		enum method method;
		double off_work_ns;
	} subtree;
};

struct counter {
	const char *name;
	enum kind kind;
	bool keyed;
	int64_t key;
	struct record_amounts amounts;
};

struct step {
	const char *name, *label;
	uint64_t parent, calls, inclusive_ns, exclusive_ns, allocations, stalls, stall_ns;
};

struct spike {
	const char *name;
	uint64_t duration_ns, limit_ns, start_ns, pid, thread;
	GArray *steps; /* parents first; the first is the spike itself */
};

struct stall {
	struct node *node;
	enum op op;
	uint64_t duration_ns, bytes;
};

struct event {
	const char *name;
	enum kind kind;
	uint64_t start_ns, duration_ns, pid, thread; /* start_ns is since 1970 */
};

struct symbol {
	const char *function, *file;
	uint64_t line;
};

struct module {
	const char *path, *build;
	GHashTable *symbols; /* offset -> GArray of struct symbol, innermost first */
};

struct address {
	struct module *module; /* null for memory that no file explains */
	uint64_t offset;
};

struct site {
	struct node *node;
	bool overflow;
	uint32_t depth;
	struct weighted measures[SITE_MEASURES];
	struct address frames[];
};

struct process {
	const char *exe, *host, *build, *allocator, *reason, *stacks;
	uint64_t pid, ppid, start_ns, wall_ns, cpu_ns, thread_ns, threads, cores, snapshot,
	        peak_rss_bytes, contended_ns;
	enum mode mode;
	bool complete, bypassed;
};

enum warning_source { WARNING_LOGGED, WARNING_INPUT, WARNING_DERIVED };

struct warning {
	const char *text;
	uint64_t count;
	enum warning_source source;
};

struct wrap {
	const char *pattern;
	bool found, called;
};

struct profile {
	char *title; /* of a part */
	GStringChunk *strings;
	GPtrArray *processes;
	struct node *root;
	GPtrArray *nodes; /* parents first */
	GHashTable *paths, *names, *counters, *modules, *sites, *wraps;
	GPtrArray *warnings;
	GArray *stalls;   /* slowest first */
	GArray *events;   /* of struct event */
	GArray *timeline; /* of struct record_point: the longest process's */
	uint64_t dropped_events;
	uint64_t headerless_ns, headerless_logs;
	bool headerless_timed;
	struct watching {
		uint64_t thread_ns, looks, watched_ns, ran_ns, waited_ns;
	} watching;
	bool has_heap;
	struct weighted peak_bytes, live_bytes;
	uint64_t longest_period;
	struct record_size sizes[RECORD_SIZE_BUCKETS];
	GPtrArray *parts; /* of struct profile: by process or by thread, if that was asked for */

	/* Derived. */
	uint64_t wall_ns, cpu_ns, thread_ns, threads;
	uint64_t allocations, frees, bytes;
	double probe_ns, off_work_ns;
	struct allocator_time allocator;
	struct estimate share;
};

#define EACH(type, item, array)                                                                    \
	for (type **item##_at = (type **)(array)->pdata, *item;                                    \
	     item##_at && item##_at < (type **)(array)->pdata + (array)->len &&                    \
	     (item = *item##_at);                                                                  \
	     item##_at++)
#define EACH_VALUE(type, item, array)                                                              \
	for (type *item = (array) ? (type *)(void *)(array)->data : NULL;                          \
	     item && item < (type *)(void *)(array)->data + (array)->len; item++)

struct profile *profile_new(void);
void profile_free(struct profile *profile);
typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

const char *profile_string(struct profile *profile, const char *text);
struct name *profile_name(struct profile *profile, const char *text);
struct node *profile_child(struct profile *profile, struct node *parent, const char *name);
struct counter *profile_counter(struct profile *profile, const char *name, enum kind kind,
                                const int64_t *key);
struct module *profile_module(struct profile *profile, const char *path, const char *build);
struct site *profile_site(struct profile *profile, const struct site *like);
void profile_add_spike(struct profile *profile, struct spike *spike);
void profile_add_stall(struct profile *profile, const struct stall *stall);
void profile_warn(struct profile *profile, uint64_t count, enum warning_source source,
                  const char *format, ...) G_GNUC_PRINTF(4, 5);
void costs_add_stratum(struct costs *costs, const struct stratum *stratum);
void amounts_add(struct record_amounts *sum, const struct record_amounts *amounts);

/* The values of a hash table, sorted; `compare` gets pointers to pointers. Free only the array. */
GPtrArray *sorted_values(GHashTable *table, GCompareFunc compare);
/* By name, each name's total before its keys, and those in order. Free it with g_array_unref(). */
GArray *profile_counter_rows(const struct profile *profile);
/* The one figure that stands for a counter: its total, or its maximum for a high-water mark. */
uint64_t counter_figure(const struct counter *counter);
/* Null if there is none. */
const struct process *profile_longest_process(const struct profile *profile);
/* The names from the root down, joined. */
char *node_path(const struct node *node, const char *separator);

/* For sorting: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
