/* Call sites as tables and as JSON. `stacks` are those of profile_stacks(), or some of them. */
#pragma once

#include "analysis/groups.h"
#include "formats/json.h"

/* `top` is a number of rows, or 0 for all. */
void print_sites(const GPtrArray *stacks, const struct profile *profile, enum site_measure rank,
                 guint top, bool wide, FILE *out);
void print_site_nodes(const GPtrArray *stacks, const struct profile *profile,
                      enum site_measure rank, guint top, FILE *out);
void print_site_tree(const GPtrArray *stacks, const struct profile *profile, enum site_measure rank,
                     guint top, bool top_down, FILE *out);
void print_sizes(const struct profile *profile, FILE *out);
json_t *json_of_stacks(const GPtrArray *stacks, const struct profile *profile,
                       enum site_measure rank, guint top);
/* The rows of print_sites(). */
json_t *json_of_sites(const GPtrArray *stacks, const struct profile *profile, guint top);
