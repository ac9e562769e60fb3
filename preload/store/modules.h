/* The modules that stacks pass through, as the record knows them.
 *
 * A module is identified by its path and build id, and not by its address. So a plugin that is
 * loaded again is the same module, and one that takes its place is not. */
#pragma once

#include "record/record.h"

/* Gives the record an interpreter's frame, in the module `path`. The symbol's offset is a hash of
 * its content, so all processes agree on it. Returns a stand-in for a return address, or 0. */
uintptr_t modules_named_frame(const char *path, struct record_symbol symbol);
/* Turns return addresses into frames, leaving out wallprof's own. Returns how many there are. */
uint32_t modules_translate(const uintptr_t *addresses, uint32_t count, uint64_t *frames);
/* Returns the module that holds `address`, or null. `offset` gets the address within it. */
const struct record_module *modules_locate(const void *address, uint64_t *offset);
/* These return null if no module holds `address`. */
const struct link_map *modules_map_of(const void *address);
const char *modules_file_name(const void *address);

/* Tells whether modules_unloads() will rise when the module that holds `address` is unloaded. */
bool modules_sees_unloading(const void *address);
/* The count rises each time that a known module is unloaded. */
uint32_t modules_unloads(void);
/* The loader frees a module's link_map when it unloads it, whoever asked for that. */
void modules_note_free(const void *block);
/* Takes every module to have been unloaded, after a time in which that would not have been seen. */
void modules_forget(void);
void modules_after_fork(void);
