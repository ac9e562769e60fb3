/* Adds one record's fields to a profile. read.c decides to which profiles, and when. */
#pragma once

#include "reader/parse.h"
#include "reader/reader.h"

/* One profile that an image's lines are going to. */
struct target {
	struct profile *profile;
	const struct read_options *options;
	const struct process *process; /* null in a headerless log */
	GHashTable *modules;           /* the image's ids -> struct module */
	uint64_t numbering;            /* a hash of that table */
	GHashTable *sites; /* a hash of a line's node, numbering and frames -> struct site */
	GHashTable *function_names; /* as logged -> as resolved */
	GHashTable *nodes;          /* "stage bucket" -> struct node */
	GString *last_path;
	struct node *last_node;
	struct spike *spike; /* whose steps are being read */
	GArray *timeline;
};

struct row_type {
	const char *name;
	/* Returns null, or what is wrong with the line. */
	const char *(*add)(struct target *target, const struct fields *fields);
	uint8_t required[6];
};

/* Null for a record that is not a row. `name` is what follows "wall.". */
const struct row_type *row_type_of(const char *name, size_t length);

struct target *target_new(struct profile *profile, const struct read_options *options);
/* Ends an image: forgets what holds only within it. */
void target_flush(struct target *target);
void target_free(void *target);

/* Headerless records that do not fit the table. */
const char *rows_add_overlaps(struct target *target, char *pairs);
void rows_add_perf_counter(struct profile *profile, const char *name, uint64_t value);

/* Between rows.c and rows_detail.c. */
struct node *target_node(struct target *target, const struct fields *fields, bool *is_allocator);
const char *target_name(const struct target *target, const char *logged);
extern const struct row_type detail_row_types[];
