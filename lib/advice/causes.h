/* Finds the likely causes of a profile's cost in time and memory, from its sums alone. remedies.h
 * adds where each lies and what to change. docs/advice.md gives the rules. */
#pragma once

#include "profile/profile.h"

enum cause {
	CAUSE_REFAULTS,
	CAUSE_FIRST_TOUCH,
	CAUSE_SMALL_CALLS,
	CAUSE_STALLS,
	CAUSE_CONTENTION,
	CAUSE_SLOW_CALLS,
	/* From here on the cost is memory. Held memory is of three kinds, whose remedies differ. */
	CAUSE_GROWTH,
	CAUSE_HELD_AT_TOP,
	CAUSE_HELD_IN_ARENAS,
	CAUSE_HELD_IN_GAPS,
	CAUSE_MAPPED,
	CAUSE_HUGE_PAGES,
	CAUSE_PEAK,
	CAUSE_COPIES,
	CAUSE_UNEXPLAINED,
	CAUSES
};
extern const char *const cause_names[CAUSES];

enum remedy {
	REMEDY_NONE,
	REMEDY_RESERVE,
	REMEDY_REUSE,
	REMEDY_BOUND,
	REMEDY_GROUP,
	REMEDY_SETTING,
	REMEDIES
};
extern const char *const remedy_names[REMEDIES];

struct finding {
	enum cause cause;
	double cost;  /* A remedy could save up to this many nanoseconds or bytes. */
	double share; /* This is the cost's part of the time or of the RSS. */
	const struct log_process *process; /* It may be null. */
	/* A cause of memory has these. */
	const struct footprint *footprint;
	double bytes_per_s; /* It is 0 unless the memory rises steadily. */
	bool is_in_pools;   /* What is held is free space in Python's pools, and not malloc's. */
	guint processes;    /* This many have the same cause. */

	/* find_remedies() fills these in. */
	struct place {
		const char *label; /* It is null where no site is known. */
		struct symbol symbol;
		enum site_kind kind;
		bool trims;
		double share; /* This is its part of the cause. */
	} site;
	const char
	        *rival; /* This Python site grows too, and may be the one that keeps the objects. */
	bool is_in_arenas; /* What grows is Python's small objects, which have no sites here. */
	enum remedy remedy;
	const struct setting *setting;
	struct estimate gain_ns, gain_bytes;
};

/* Returns struct finding. Memory that rises comes first, and then the largest share. A program with
 * no problem has none. */
GArray *profile_findings(const struct profile *profile);

/* The rest is shared by the files of this folder, and by what prints their findings. */

bool is_held(enum cause cause);
void find_time_causes(GArray *findings, const struct profile *profile);
void find_memory_causes(GArray *findings, const struct profile *profile);
/* Returns the moment at which more of RSS was not live. */
const struct log_split *worse_split(const struct profile *profile,
                                    const struct footprint *footprint);
/* Returns the bytes that are pinned by sites with more than a few live blocks. */
double widely_pinned_bytes(const struct profile *profile);
