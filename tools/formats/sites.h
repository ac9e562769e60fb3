/* Shows call sites as tables and as JSON. A row is a group of the stacks in a site view. */
#pragma once

#include "cli/table.h"
#include "formats/json.h"
#include "sites/groups.h"

struct site_view {
	const struct profile *profile;
	const GPtrArray *stacks; /* those of profile_stacks(), or some of them */
	enum site_measure rank;
	guint top;  /* a number of rows, or 0 for all */
	bool brief; /* leaves out the columns about blocks' lifetimes */
};

/* The rows are in the order of group_stacks(). */
Table *sites_table(const struct site_view *view);
/* Returns the column of that table that shows a measure, or 0 if none does. */
guint site_column(enum site_measure measure);
/* Returns the name of the caller with the most of `rank` over all of a group's stacks. */
char *main_caller(const struct stack_group *group, enum site_measure rank);
/* Lists the sites at which one process held resident memory. */
Table *holdings_table(const struct profile *profile, const GPtrArray *stacks,
                      const struct footprint *footprint);
/* In a terminal, tables of sites show the columns that fit, and first those that explain their
 * order. */
void print_sites(const struct site_view *view, FILE *out);
void print_sites_by_node(const struct site_view *view, FILE *out);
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
