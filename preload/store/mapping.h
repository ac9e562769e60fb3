/* The file and the mapping that hold this process's record.
 *
 * The file is sparse and has its full size from the start, because no descriptor stays open to
 * extend it. The mapping grows in place, in an empty part of the address space, so that a limit on
 * that space or an mlockall meets only what is used. Pages are populated before they are touched,
 * so that a full disk gives an error and not SIGBUS. Without a file, the record is in memory. */
#pragma once

#include "base/arch.h"

extern HIDDEN struct record *record;
/* The record has copies of these, which the host does not trust. */
extern HIDDEN struct record_identity identity;
extern HIDDEN uint32_t record_used;

/* Maps an empty record, and makes it the current one. */
bool mapping_open(void);
/* Gives a record whose file was removed another, at the same address. */
bool mapping_move_to_new_file(void);
/* Makes the first `size` bytes usable. */
bool mapping_grow(size_t size);
/* Stops a child of fork from writing to its parent's record. Old pointers stay harmless. */
void mapping_disown(void);
/* Returns false if someone has cut the record's file short, or written over its header. */
bool mapping_is_sound(void);
/* Returns the path of a file that holds the whole record, or null. */
const char *mapping_path(void);
uint64_t mapping_inode(void);
void mapping_remove_file(void);
/* Removes the file, unless `wallprof attach` will. */
void mapping_give_up_file(void);
