/* Reads the unwind tables of loaded modules, as the DWARF standard's section on call frame
 * information and the LSB's on .eh_frame define them.
 *
 * The unwinders that a machine offers take locks, block signals, open descriptors or abort on a
 * table that they dislike. This reader only loads from memory. It follows just the stack pointer,
 * the frame pointer and the return address, which is all that compiled code needs at a call. */
#pragma once

#include "base/arch.h"

/* What an address in a frame is counted from. The CFA is the caller's stack pointer. */
enum frame_base {
	BASE_UNKNOWN,
	BASE_CFA,
	BASE_STACK_POINTER,
	BASE_FRAME_POINTER,
	BASE_UNCHANGED, /* The register was not saved, since the function leaves it alone. */
	BASE_UNDEFINED, /* The register has no value in the caller. */
};

/* How to get from a frame to its caller. The `return_` and `frame_` members say where the return
 * address and the caller's frame pointer are saved. */
struct frame_rule {
	int32_t cfa_offset, return_offset, frame_offset;
	uint8_t cfa_base, return_base, frame_base;
	bool cfa_is_saved : 1; /* The CFA is not its address, but is stored there. */
	bool is_signal : 1;    /* The caller was interrupted, and made no call. */
};

/* Returns false if no table covers the instruction, or the caller depends on other registers. */
bool eh_frame_rule(uintptr_t instruction, struct frame_rule *rule);
/* Returns the start of the function that holds the instruction, or 0. */
uintptr_t eh_frame_function(uintptr_t instruction);
