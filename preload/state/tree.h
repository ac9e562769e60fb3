/* Paths, which all threads share, and each thread's cells for them. */
#pragma once

#include "state/names.h"
#include "state/thread.h"

/* A node. The root has no name. */
struct path {
	struct map_entry entry;
	const struct path *parent;
	const struct name *name;
	uint16_t depth;
	bool untimed; /* a sampled leaf, or inside one */
	bool in_stage;
};

/* Where a name leads from a cell. The entry's value is the cell that it leads to. */
struct edge {
	struct map_entry entry;
	uint8_t action;
};

extern HIDDEN const struct path root_path;

/* Gives a thread its place in the record, and a root. */
bool tree_plant(struct thread *thread);
/* The path that `name` leads to from `from`: a child, or the ancestor that it folds onto. */
const struct path *tree_descend(const struct path *from, const struct name *name);
/* The nearest cell that there is room for. */
struct record_cell *tree_cell(struct thread *thread, const struct path *path, uint32_t borrowed);
/* The result may be `spare`. */
const struct edge *tree_edge(struct thread *thread, struct record_cell *from,
                             const struct name *name, struct edge *spare);
