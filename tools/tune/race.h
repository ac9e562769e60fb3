/* Finds the best of many ways to run a command, in few runs and without being fooled by luck.
 *
 * A round runs the baseline and each remaining variant once, in a random order, and is compared
 * within itself so that the machine's drift cancels. Clear losers leave after each round. The best
 * of many looks better than it is, so the finalist is judged on fresh rounds alone. */
#pragma once

#include "compare/spread.h"

/* A race aims at time or memory. COST_MEMORY is the mean of the two kinds of RSS. */
enum cost { COST_TIME, COST_MEMORY, COST_PEAK_RSS, COST_FINAL_RSS, COSTS };

/* One way to run the command. */
struct variant {
	char *name;
	char **variables;    /* These NAME=VALUE are all that concern the allocator. */
	guint changes;       /* A setting counts as one, and another allocator as two. */
	const char *library; /* It replaces the program's own allocator, or is null. */
	bool is_control;     /* It is the baseline again, to show the noise, and cannot win. */
	char *problem;       /* It says why the variant cannot win, or is null. */
	struct spread cost[COSTS];
	GArray *log_ratios[COSTS]; /* Each round adds the log of the cost over the baseline's. */
	/* Only profiled runs give these. The table maps a stage's name to a struct spread. */
	struct spread allocator_ns;
	GHashTable *stages;
};

struct race {
	enum cost aim;
	guint rounds;        /* The search takes at most this many, and the confirmation as many. */
	bool keeps_losers;   /* Every variant runs every round of the search. */
	GPtrArray *variants; /* The first is the baseline. */

	/* These are the result. If the finalist looked good enough to be confirmed, its figures and
	 * the baseline's are of the fresh rounds. */
	struct variant *finalist; /* It is null if every variant surely gains too little. */
	bool has_winner;          /* The finalist has won. */
};

/* What a race needs from outside, so that a test can make its figures up. */
struct race_driver {
	/* This runs a variant once, and sets its costs or its problem. The baseline cannot fail. */
	void (*measure)(struct variant *variant, double cost[COSTS], void *context);
	/* This is called before each round, with the variants in it other than the baseline. The
	 * race has a finalist only in the rounds that confirm it. */
	void (*announce)(const struct race *race, const GPtrArray *runners, guint round,
	                 void *context);
	void *context;
	GRand *random;
};

GPtrArray *variants_new(void);
/* The variant takes over `variables`. */
struct variant *variants_add(GPtrArray *variants, const char *name, char **variables);
/* Returns the cost over the baseline's, with its 95% interval. */
struct estimate variant_ratio(const struct variant *variant, enum cost which);

void race_run(struct race *race, const struct race_driver *driver);
/* Returns the smallest gain that can win, as a part of the baseline's cost. */
double race_least_gain(const struct race *race);
