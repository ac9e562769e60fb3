/* Decides which logs of a process image count: the first final one, or else the latest snapshot and
 * the windows that came after it. */
#pragma once

#include "reader/image.h"

#include <stdio.h>

/* A window is set aside like a snapshot. */
struct snapshot {
	char *identity;
	char *image; /* Only a window has this: the identity of the image that it is part of. */
	double heap_peak;
	uint64_t rss_bytes;
	struct superseded superseded;
	uint64_t number, start_ns, wall_ns;
	const char *input_name;
	GString *
	        text; /* It has the lines from wall.process to wall.end, unless they are spooled. */
	uint64_t spooled_at, spooled_bytes;
};

/* The keys are the identities of images. */
struct ledger {
	GHashTable *finals, *snapshots;
	/* A folder of windows may be larger than memory, so what passes a limit waits in a file. */
	FILE *spool;
	uint64_t kept_bytes;
};

struct ledger ledger_new(void);
void ledger_deinit(struct ledger *ledger);
/* Returns false if the image has had a final log already. */
bool ledger_add_final(struct ledger *ledger, const struct log_process *process);

struct snapshot *snapshot_new(const struct log_process *process, const char *input_name);
/* Takes the snapshot, and keeps it until something later from its image is added. */
void ledger_add_snapshot(struct ledger *ledger, struct snapshot *snapshot);
/* Removes the snapshots, and returns those that count, in the order that they started. */
GPtrArray *ledger_take_snapshots(struct ledger *ledger);
/* Returns a new string with the lines of one of those. */
GString *ledger_text(struct ledger *ledger, struct snapshot *snapshot);
