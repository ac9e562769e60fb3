/* A history keeps two levels over a span of any length, in bounded space.
 *
 * The span is cut into equal steps, whose length doubles when there are too many. A step keeps the
 * least that each level was, so short-lived blocks and the teeth of a sawtooth leave no trace. */
#pragma once

#include "record/record.h"

enum { HISTORY_POINTS = HISTORY_STEPS + 1 };

/* Notes that the levels were `before` until `now`, and are `after` from then on. A history of
 * another span than the one that began at `since` starts afresh. */
void history_note(struct record_history *history, uint64_t since, uint64_t now,
                  struct levels before, struct levels after);
/* Tells whether a step of the span has begun between the two moments. */
bool history_has_stepped(uint64_t since, uint64_t earlier, uint64_t now);
/* Ends a history at `now` with the `last` levels, as history_note() would. Returns how many points
 * it gave. */
uint32_t history_points(struct record_history history, uint64_t since, uint64_t now,
                        struct levels before, struct levels last, double ns_per_tick,
                        struct log_point points[HISTORY_POINTS]);
