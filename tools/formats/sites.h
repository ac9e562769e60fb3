/* Shows call sites as tables and as JSON. A row is a group of the stacks in a site view. */
#pragma once

#include "cli/table.h"
#include "formats/json.h"
#include "sites/groups.h"

struct site_view {
	const struct profile *profile;
	const GPtrArray *stacks; /* those of profile_stacks(), or some of them */
	enum site_measure rank;
	guint top;    /* a number of rows, or 0 for all */
	bool by_node; /* a row for each node, and not for each call site */
	bool brief;   /* leaves out the columns about blocks' lifetimes */
};

/* The rows are in the order of group_stacks(). */
Table *sites_table(const struct site_view *view);
void print_sites(const struct site_view *view, FILE *out);
/* Returns up to `limit` strings that say how to get the names or lines that those rows lack. */
GPtrArray *site_hints(const struct site_view *view, guint limit);
/* Gives the part of the bytes not freed at exit that the C and C++ runtimes keep for themselves. */
struct estimate runtime_bytes(const struct site_view *view);
/* Leaves out the branches that hold no more than 1/top of the whole. */
void print_site_tree(const struct site_view *view, bool top_down, FILE *out);
void print_sizes(const struct profile *profile, FILE *out);
json_t *json_of_symbol(const struct symbol *symbol);
json_t *json_of_frames(const struct stack *stack);
json_t *json_of_stacks(const struct site_view *view);
