#include "state/tree.h"

#include "base/config.h"
#include "store/store.h"

enum { CELL_LIMIT = 1 << 17 };

const struct path root_path;

static struct record_flat *flat_of(struct thread *thread, const struct name *name,
                                   record_offset recorded)
{
	struct record_flat *flat = map_get((uintptr_t)thread->shared, (uintptr_t)name->text);
	if (flat)
		return flat;
	if (!(flat = store_take(sizeof *flat)) ||
	    !map_put((uintptr_t)thread->shared, (uintptr_t)name->text, flat))
		return NULL;
	flat->name = recorded;
	store_push(&thread->shared->flats, flat, &flat->next);
	return flat;
}

static struct record_cell *add_cell(struct thread *thread, struct record_cell *parent,
                                    const struct path *path, uint32_t borrowed)
{
	struct record_cell *cell = store_take_aligned(sizeof *cell, 64);
	if (!cell)
		return NULL;
	if (parent) {
		cell->name = name_record(path->name);
		cell->flat = cell->name ? flat_of(thread, path->name, cell->name) : NULL;
		if (!cell->flat ||
		    !map_put((uintptr_t)thread->root + borrowed, (uintptr_t)path, cell))
			return NULL;
		const bool nested_stage = path->name->kind == KIND_STAGE && path->parent->in_stage;
		cell->kind = nested_stage ? KIND_SCOPE : path->name->kind;
	}
	cell->path = path;
	cell->parent = offset_of(parent);
	cell->depth = path->depth;
	cell->borrowed = (uint16_t)borrowed;
	store_push(&thread->shared->newest_cell, cell, &cell->older);
	if (cell->older)
		((struct record_cell *)object_at(cell->older))->newer = offset_of(cell);
	thread->cells++;
	return cell;
}

bool tree_plant(struct thread *thread)
{
	thread->shared = store_take_aligned(sizeof *thread->shared, 64);
	thread->root = thread->shared ? add_cell(thread, NULL, &root_path, 0) : NULL;
	if (thread->root)
		thread->shared->root = offset_of(thread->root);
	return thread->root;
}

static bool folds_onto(const struct name *name, const struct name *ancestor)
{
	return name->text == ancestor->text &&
	       (name->kind == ancestor->kind ||
	        (name->kind <= KIND_LEAF && ancestor->kind <= KIND_LEAF));
}

static const struct path *existing_path(const struct path *from, const struct name *name)
{
	if (from->name && from->name->kind == KIND_OVERFLOW)
		return from;
	const struct path *path = (const struct path *)map_find((uintptr_t)from, (uintptr_t)name);
	for (; !path && from->name; from = from->parent)
		if (folds_onto(name, from->name))
			path = from;
	return path;
}

const struct path *tree_descend(const struct path *from, const struct name *name)
{
	if (from->depth >= PATH_DEPTH_LIMIT - 1 && !existing_path(from, name)) {
		store_trouble(TROUBLE_NODES);
		name = name_overflow(KIND_SCOPE);
	}
	const struct path *known = existing_path(from, name);
	struct path *path = known ? NULL : arena_take(sizeof *path);
	if (!path)
		return known ? known : from;
	path->parent = from;
	path->name = name;
	path->depth = (uint16_t)(from->depth + 1);
	path->untimed = from->untimed || (name->kind == KIND_LEAF && config.mode == MODE_SAMPLED);
	path->in_stage = from->in_stage || name->kind == KIND_STAGE;
	return map_add((uintptr_t)from, (uintptr_t)name, &path->entry);
}

static uint32_t at_most(uint32_t value, uint32_t limit)
{
	return value < limit ? value : limit;
}

static struct record_cell *existing_cell(const struct thread *thread, const struct path *path,
                                         uint32_t borrowed)
{
	return path->name ? map_get((uintptr_t)thread->root + at_most(borrowed, path->depth),
	                            (uintptr_t)path)
	                  : thread->root;
}

struct record_cell *tree_cell(struct thread *thread, const struct path *path, uint32_t borrowed)
{
	/* Adds the outermost missing cell until none is missing; recursion could need a deep stack.
	 */
	for (;;) {
		const struct path *missing = NULL, *at = path;
		struct record_cell *cell;
		for (; !(cell = existing_cell(thread, at, borrowed)); at = at->parent)
			missing = at;
		if (!missing || !add_cell(thread, cell, missing, at_most(borrowed, missing->depth)))
			return cell;
	}
}

static enum action action_between(const struct path *from, const struct path *to,
                                  const struct name *name)
{
	if (to->untimed)
		return to->parent == from ? ACTION_SAMPLE : ACTION_COUNT;
	if (from->untimed || (to == from && name->kind == KIND_LEAF))
		return ACTION_COUNT;
	return name->kind == KIND_STAGE || name->is_spike ? ACTION_WATCH : ACTION_TIME;
}

const struct edge *tree_edge(struct thread *thread, struct record_cell *from,
                             const struct name *name, struct edge *spare)
{
	struct edge *edge = (struct edge *)map_find((uintptr_t)from, (uintptr_t)name);
	if (edge)
		return edge;
	/* A thread's own stage takes the place of one that it has borrowed. */
	const bool uproots = name->kind == KIND_STAGE && from->borrowed == from->depth;
	const struct path *parent = uproots ? &root_path : from->path;
	const bool overflows = thread->cells >= CELL_LIMIT && !existing_path(parent, name);
	if (overflows)
		store_trouble(TROUBLE_NODES);

	const struct path *path =
	        tree_descend(parent, overflows ? name_overflow(KIND_SCOPE) : name);
	struct record_cell *to =
	        tree_cell(thread, path, at_most(uproots ? 0 : from->borrowed, path->depth - 1U));
	const bool reached = to->path == path && path->name;
	if (!reached || path->name->kind == KIND_OVERFLOW || !(edge = arena_take(sizeof *edge)))
		edge = spare;
	edge->entry.value = to;
	edge->action = (uint8_t)(reached ? action_between(parent, path, name) : ACTION_IGNORE);
	return edge == spare ? edge : map_add((uintptr_t)from, (uintptr_t)name, &edge->entry);
}
