/* The sampled blocks that are live, and each site's sums. */
#pragma once

#include "stacks/sites.h"

struct block {
	struct block *next;
	uintptr_t address;
	struct record_site *site;
	size_t size;
	double chance;
	uint64_t born;
};

/* `time_chance` is the chance that the call was both timed and walked. */
void heap_add(struct record_site *site, const struct site_sample *sample, double time_chance);
/* Takes no lock. False means that the block is certainly not followed. */
bool heap_may_hold(uintptr_t address);
/* Leaves `removed` alone if the block is not followed. */
void heap_remove(uintptr_t address, uint64_t now, struct block *removed);
/* Undoes heap_remove(), for a realloc that failed. */
void heap_restore(const struct block *block);

/* Calls modules_note_free() when the loader frees this link_map. */
void heap_watch(const void *link_map);
void heap_reset(void);
void heap_after_fork(void);
