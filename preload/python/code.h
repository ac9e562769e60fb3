/* Names a place in a code object. It reads only what never changes while the object lives, so it
 * needs no lock of the interpreter's. */
#pragma once

#include "python/layout.h"

struct place {
	uintptr_t frame; /* It is from modules_named_frame(), and is 0 if the record is full. */
	bool is_users;
};

/* `instruction` is an index, and is negative before the first. */
struct place code_place(const struct layout *layout, uintptr_t code, int64_t instruction);
