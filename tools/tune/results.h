/* Prints the result of `wallprof allocators`. */
#pragma once

#include "tune/race.h"

/* `has_evidence` is false if a profile was asked for settings, and pointed to none. */
void print_race_text(const struct race *race, bool has_evidence, char **command);
void print_race_json(const struct race *race, bool has_evidence);
