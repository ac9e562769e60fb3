/* The words that the record and the log share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ROOT_NAME "process"
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { LOG_VERSION = 1, PATH_DEPTH_LIMIT = 1024, STACK_DEPTH_LIMIT = 64, SPIKES_KEPT = 32 };

/* The numbers are those of headerless logs. */
enum mode { MODE_OFF, MODE_COARSE, MODE_NOALLOC, MODE_FULL, MODE_SAMPLED, MODES };
enum stacks { STACKS_OFF, STACKS_SAMPLED, STACKS_ALL, STACKS_CHOICES };

enum kind {
	KIND_SCOPE,
	KIND_STAGE,
	KIND_LEAF,
	KIND_OVERFLOW,
	KIND_BLOCKED, /* from here on, a kind is also a category */
	KIND_CACHE_LOAD,
	KIND_IDLE,
	KIND_GC,
	KIND_SYSTEM,
	KIND_IGNORED,
	KIND_CACHE_HIT,
	KIND_MARK,
	KIND_COUNT, /* from here on, counters */
	KIND_VALUE,
	KIND_HIGH_WATER,
	KINDS
};

enum op { OP_MALLOC, OP_CALLOC, OP_REALLOC, OP_FREE, OP_ALIGNED, OP_LEAF, OPS };

/* Calls that are likely to cost alike, told apart before they are made. */
enum stratum_class {
	CLASS_SMALL,
	CLASS_LARGE, /* glibc may consolidate its free lists */
	CLASS_HUGE,  /* the allocator may map, unmap or copy */
	CLASS_DRAIN, /* a free that was inspected and looked harmless */
	CLASS_TOP,   /* a free next to the top of the heap, which may be trimmed */
	CLASS_MERGE, /* a free that makes a large free block */
	CLASSES
};

/* About how long the scheduler lets another task keep a CPU. */
enum { TIME_SLICE_NS = 4000000 };

/* The sizes at which requests become large and huge. */
enum { SMALL_LIMIT = 1000, HUGE_FROM = 64 << 10 };

extern const char *const mode_names[MODES];
extern const char *const stacks_names[STACKS_CHOICES];
extern const char *const kind_names[KINDS];
extern const char *const op_names[OPS];
extern const char *const class_names[CLASSES];

/* The index of `word`, or -1. */
int word_index(const char *const *words, size_t count, const char *word);

static inline bool kind_is_work(enum kind kind)
{
	return kind < KIND_IDLE || kind > KIND_IGNORED;
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* Histograms have 16 buckets to each power of two, so a bucket is at most 1/16 of its values. */
enum { OCTAVE_BUCKETS = 16 };

static inline uint32_t histogram_bucket(uint64_t value)
{
	if (value < OCTAVE_BUCKETS)
		return (uint32_t)value;
	const uint32_t shift = 59 - (uint32_t)__builtin_clzll(value);
	return shift * OCTAVE_BUCKETS + (uint32_t)(value >> shift);
}

static inline uint64_t histogram_floor(uint32_t bucket)
{
	if (bucket < OCTAVE_BUCKETS)
		return bucket;
	return (uint64_t)(OCTAVE_BUCKETS + bucket % OCTAVE_BUCKETS)
	       << (bucket / OCTAVE_BUCKETS - 1) % 64;
}
