/* Decides which logs of a process image count: the first final one, or else the latest snapshot and
 * the windows that came after it. */
#pragma once

#include "profile/profile.h"
#include "reader/parse.h"

/* A window is set aside like a snapshot. */
struct snapshot {
	char *identity;
	char *image; /* Only a window has this: the identity of the image that it is part of. */
	double heap_peak;
	/* Sizes of the heap do not add up over the windows of one image, so only one gives each. */
	bool omits_end, omits_peak;
	uint64_t number, start_ns, wall_ns;
	const char *input_name;
	GString *text; /* It has the lines from wall.process to wall.end. */
};

/* The keys are the identities of images. */
struct ledger {
	GHashTable *finals, *snapshots;
};

struct ledger ledger_new(void);
void ledger_deinit(struct ledger *ledger);
/* Returns false if the image has had a final log already. */
bool ledger_add_final(struct ledger *ledger, const struct log_process *process);

struct snapshot *snapshot_new(const struct log_process *process, const char *input_name);
/* Clears the sizes of the heap in one of its lines that another window gives. */
void snapshot_omit_sizes(const struct snapshot *snapshot, struct log_line *line);
/* Takes the snapshot, and keeps it until something later from its image is added. */
void ledger_add_snapshot(struct ledger *ledger, struct snapshot *snapshot);
/* Removes the snapshots, and returns those that count, in the order that they started. */
GPtrArray *ledger_take_snapshots(struct ledger *ledger);
