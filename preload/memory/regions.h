/* Keeps the ranges of addresses that have an owner but no site: what the allocator has taken from
 * the kernel, the modules' static data, and mapped files. The thread is busy. */
#pragma once

#include "base/arch.h"

/* Gives a range to an owner, or to none with REGION_UNUSED. Returns whether any of it had one. */
bool regions_set(uintptr_t from, uintptr_t to, enum region_owner owner);
enum region_owner regions_owner(uintptr_t address);
bool regions_hold(uintptr_t address);
/* Notes the large static data of every module that is loaded. */
void regions_note_static_data(void);
/* Lists the regions in a new record. */
void regions_after_fork(void);
