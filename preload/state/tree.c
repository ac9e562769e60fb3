#include "state/tree.h"

#include "base/arena.h"
#include "base/config.h"
#include "store/store.h"

enum { CELL_LIMIT = 1 << 17 };

const struct path root_path;

static struct record_flat *flat_of(struct thread *thread, const struct name *name)
{
	struct record_flat *flat = hash_get((uintptr_t)thread->shared, (uintptr_t)name->text);
	if (flat)
		return flat;
	const record_offset recorded = name_in_record(name);
	flat = recorded ? store_take(sizeof *flat) : NULL;
	if (!flat || !hash_put((uintptr_t)thread->shared, (uintptr_t)name->text, flat))
		return NULL;
	flat->name = recorded;
	store_push(&thread->shared->flats, flat, &flat->next);
	return flat;
}

/* A thread has a cell for each path and each number of borrowed names. */
static uintptr_t cell_key(const struct thread *thread, const struct path *path, uint32_t borrowed)
{
	return (uintptr_t)thread->root * PATH_DEPTH_LIMIT + LESSER(borrowed, path->depth);
}

static struct cell *add_cell(struct thread *thread, struct cell *parent, const struct path *path,
                             uint32_t borrowed)
{
	struct record_cell *shared = store_take_aligned(sizeof *shared, CACHE_LINE_BYTES);
	struct cell *cell = shared ? arena_take(sizeof *cell) : NULL;
	if (!cell)
		return NULL;
	*cell = (struct cell){.shared = shared,
	                      .offset = offset_of(shared),
	                      .parent = parent,
	                      .older = thread->newest_cell,
	                      .path = path};
	struct record_place *place = &cell->place;
	if (parent) {
		cell->flat = flat_of(thread, path->name);
		if (!cell->flat ||
		    !hash_put(cell_key(thread, path, borrowed), (uintptr_t)path, cell))
			return NULL;
		const bool nested_stage = path->name->kind == KIND_STAGE && path->parent->in_stage;
		place->kind = nested_stage ? KIND_SCOPE : path->name->kind;
		place->name = cell->flat->name;
	}
	place->parent = parent ? parent->offset : 0;
	place->depth = path->depth;
	place->borrowed = (uint16_t)LESSER(borrowed, path->depth);
	shared->place = *place;
	store_push(&thread->shared->newest_cell, shared, &shared->place.older);
	if (cell->older)
		cell->older->shared->place.newer = cell->offset;
	__atomic_store_n(&thread->newest_cell, cell, __ATOMIC_RELEASE);
	thread->cells++;
	return cell;
}

bool tree_init(struct thread *thread)
{
	thread->shared = store_take_aligned(sizeof *thread->shared, CACHE_LINE_BYTES);
	thread->root = thread->shared ? add_cell(thread, NULL, &root_path, 0) : NULL;
	if (thread->root)
		thread->shared->root = thread->root->offset;
	return thread->root;
}

/* A stage, a scope and a leaf of one text count as the same name. */
static bool is_same_name(const struct name *a, const struct name *b)
{
	return a->text == b->text &&
	       (a->kind == b->kind || (a->kind <= KIND_LEAF && b->kind <= KIND_LEAF));
}

static const struct path *existing_path(const struct path *from, const struct name *name)
{
	if (from->name && from->name->kind == KIND_OVERFLOW)
		return from;
	const struct path *path = hash_find((uintptr_t)from, (uintptr_t)name);
	for (; !path && from->name; from = from->parent)
		if (is_same_name(name, from->name))
			path = from;
	return path;
}

const struct path *tree_descend(const struct path *from, const struct name *name)
{
	const struct path *known = existing_path(from, name);
	if (!known && from->depth >= PATH_DEPTH_LIMIT - 1) {
		store_problem(PROBLEM_NODES);
		name = name_overflow(KIND_SCOPE);
		known = existing_path(from, name);
	}
	if (known)
		return known;
	struct path *path = arena_take(sizeof *path);
	if (!path)
		return from;
	path->parent = from;
	path->name = name;
	path->depth = (uint16_t)(from->depth + 1);
	path->untimed = from->untimed || (name->kind == KIND_LEAF && config.mode == MODE_SAMPLED);
	path->in_stage = from->in_stage || name->kind == KIND_STAGE;
	return hash_add((uintptr_t)from, (uintptr_t)name, &path->entry);
}

static struct cell *existing_cell(const struct thread *thread, const struct path *path,
                                  uint32_t borrowed)
{
	return path->name ? hash_get(cell_key(thread, path, borrowed), (uintptr_t)path)
	                  : thread->root;
}

/* The outermost missing cell is added until none is missing. Recursion could need a deep stack. */
struct cell *tree_cell(struct thread *thread, const struct path *path, uint32_t borrowed)
{
	for (;;) {
		const struct path *missing = NULL;
		struct cell *cell = existing_cell(thread, path, borrowed);
		for (const struct path *at = path; !cell; at = at->parent) {
			missing = at;
			cell = existing_cell(thread, at->parent, borrowed);
		}
		if (!missing || !add_cell(thread, cell, missing, borrowed))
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
	return name->kind == KIND_STAGE || name->is_spike ? ACTION_TIME_RUN : ACTION_TIME;
}

const struct edge *tree_edge(struct thread *thread, struct cell *from, const struct name *name,
                             struct edge *spare)
{
	struct edge *edge = hash_find((uintptr_t)from, (uintptr_t)name);
	if (edge)
		return edge;
	const struct path *parent = from->path;
	uint32_t borrowed = from->place.borrowed;
	/* A thread's own stage takes the place of one that it has borrowed. */
	if (name->kind == KIND_STAGE && borrowed == parent->depth) {
		parent = &root_path;
		borrowed = 0;
	}
	const bool overflows = thread->cells >= CELL_LIMIT && !existing_path(parent, name);
	if (overflows)
		store_problem(PROBLEM_NODES);

	const struct path *path =
	        tree_descend(parent, overflows ? name_overflow(KIND_SCOPE) : name);
	struct cell *to = tree_cell(thread, path, LESSER(borrowed, path->depth - 1U));
	const bool reached = to->path == path && path->name;
	spare->entry.value = to;
	spare->action = (uint8_t)(reached ? action_between(parent, path, name) : ACTION_IGNORE);
	edge = reached && path->name->kind != KIND_OVERFLOW ? arena_take(sizeof *edge) : NULL;
	if (!edge)
		return spare;
	*edge = (struct edge){.entry.value = to, .action = spare->action};
	return hash_add((uintptr_t)from, (uintptr_t)name, &edge->entry);
}
