/* Where each release of CPython keeps what wallprof reads. The offsets are from its headers, for
 * 64-bit builds that have the interpreter's lock, and do not change within a minor version. */
#pragma once

#include "base/arch.h"

/* How a frame is tied to the call of the evaluation loop that runs it. Each such call keeps an
 * object on the C stack, its anchor. */
enum anchoring {
	ANCHOR_PER_FRAME, /* Anchors have a list of their own, with one for each frame. */
	ANCHOR_PER_LOOP,  /* Each anchor in that list points to the innermost of its frames. */
	ANCHOR_IN_CHAIN,  /* An anchor is a frame without code, after the frames that it runs. */
};

struct layout {
	uint32_t minor, first_micro;
	enum anchoring anchoring;
	bool has_frame_objects; /* Their instruction is an index, and line tables are pairs. */
	struct {
		uint16_t frame, anchor;
	} thread;
	struct {
		uint16_t frame, previous;
	} anchor;
	struct {
		uint16_t previous, code, instruction, owner;
	} frame;
	struct {
		uint16_t file, name, first_line, lines, first_traceable, instructions;
	} code;
	struct {
		uint16_t ascii, other;
	} characters;
};

/* These are the same in every release. */
enum { OBJECT_TYPE = 8, OBJECT_LENGTH = 16, BYTES_DATA = 32, STRING_STATE = 32 };
enum { OWNER_GENERATOR = 1, FIRST_ANCHOR_OWNER = 3, INSTRUCTION_BYTES = 2 };

#define FIELD(type, object, offset) (*(const type *)((object) + (offset)))

/* Returns null for a release that is not known. `version` starts as "3.11.2" does. */
const struct layout *layout_of(const char *version);
