/* Changes the tables of loaded modules, such as the slots of their imports. */
#pragma once

#include "base/elf_module.h"

bool elf_is_read_only(const struct link_map *map, const void *place);
/* Stores a word in a module, also where it is read-only. */
bool elf_patch(const struct link_map *map, void *place, uintptr_t value);
/* Does so only while the word is still `old`, for a variable that the host may be changing. */
bool elf_replace(const struct link_map *map, void *place, uintptr_t old, uintptr_t value);
