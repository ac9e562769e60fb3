/* The modules that stacks pass through. A module is known by its path and build id, not by its
 * address, so a plugin that is loaded again is the same and one that replaces it is not. */
#pragma once

#include "record/record.h"

/* Turns return addresses into frames, leaving out wallprof's own. Returns how many. */
uint32_t modules_translate(void *const *addresses, uint32_t count, uint64_t *frames);
/* The struct record_module that holds `address`, or 0. */
record_offset modules_locate(const void *address, uint64_t *offset);
/* Both are null if no module holds `address`. */
const struct link_map *modules_map_of(const void *address);
const char *modules_file_name(const void *address);

/* Rises each time that a known module is unloaded. */
uint32_t modules_unloads(void);
/* The loader frees a module's link_map when it unloads it, whoever asked for that. */
void modules_note_free(const void *block);
void modules_after_fork(void);
