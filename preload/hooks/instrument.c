/* The hooks of -finstrument-functions make a scope of each function. It is named by its module and
 * offset here, and the command-line tool finds its real name. */
#include "hooks/hooks.h"

#include "base/config.h"
#include "log/writer.h"
#include "store/modules.h"

/* Timing a function whose calls average less than TINY_NS mostly measures the clock. */
enum { REVIEW_EVERY = 256, TINY_NS = 250, FRAME_WORDS_SEARCHED = 256 };

struct entry {
	const void *function, *caller;
	uintptr_t stack;
};

EXPORT void __cyg_profile_func_enter(void *function, void *caller);
EXPORT void __cyg_profile_func_exit(void *function, void *caller);

/* The value is the function's name. After an unload, another plugin may have the same address. */
INLINE struct hash_entry *known_function(const void *function)
{
	return hash_find((uintptr_t)function, modules_unloads());
}

static const struct name *name_function(const void *function, enum kind kind)
{
	uint64_t offset;
	const struct record_module *module = modules_locate(function, &offset);
	char text[160];
	struct writer out = WRITER(text);
	if (module) {
		put_text(&out, modules_file_name(function), "@");
		put_bytes(&out, module->build_id, *module->build_id ? 8 : 0);
	}
	put_text(&out, "+0x");
	put_hex(&out, offset);
	return name_intern(writer_string(&out), kind, NULL, false,
	                   &(struct origin){.address = function, .is_function = true});
}

/* The place of its return address puts a function on the stack, whatever its frame's size. */
INLINE uintptr_t find_return_address(const uintptr_t *stack, uintptr_t caller)
{
	for (size_t i = 0; i < FRAME_WORDS_SEARCHED; i++)
		if (!((stack[i] ^ caller) << 16)) /* The top bits may hold a signature. */
			return (uintptr_t)&stack[i];
	return (uintptr_t)stack;
}

/* A frame whose exit was skipped, by longjmp or by clang++'s exceptions, lies at or below this one.
 * So does the frame that this function was inlined into, but that one has the same caller. */
INLINE bool top_is_stale(const struct entry *entry)
{
	const struct frame *const top = frame_on_top(BY_FUNCTION);
	return top && unlikely(top->stack <= entry->stack) &&
	       top->stack + SAME_STACK_BYTES > entry->stack &&
	       (top->caller != entry->caller || top->function == entry->function);
}

INLINE void describe_frame(struct frame *frame, const struct entry *entry)
{
	frame->stack = entry->stack;
	frame->function = entry->function;
	frame->caller = entry->caller;
}

NOINLINE static void enter_slowly(const struct entry *entry)
{
	struct hook_call call;
	if (!hooks_begin(&call))
		return;
	const struct hash_entry *known = known_function(entry->function);
	const struct name *name = known ? known->value : name_function(entry->function, KIND_SCOPE);
	if (!known)
		hash_put((uintptr_t)entry->function, modules_unloads(), (void *)name);
	while (top_is_stale(entry))
		scope_close_top(&call);
	struct frame *const frame = scope_open(&call, name, BY_FUNCTION, 0);
	if (frame)
		describe_frame(frame, entry);
	hook_call_end(&call);
}

void __cyg_profile_func_enter(void *function, void *caller)
{
	const struct entry entry = {
	        .function = function,
	        .caller = caller,
	        .stack = find_return_address(__builtin_dwarf_cfa(), (uintptr_t)caller)};
	const struct hash_entry *const known = known_function(function);
	struct frame *const frame =
	        known && !top_is_stale(&entry) ? frame_push(known->value, BY_FUNCTION) : NULL;
	if (likely(frame))
		describe_frame(frame, &entry);
	else
		enter_slowly(&entry);
}

/* The name's flat time includes its other callers, so a doubtful function stays exactly timed. */
static void make_leaf_if_tiny(const void *function)
{
	const uint64_t calls = self.cell->shared->times.calls;
	const struct record_flat *const flat = self.cell->flat;
	const double ns = clock_ns(flat->ticks + clock_now() - flat->since);
	struct hash_entry *const known = known_function(function);
	if (known && config.mode == MODE_SAMPLED && calls >= REVIEW_EVERY &&
	    ns < TINY_NS * (double)calls)
		known->value = (void *)name_function(function, KIND_LEAF);
}

NOINLINE static void exit_slowly(const void *function)
{
	struct hook_call call;
	if (!hooks_begin(&call))
		return;
	for (struct frame *frame = self.top; frame-- > self.base;) {
		/* A frame that was resumed on a fiber no longer knows its function. */
		if (frame->opener != BY_FUNCTION ||
		    (frame->function && frame->function != function))
			continue;
		if (frame + 1 == self.top && frame->function && frame->action == ACTION_TIME)
			make_leaf_if_tiny(function);
		scope_close(&call, frame);
		break;
	}
	hook_call_end(&call);
}

void __cyg_profile_func_exit(void *function, void *caller)
{
	(void)caller;
	const struct frame *const frame = frame_on_top(BY_FUNCTION);
	if (unlikely(!frame || frame->function != function ||
	             (frame->action == ACTION_TIME &&
	              self.cell->shared->times.calls % REVIEW_EVERY == 0) ||
	             !frame_pop()))
		exit_slowly(function);
}
