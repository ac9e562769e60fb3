/* Prints the result of `wallprof allocators --tune`. */
#pragma once

#include "tune/race.h"

/* `has_evidence` says whether the profile pointed to any setting. */
void print_tuning_text(const struct race *race, bool has_evidence, char **command);
void print_tuning_json(const struct race *race, bool has_evidence);
