/* A profile is the sum of any number of logs.
 *
 * Its rows are the lines of a log, added up by what they are about: a node, a name, a counter or a
 * site. So the order of the logs does not matter, and memory follows the number of distinct rows.
 * profile_estimate() fills in the derived members. The profile owns all that it points to. */
#pragma once

#include "log/schema.h"
#include "profile/interval.h"

/* Sets the error, and is false. */
#define FAIL(error, ...)                                                                           \
	(g_set_error(error, g_quark_from_static_string("wallprof"), 0, __VA_ARGS__), false)
/* Gives -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define ADD(sum, value) ((sum) = add_saturating(sum, value))

enum method { METHOD_NONE, METHOD_SAMPLED, METHOD_FULL, METHOD_OBSERVER };
extern const char *const method_names[];

struct allocator_time {
	struct estimate best, sampled, observed;
	struct estimate by_op[OP_LEAF];
	enum method method; /* This and the two errors below are those of `best`. */
	double variance, systematic;
	double weighted_ns; /* This is the sum of each sample's time times its weight. */
};

/* The role says whose stack a node was on. */
enum role {
	ROLE_OWN,
	ROLE_GRAFTED,  /* It was on the thread's own stack, but its parent was on another's. */
	ROLE_BORROWED, /* It was on another thread's stack, so this time does not lengthen it. */
	ROLES
};

/* Older logs do not say which operation a hit was in. */
enum { OP_UNKNOWN = OP_LEAF };

struct costs {
	struct log_profile sums;
	struct log_observed observed[OP_UNKNOWN + 1];
	GArray *strata; /* It holds struct stratum, or is null. */
};

/* A scope's name, wherever it was entered. */
struct name {
	const char *text;
	struct log_name source;
	struct module *function_module; /* An instrumented function has this until it is named. */
	uint64_t function_offset, spikes_seen;
	struct log_flat flat;
	GArray *histogram; /* It has a count for each histogram_bucket(), or is null. */
	GPtrArray *spikes; /* The slowest is first, or it is null. */

	/* These are derived. */
	uint64_t calls, allocations, bytes, cache_hits;
	enum kind kind;
	struct estimate inclusive, exclusive;
};

struct node {
	struct name *name; /* It is null in the root. */
	struct node *parent;
	GPtrArray *children; /* They are in order of first appearance. */
	uint32_t depth;
	enum kind kind;
	bool has_kind, open;
	struct costs *costs[ROLES]; /* Only ROLE_OWN is always there. */

	/* These are derived. The counts are the node's own. */
	bool is_work; /* It is not idle, gc, system or ignored time, nor within any. */
	uint64_t calls, allocations, frees, bytes;
	struct log_optional rss_delta_bytes;
	struct estimate inclusive, exclusive;
	struct allocator_time allocator;
	struct estimate first_touch;
	double other_threads_ns;
	struct subtree {
		uint64_t allocations, bytes;
		struct estimate allocator, first_touch;
		enum method method;
		double off_work_ns;
	} subtree;
};

struct counter {
	const char *name;
	enum kind kind;
	bool keyed;
	int64_t key;
	struct amounts amounts;
};

struct spike {
	struct log_spike line;
	GArray *steps; /* It holds struct log_step, parents first. The first is the spike itself. */
};

struct stall {
	struct node *node;
	struct log_stall line;
	struct site *stack; /* The stall owns it, and it is not among the profile's sites. */
};

struct symbol {
	const char *function, *file;
	uint64_t line;
	const char *origin; /* It tells functions of one name apart, and is read like a path. */
};

struct module {
	const char *path, *build;
	GHashTable *symbols; /* It maps an offset to a GArray of struct symbol, innermost first. */
};

struct address {
	struct module *module; /* It is null for memory that no file explains. */
	uint64_t offset;
};

struct site {
	struct node *node;
	enum site_kind kind;
	bool overflow, inherited, frees, trims;
	uint32_t depth;
	struct weighted measures[SITE_MEASURES];
	struct address frames[];
};

/* One site's resident bytes in one process. */
struct holding {
	struct site *site;
	double peak_bytes, end_bytes; /* The peak is that of the process's RSS. */
	double bytes_per_s;
	double mean_bytes; /* This is the mean of what it asked for. */
};

/* How a level has moved. See trend.h. */
struct trend {
	bool is_steady;
	double rise; /* It is over the second half of a run, or the whole of some windows. */
	double per_s;
	int end;     /* A steady rise has lasted until this point. */
	double fall; /* This is the furthest that the level fell meanwhile. */
};

/* The memory of one process image, over its log or all of its windows. */
struct footprint {
	const struct log_process
	        *process; /* It is the latest window's, and null in an old merged log. */
	uint64_t start_ns;
	struct log_memory memory; /* Its two lists are empty: */
	GArray *history, *owners; /* these have their struct log_point. */
	GArray *holdings;         /* Those too small to matter are left out. */

