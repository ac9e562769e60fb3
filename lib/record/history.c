#include "record/history.h"

#include <string.h>

/* A step is at least this power of two of clock ticks. */
enum { FIRST_SHIFT = 22 };

static uint32_t shift_at(uint64_t age)
{
	uint32_t shift = FIRST_SHIFT;
	while (age >> shift >= HISTORY_STEPS)
		shift++;
	return shift;
}

static struct levels lower(struct levels a, struct levels b)
{
	return (struct levels){{LESSER(a.of[0], b.of[0]), LESSER(a.of[1], b.of[1])}};
}

void history_note(struct record_history *history, uint64_t since, uint64_t now,
                  struct levels before, struct levels after)
{
	if (history->since != since)
		*history = (struct record_history){
		        .since = since, .first = before, .floors = {before}};
	const uint64_t old_age = history->age, age = GREATER(rise_between(since, now), old_age);
	const uint32_t shift = shift_at(age);
	struct levels *const floors = history->floors;
	uint64_t step = old_age >> shift_at(old_age);
	for (uint32_t doubled = shift_at(old_age); doubled < shift; doubled++, step /= 2)
		for (uint64_t i = 0; i <= step; i += 2)
			floors[i / 2] = lower(floors[i], floors[LESSER(i + 1, step)]);
	while (step < age >> shift)
		floors[++step] = before;
	floors[step] = lower(floors[step], after);
	history->age = age;
	history->last = after;
}

bool history_has_stepped(uint64_t since, uint64_t earlier, uint64_t now)
{
	const uint64_t age = rise_between(since, now);
	return earlier < since || (earlier - since) >> shift_at(age) < age >> shift_at(age);
}

static struct log_point point_of(struct levels levels, double ns)
{
	return (struct log_point){round_unsigned(ns),
	                          {round_unsigned(levels.of[0]), round_unsigned(levels.of[1])}};
}

static bool is_level_with(const struct log_point *a, const struct log_point *b)
{
	return memcmp(a->levels, b->levels, sizeof a->levels) == 0;
}

/* A point between two of the same levels is left out. */
uint32_t history_points(struct record_history history, uint64_t since, uint64_t now,
                        struct levels before, struct levels last, double ns_per_tick,
                        struct log_point points[HISTORY_POINTS])
{
	history_note(&history, since, now, before, last);
	const uint32_t shift = shift_at(history.age);
	const uint64_t steps = history.age >> shift;
	uint32_t count = 1;
	points[0] = point_of(history.first, 0);
	for (uint64_t step = 1; step <= steps + 1; step++) {
		const struct log_point point =
		        step <= steps ? point_of(history.floors[step],
		                                 (double)(step << shift) * ns_per_tick)
		                      : point_of(last, (double)history.age * ns_per_tick);
		if (count > 1 && is_level_with(&points[count - 2], &points[count - 1]) &&
		    is_level_with(&points[count - 1], &point))
			count--;
		points[count++] = point;
	}
	return count;
}
