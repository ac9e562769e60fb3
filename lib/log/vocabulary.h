/* The terms that the record, the log and the profile share: modes, kinds of name, allocator
 * operations, weighted sums and the limits of the format.
 *
 * Each enum has an array of the words that stand for it in a log. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ROOT_NAME "process"
#define OVERFLOW_NAME "(overflow)"
/* With a process id between them, these are the path of the module that holds generated code. */
#define PERF_MAP_PREFIX "/tmp/perf-"
#define PERF_MAP_SUFFIX ".map"
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum {
	LOG_VERSION = 1,
	PATH_DEPTH_LIMIT = 1024,
	STACK_DEPTH_LIMIT = 64,
	SPIKES_KEPT = 32,
	SPIKE_STEPS = 256,
	TIMELINE_POINTS = 256,
	SIZE_BUCKETS = 48,
	/* A frame is a module's id above a 48-bit offset. Module 0 is memory without a file. */
	FRAME_OFFSET_BITS = 48,
};

/* Headerless logs give a mode by these numbers. */
enum mode { MODE_OFF, MODE_COARSE, MODE_NOALLOC, MODE_FULL, MODE_SAMPLED, MODES };
enum stacks { STACKS_OFF, STACKS_SAMPLED, STACKS_ALL, STACKS_CHOICES };

enum kind {
	KIND_SCOPE,
	KIND_STAGE,
	KIND_LEAF,
	KIND_OVERFLOW,
	/* Each of these kinds is also a category of WALLPROF_EVENTS. */
	KIND_BLOCKED,
	KIND_CACHE_LOAD,
	KIND_IDLE,
	KIND_GC,
	KIND_SYSTEM,
	KIND_IGNORED,
	KIND_CACHE_HIT,
	KIND_MARK,
	/* These are counters. */
	KIND_COUNT,
	KIND_VALUE,
	KIND_HIGH_WATER,
	KINDS
};

/* The operations before OP_LEAF are the allocator's. */
enum op { OP_MALLOC, OP_CALLOC, OP_REALLOC, OP_FREE, OP_ALIGNED, OP_LEAF, OPS };

enum { LARGE_FROM_BYTES = 1000, HUGE_FROM_BYTES = 64 << 10 };
/* The causes of cost are told apart by the time in calls that are at least this long. */
enum { SLOW_CALL_NS = 500, LONG_STALL_NS = 1000000 };

extern const char *const mode_names[MODES];
extern const char *const stacks_names[STACKS_CHOICES];
extern const char *const kind_names[KINDS];
extern const char *const op_names[OPS];

/* Returns the index of `word`, or -1. */
int word_index(const char *const *words, size_t count, const char *word);

static inline bool kind_is_work(enum kind kind)
{
	return kind < KIND_IDLE || kind > KIND_IGNORED;
}

/* An estimate from samples that each stand for many, with the estimate of its variance. */
struct weighted {
	double sum, variance;
};

static inline void weighted_add(struct weighted *sum, struct weighted term)
{
	sum->sum += term.sum;
	sum->variance += term.variance;
}

static inline void weighted_subtract(struct weighted *sum, struct weighted term)
{
	weighted_add(sum, (struct weighted){-term.sum, -term.variance});
}

/* Returns the Horvitz-Thompson term of a value that was seen with the given chance. */
static inline struct weighted weighted_of(double value, double chance)
{
	const double scaled = value / chance;
	return (struct weighted){scaled, scaled * scaled * (1 - chance)};
}

/* Adds that term `sign` times. */
static inline void weigh(struct weighted *sum, double value, double chance, double sign)
{
	const struct weighted term = weighted_of(value, chance);
	weighted_add(sum, (struct weighted){sign * term.sum, sign * term.variance});
}

static inline struct weighted weighted_scaled(struct weighted value, double factor)
{
	return (struct weighted){value.sum * factor, value.variance * factor * factor};
}

/* What a site hands out. Only SITE_HEAP counts towards the allocator's totals. */
enum site_kind { SITE_HEAP, SITE_MMAP, SITE_SHARED, SITE_STACK, SITE_PYTHON, SITE_KINDS };
extern const char *const site_kind_names[SITE_KINDS];

enum site_measure {
	SITE_ALLOCATIONS,
	SITE_BYTES,
	SITE_TIMED,    /* This is its time in calls by sampled timing, */
	SITE_OBSERVED, /* and this by hits. */
	SITE_FREEING,  /* This is the time in the frees of its blocks, by timing. */
	SITE_FIRST_TOUCH,
	SITE_SHORT_LIVED,
	SITE_REGROWN, /* These requests took the place of a smaller block. */
	SITE_BYTE_MS, /* This is the integral of its live bytes over time. */
	SITE_PEAK,
	SITE_LIVE,
	SITE_LIVE_BLOCKS,
	SITE_RESIDENT, /* A record has the present level, and a log that at the peak of RSS. */
	SITE_PINNED,
	RECORDED_MEASURES,
	/* These are trends of the live and of the resident bytes. */
	SITE_GROWTH = RECORDED_MEASURES,
	SITE_RESIDENT_GROWTH,
	/* These two are derived, not logged: the time in calls, and that with first touch. */
	SITE_TIME,
	SITE_COST,
	SITE_MEASURES
};

/* What a counter holds: how often it was added to, the sum, and the largest amount. */
struct amounts {
	uint64_t count, total, max;
};

/* Histograms have 16 buckets to each power of two, so a bucket spans 1/16 of its values. */
enum { OCTAVE_BUCKETS = 16, HISTOGRAM_BUCKETS = 61 * OCTAVE_BUCKETS };

uint32_t histogram_bucket(uint64_t value);
uint64_t histogram_floor(uint32_t bucket);
