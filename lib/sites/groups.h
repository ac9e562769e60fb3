/* Sums call stacks that share a label, such as their call site. A group points to its stacks, which
 * must outlive it. */
#pragma once

#include "sites/stacks.h"

/* label_by_site() adds this where a stack's blocks are kept by the runtime. */
#define RUNTIME_MARK "[runtime]"

struct stack_group {
	char *label;
	GPtrArray *stacks;
	const struct stack *heaviest;
	struct weighted measures[SITE_MEASURES];
};

/* Returns a new string. */
typedef char *stack_labeller(const struct stack *stack);

/* Returns an array of struct stack_group, with the largest sum of `rank` first. */
GPtrArray *group_stacks(const GPtrArray *stacks, stack_labeller *label_of, enum site_measure rank);
/* Returns copies of the stacks at which one process held memory. These of their measures are its
 * resident bytes. */
GPtrArray *held_stacks(const GPtrArray *stacks, const struct footprint *footprint);
#define HELD_AT_PEAK SITE_RESIDENT
#define HELD_AT_END SITE_LIVE
#define HELD_PER_SECOND SITE_RESIDENT_GROWTH
#define HELD_BRIEFLY SITE_PEAK
/* Returns copies that may be summed across kinds: those not of the heap keep only resident bytes.
 */
GPtrArray *summable_stacks(const GPtrArray *stacks);
/* Ranks by allocator time and first touch where time was measured, and by bytes elsewhere. */
enum site_measure default_rank(const struct profile *profile);

/* These label a stack with its call site's function, and with that function, file and line. */
stack_labeller label_by_function, label_by_site;
/* Returns the group's label as a new string, with what its Python line mostly went through. */
char *group_title(const struct stack_group *group);
/* Offsets change with every build, so this gives a site without a name its nearest named caller. */
stack_labeller label_across_builds;
stack_labeller label_by_node, label_by_all_frames;
