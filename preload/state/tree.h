/* The tree of stages and scopes. A path is a node, and all threads share it. Each thread has a cell
 * for each path that it has been in, and an edge for each name that it has entered from a cell.
 *
 * A name that is already on the path leads back to that node, so recursion does not grow the tree.
 */
#pragma once

#include "state/names.h"
#include "state/thread.h"

struct path {
	struct hash_entry entry;
	const struct path *parent;
	const struct name *name; /* It is null in the root. */
	uint16_t depth;
	bool untimed; /* It is a sampled leaf, or is inside one. */
	bool in_stage;
};

/* The entry's key is a cell and a name, and its value is the cell that they lead to. */
struct edge {
	struct hash_entry entry;
	uint8_t action;
};

extern HIDDEN const struct path root_path;

/* Gives a thread its place in the record, and a root. */
bool tree_init(struct thread *thread);
const struct path *tree_descend(const struct path *from, const struct name *name);
/* Returns the path's cell, or its nearest ancestor's if the record is full. */
struct cell *tree_cell(struct thread *thread, const struct path *path, uint32_t borrowed);
/* An edge that is not worth keeping is returned in `spare`. */
const struct edge *tree_edge(struct thread *thread, struct cell *from, const struct name *name,
                             struct edge *spare);
