/* Compares two sets of runs, row by row. changes.h has the data. */
#pragma once

#include "compare/figures.h"

/* Each path is a log or a directory. */
bool comparison_init(struct comparison *comparison, char *const paths[SIDES], profile_loader *load,
                     GError **error);
void comparison_deinit(struct comparison *comparison);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_deinit)

/* Tells whether a side has a figure for a change. If only the row is absent, its figure is 0. */
bool is_measured(const struct comparison *comparison, const struct change *change, enum side side);
