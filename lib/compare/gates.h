/* A gate is a limit on how far one change of a comparison may rise, such as "time=10%@build". It
 * fails if the rise is over the limit and is not noise. It is inconclusive if it could be over. It
 * is not judged if a side's figure is missing or cannot be trusted, or if even a doubling beyond
 * the limit cannot be ruled out. */
#pragma once

#include "compare/compare.h"

enum gate_result { GATE_PASSED, GATE_INCONCLUSIVE, GATE_FAILED, GATE_NOT_JUDGED };

struct gate {
	const char *text;
	const struct change *change;
	struct estimate difference; /* It is unknown if the gate is not judged. */
	enum gate_result result;
	char *reason; /* It says why the gate is inconclusive or not judged, and is else null. */
};

/* `count` is the number of gates judged together. Returns false if the text is malformed, or names
 * what neither side has. */
bool gate_judge(struct gate *gate, const struct comparison *comparison, const char *text,
                guint count, GError **error);
void gate_deinit(void *gate);
