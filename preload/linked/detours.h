/* Applies a plan: each entry point of the allocator jumps to wallprof, and its first instructions
 * move to a page nearby, where real_allocator.functions finds them. */
#pragma once

#include "alloc/real_allocator.h"

/* A stand-in gets its entry as a fifth argument. */
typedef word (*stand_in)(word a, word b, word c, word d, enum entry entry);

/* No thread may be running the module's code. `owner` is the allocator's place in
 * real_allocator.linked. Returns null, or else why the module was left as it was. */
const char *detours_apply(const struct link_map *map, const struct plan *plan, uint8_t owner,
                          const stand_in stand_ins[SORT_COUNT]);
