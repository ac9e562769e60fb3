/* Where the stub and its data lie in a host. The places are the same each time, so a stub that is
 * still running is overwritten with itself. */
#pragma once

#include "inject/host.h"
#include "inject/stub.h"

typedef struct placement {
	uint64_t code, mailbox, plan; /* These are addresses in the host. */
	struct stub_mailbox state;    /* The mailbox held this before the request. */
	bool is_in_place;             /* The host has run this build's stub before. */
	struct stub_plan *new_plan;   /* With null, the host keeps the plan that it has. */
	size_t plan_size;
} Placement;

/* Finds the places, and changes nothing. Deinit the placement either way. */
bool placement_find(struct placement *placement, struct host *host, GError **error);
/* Prepares a plan for a host that has yet to open the library at `path`. */
bool placement_plan(struct placement *placement, struct host *host, const char *path,
                    GError **error);
/* Writes the stub if there is a new plan. */
bool placement_write(const struct placement *placement, const struct host *host);
bool placement_note_routed(const struct placement *placement, const struct host *host, bool on);
void placement_deinit(struct placement *placement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Placement, placement_deinit)

/* Returns the signal mask that the stub runs with. */
uint64_t stub_signal_mask(void);
