/* Decides which log of a process image counts: the first final one, or else the latest snapshot. */
#pragma once

#include "profile/profile.h"

struct snapshot {
	char *identity;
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
/* Takes the snapshot, and keeps it until something later from its image is added. */
void ledger_add_snapshot(struct ledger *ledger, struct snapshot *snapshot);
/* Removes the snapshots, and returns them in the order that their images started. */
GPtrArray *ledger_take_snapshots(struct ledger *ledger);
