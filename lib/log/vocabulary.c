#include "log/vocabulary.h"

#include <string.h>

const char *const mode_names[] = {"off", "coarse", "noalloc", "full", "sampled"};
const char *const stacks_names[] = {"off", "sampled", "all"};
const char *const kind_names[] = {"scope",      "stage", "leaf",  "overflow", "blocked",
                                  "cache-load", "idle",  "gc",    "system",   "ignored",
                                  "cache-hit",  "mark",  "count", "value",    "high-water"};
const char *const site_kind_names[] = {"heap", "mmap", "shared", "stack", "python"};
const char *const op_names[] = {"malloc", "calloc", "realloc", "free", "aligned", "leaf"};

int word_index(const char *const *words, size_t count, const char *word)
{
	for (size_t i = 0; i < count; i++)
		if (words[i][0] == word[0] && strcmp(words[i], word) == 0)
			return (int)i;
	return -1;
}

uint32_t histogram_bucket(uint64_t value)
{
	if (value < OCTAVE_BUCKETS)
		return (uint32_t)value;
	/* The shift leaves the five leading bits, which are from 16 to 31. */
	const uint32_t shift = 59 - (uint32_t)__builtin_clzll(value);
	return shift * OCTAVE_BUCKETS + (uint32_t)(value >> shift);
}

uint64_t histogram_floor(uint32_t bucket)
{
	if (bucket < OCTAVE_BUCKETS)
		return bucket;
	const uint64_t leading_bits = OCTAVE_BUCKETS + bucket % OCTAVE_BUCKETS;
	return leading_bits << (bucket / OCTAVE_BUCKETS - 1);
}
