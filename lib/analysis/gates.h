/* A gate is a limit on how far one change of a comparison may rise, such as "time=10%@build". It
 * fails if the rise is over the limit and is not noise. It is inconclusive if it could be over. */
#pragma once

#include "analysis/compare.h"

struct gate {
	const char *text;
	const struct change *change;
	struct estimate difference;
	enum { GATE_PASSED, GATE_INCONCLUSIVE, GATE_FAILED } result;
};

/* `count` is the number of gates judged together. Returns false if this one cannot be judged. */
bool gate_judge(struct gate *gate, const struct comparison *comparison, const char *text,
                guint count, GError **error);
