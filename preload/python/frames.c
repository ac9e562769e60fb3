#include "python/frames.h"

#include "python/code.h"
#include "python/interpreter.h"
#include "stacks/walker.h"

/* A walk gives up on a deeper recursion, of either sort of frame. */
enum { MOST_STEPS = 4096 };

/* The Python frames that a walk has yet to pass. */
struct chain {
	uintptr_t frame;
	uintptr_t anchor; /* It is that of `frame`, or 0 if that is not known. */
	uint32_t steps;
};

struct stack {
	uintptr_t *frames;
	uint32_t depth, room;
	uint32_t python_depth; /* This many frames go up to the latest Python one. */
	bool has_users_line;
};

/* A thread's state may be stale unless the interpreter is among its callers. greenlet calls the
 * allocator while it swaps C stacks, when the chain leads into the wrong one. */
static bool is_called_by_python(struct cursor cursor)
{
	bool has_interpreter = false;
	for (uint32_t i = 0; i < MOST_STEPS && walk_step(&cursor) == STEP_TAKEN; i++) {
		if (addresses_hold(interpreter.greenlet, cursor.address))
			return false;
		has_interpreter |= addresses_hold(interpreter.module, cursor.address);
		if (addresses_hold(interpreter.loop, cursor.address))
			break;
	}
	return has_interpreter && interpreter_is_loaded();
}

static bool is_anchor(uintptr_t frame)
{
	const struct layout *const layout = interpreter.layout;
	return layout->anchoring == ANCHOR_IN_CHAIN &&
	       FIELD(uint8_t, frame, layout->frame.owner) >= FIRST_ANCHOR_OWNER;
}

static uintptr_t previous_of(uintptr_t frame)
{
	return FIELD(uintptr_t, frame, interpreter.layout->frame.previous);
}

static uintptr_t anchor_in_chain(uintptr_t frame)
{
	for (uint32_t i = 0; frame && i < MOST_STEPS; i++, frame = previous_of(frame))
		if (is_anchor(frame))
			return frame;
	return 0;
}

/* Finalization frees the states of threads that still run without the lock, though not their
 * frames. So what is read from a state counts only if finalization has not begun afterwards. */
static struct chain begin_chain(void)
{
	const struct layout *const layout = interpreter.layout;
	const uintptr_t state = interpreter.is_initialized() ? interpreter.thread_state() : 0;
	if (!state)
		return (struct chain){0};
	struct chain chain = {
	        .frame = layout->thread.frame ? FIELD(uintptr_t, state, layout->thread.frame) : 0,
	        .anchor =
	                layout->thread.anchor ? FIELD(uintptr_t, state, layout->thread.anchor) : 0};
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (!interpreter.is_initialized())
		return (struct chain){0};
	if (!layout->thread.frame && chain.anchor)
		chain.frame = FIELD(uintptr_t, chain.anchor, layout->anchor.frame);
	if (layout->anchoring == ANCHOR_IN_CHAIN)
		chain.anchor = anchor_in_chain(chain.frame);
	return chain;
}

static void advance(struct chain *chain)
{
	const struct layout *const layout = interpreter.layout;
	const uintptr_t passed = chain->frame;
	const bool may_go_on = ++chain->steps < MOST_STEPS && interpreter.is_initialized();
	chain->frame = may_go_on ? previous_of(passed) : 0;
	if (!chain->frame || !chain->anchor)
		return;
	if (layout->anchoring == ANCHOR_IN_CHAIN) {
		chain->anchor =
		        passed == chain->anchor ? anchor_in_chain(chain->frame) : chain->anchor;
		return;
	}
	const uintptr_t outer = FIELD(uintptr_t, chain->anchor, layout->anchor.previous);
	if (layout->anchoring == ANCHOR_PER_FRAME ||
	    (outer && FIELD(uintptr_t, outer, layout->anchor.frame) == chain->frame))
		chain->anchor = outer;
}

/* A frame that is still being set up has no place, so its work is its caller's. */
static struct place place_of(uintptr_t frame)
{
	enum { REFERENCE_TAGS = 3 };
	const struct layout *const layout = interpreter.layout;
	const uintptr_t code = is_anchor(frame) ? 0
	                                        : FIELD(uintptr_t, frame, layout->frame.code) &
	                                                  ~(uintptr_t)REFERENCE_TAGS;
	if (!code || FIELD(uintptr_t, code, OBJECT_TYPE) != interpreter.code_type)
		return (struct place){0};
	if (layout->has_frame_objects)
		return code_place(layout, code, FIELD(int32_t, frame, layout->frame.instruction));
	const int64_t instruction = (FIELD(int64_t, frame, layout->frame.instruction) -
	                             (int64_t)(code + layout->code.instructions)) /
	                            INSTRUCTION_BYTES;
	if (FIELD(uint8_t, frame, layout->frame.owner) != OWNER_GENERATOR &&
	    instruction < FIELD(int32_t, code, layout->code.first_traceable))
		return (struct place){0};
	return code_place(layout, code, instruction);
}

/* Between two Python frames, the interpreter's own say only how it made the call. */
static void drop_interpreter_frames(struct stack *stack)
{
	uint32_t kept = stack->python_depth;
	for (uint32_t i = kept; i < stack->depth; i++)
		if (!addresses_hold(interpreter.module, stack->frames[i]))
			stack->frames[kept++] = stack->frames[i];
	stack->depth = kept;
}

/* A full stack gives its last two frames to the user's line and to what that called. */
static void add_python_frame(struct stack *stack, struct place place)
{
	if (!place.frame)
		return;
	if (stack->python_depth)
		drop_interpreter_frames(stack);
	if (stack->depth == stack->room && !stack->has_users_line) {
		stack->depth--;
		stack->frames[stack->depth - 1] = stack->frames[stack->depth];
	}
	if (stack->depth < stack->room)
		stack->frames[stack->depth++] = place.frame;
	stack->python_depth = stack->depth;
	stack->has_users_line |= place.is_users;
}

/* Adds the Python frames whose anchors lie in a range of the C stack. */
static void add_python_frames(struct stack *stack, struct chain *chain, struct addresses range)
{
	while (chain->frame && addresses_hold(range, chain->anchor) &&
	       !(stack->python_depth == stack->room && stack->has_users_line)) {
		add_python_frame(stack, place_of(chain->frame));
		advance(chain);
	}
}

uint32_t frames_walk(uintptr_t *frames, uint32_t room)
{
	struct cursor cursor = walk_begin();
	struct chain chain = is_called_by_python(cursor) ? begin_chain() : (struct chain){0};
	if (!chain.frame)
		return walk_stack(frames);
	struct stack stack = {.frames = frames, .room = room};
	uintptr_t callee = cursor.stack_pointer;
	while (stack.depth < room && walk_step(&cursor) == STEP_TAKEN) {
		add_python_frames(
		        &stack, &chain,
		        (struct addresses){callee, rise_between(callee, cursor.stack_pointer)});
		callee = cursor.stack_pointer;
		if (stack.depth < room && !addresses_hold(interpreter.wallprof, cursor.address))
			frames[stack.depth++] = cursor.address;
	}
	/* The native frames may have ended first, at generated code or for want of room. */
	add_python_frames(&stack, &chain, (struct addresses){0, UINTPTR_MAX});
	return stack.depth;
}