	/* These are derived. */
	struct trend rss, blocks, mappings;
};

struct warning {
	const char *text;
	uint64_t count;
	enum problem problem;
};

/* The allocator's whole cost: its calls, and the first touch of the blocks that it handed out. */
struct headline {
	struct estimate touched_pages, first_touch, time, share;
	struct estimate mapped_pages, mapped_touch; /* These are no part of `time`. */
	struct estimate asleep; /* This part of the time in calls was not on a CPU. */
	double working_ns;      /* In this time a thread ran, or waited inside the allocator. */
	uint64_t elapsed_ns;    /* In this time some process was alive, host by host. */
	bool has_faults;
	uint64_t minor_faults, major_faults, system_ns;
};

struct profile {
	char *title; /* Only a part has one. */
	GStringChunk *strings;
	GPtrArray *processes;       /* It holds struct log_process. */
	struct log_merged unlisted; /* These runs are known only by their number and their time. */
	struct log_thread observation; /* It is the sum of all threads. */
	struct node *root;
	GPtrArray *nodes; /* Parents come first. */
	GPtrArray *sites, *warnings;
	GPtrArray *parts; /* It has a profile for each process or thread, if that was asked for. */
	GHashTable *names, *counters, *modules, *wraps;
	GHashTable *node_set, *site_set;
	GArray *stalls;   /* The slowest is first. */
	GArray *events;   /* It holds struct log_event, with start_ns counted from 1970. */
	GArray *timeline; /* It holds the struct log_timeline of the process that allocated most. */
	struct log_trace trace;
	bool has_heap;
	struct log_heap heap;
	struct log_size sizes[SIZE_BUCKETS];
	struct log_touch touch;
	GPtrArray *footprints;

	/* These are derived. */
	uint64_t wall_ns, cpu_ns, thread_ns, threads, allocations, frees, bytes;
	double probe_ns, off_work_ns;
	double rss_ceiling_bytes; /* The processes' peak RSS summed, or infinity if one lacks it. */
	struct allocator_time allocator;
	struct estimate share;
	struct headline headline;
	struct weighted heap_peak; /* It is the most that processes alive together can have held. */
	const struct footprint *largest; /* It has the highest peak of RSS, and is never null. */
	uint64_t total_peak_bytes;       /* This is the most that all processes had at once. */
	const char *blind_spot;          /* It says what work was not seen, or is null. */
	bool requests_are_unseen; /* So an allocator's free space cannot be told from its blocks. */
	bool heap_is_unseen;      /* The main process has an allocator that took none of its calls
	                             through wallprof. */
	bool work_is_unseen;      /* The blind spot hides most of the work. */
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* These return the row, and make it first if there is none. */
const char *profile_string(struct profile *profile, const char *text);
struct name *profile_name(struct profile *profile, const char *text);
struct node *profile_child(struct profile *profile, struct node *parent, const char *name);
struct counter *profile_counter(struct profile *profile, struct counter like);
struct module *profile_module(struct profile *profile, const char *path, const char *build);
struct site *profile_site(struct profile *profile, const struct site *like);
/* Adds an empty one. */
struct footprint *profile_add_footprint(struct profile *profile);

void profile_warn(struct profile *profile, uint64_t count, enum problem problem, const char *format,
                  ...) G_GNUC_PRINTF(4, 5);
void costs_add_stratum(struct costs *costs, const struct stratum *stratum);
void amounts_add(struct amounts *sum, const struct amounts *amounts);
void measures_add(struct weighted *sums, const struct weighted *measures);

/* Returns a table's values. `compare` may be null, and gets pointers to pointers. */
GPtrArray *sorted_values(GHashTable *table, GCompareFunc compare);
/* Returns struct counter by name, with each name's total before its keys. */
GArray *profile_counter_rows(const struct profile *profile);
/* One figure stands for a counter: its total, or its maximum if it is a high-water mark. */
uint64_t counter_figure(const struct counter *counter);
/* Returns the process that used the most CPU time, or null if none is listed. */
const struct log_process *profile_main_process(const struct profile *profile);
/* The windows of one image are listed as processes, and count once here. */
guint profile_image_count(const struct profile *profile);
/* Tells whether there is more than one process, and not only images or windows of one. */
bool profile_has_family(const struct profile *profile);
/* Returns the time that one tick stands for, or 0 if there were none. */
double profile_tick_ns(const struct profile *profile);
enum mode process_mode(const struct log_process *process);
/* Tells whether a process, which may be null, was killed or crashed. */
bool process_has_died(const struct log_process *process);
/* Joins the names from the root down. */
char *node_path(const struct node *node, const char *separator);
