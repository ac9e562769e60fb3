#include "python/layout.h"

#include "log/text.h"

/* clang-format off */
static const struct layout layouts[] = {
	{.minor = 10, .anchoring = ANCHOR_PER_FRAME, .has_frame_objects = true,
	 .thread = {.frame = 24, .anchor = 48}, .anchor = {.previous = 8},
	 .frame = {24, 32, 96, 0}, .code = {104, 112, 40, 120, 0, 0}, .characters = {48, 72}},
	/* 3.11.0 frees the code of a frame that is still in the chain. */
	{.minor = 11, .first_micro = 1, .anchoring = ANCHOR_PER_LOOP,
	 .thread = {.anchor = 56}, .anchor = {.frame = 8, .previous = 16},
	 .frame = {48, 32, 56, 69}, .code = {112, 128, 72, 136, 168, 184}, .characters = {48, 72}},
	{.minor = 12, .anchoring = ANCHOR_IN_CHAIN,
	 .thread = {.anchor = 56}, .anchor = {.frame = 0},
	 .frame = {8, 0, 56, 70}, .code = {112, 128, 68, 136, 176, 192}, .characters = {40, 56}},
	{.minor = 13, .anchoring = ANCHOR_IN_CHAIN, .thread = {.frame = 72},
	 .frame = {8, 0, 56, 70}, .code = {112, 128, 68, 136, 184, 200}, .characters = {40, 56}},
	{.minor = 14, .anchoring = ANCHOR_IN_CHAIN, .thread = {.frame = 72},
	 .frame = {8, 0, 56, 74}, .code = {112, 128, 68, 136, 192, 208}, .characters = {40, 56}},
};
/* clang-format on */

const struct layout *layout_of(const char *version)
{
	enum { MAJOR, MINOR, MICRO, PARTS };
	uint64_t parts[PARTS];
	for (int i = 0; i < PARTS; i++) {
		version += *version == '.';
		parts[i] = parse_digits(&version);
	}
	const bool is_final = *version == ' ' || *version == '+';
	for (const struct layout *known = layouts; known < layouts + COUNT_OF(layouts); known++)
		if (is_final && parts[MAJOR] == 3 && parts[MINOR] == known->minor &&
		    parts[MICRO] >= known->first_micro)
			return known;
	return NULL;
}
