/* Estimates the heap, and the parts of RSS. docs/memory.md gives the method. */
#pragma once

#include "profile/profile.h"

/* The five parts sum to the RSS. `stacks` and `unexplained` are parts of `other`. */
struct rss_parts {
	bool known;
	double rss, mapped, file, other, stacks, unexplained;
	struct estimate live, held;
};

/* Finds the trends of each process, the largest process, and the total of all at once. */
void memory_estimate(struct profile *profile);
/* `split` is one of the two in a footprint. */
struct rss_parts rss_parts_of(const struct profile *profile, const struct log_split *split);
/* It is unknown without stacks. Where they were sampled, a sum of nothing still has an upper end.
 */
struct estimate heap_estimate(const struct profile *profile, struct weighted bytes);
/* Returns the most live bytes that can have escaped every sample. */
double unsampled_bytes(const struct profile *profile);
/* Growth may be negative. */
struct estimate growth_estimate(const struct profile *profile, struct weighted growth);
/* In a shorter life, growth cannot be told from loading, nor a passing peak from the whole job. */
#define SHORTEST_LIFE_NS 400e6

/* Tells whether RSS was seen often enough to say that it did not grow. */
bool footprint_has_history(const struct footprint *footprint);
/* Returns null if the process that forked this one is not in the profile. */
const struct footprint *footprint_parent(const struct profile *profile,
                                         const struct footprint *child);
void footprint_find_trends(struct footprint *footprint);
/* Returns the trend of a process's RSS, or else of its sites, if that is steady. Otherwise null. */
const struct trend *footprint_growth(const struct footprint *footprint);
/* Returns the rate of its growth, or else of a large rise at its very end, or else 0. */
double footprint_last_rise_per_s(const struct footprint *footprint);
/* Tells whether what a site held at the peak was far more than it usually did. */
bool holding_is_brief(const struct holding *holding);
/* Returns the peak of RSS with what was in swap at the end, which is still the process's. */
double bytes_with_swap(const struct log_memory *memory);
/* Tells whether so much is in swap that RSS understates what the process holds. */
bool is_swapped(const struct log_memory *memory);
