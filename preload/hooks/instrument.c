/* The hooks of -finstrument-functions: a scope for each function, named later by the CLI. */
#include "base/config.h"
#include "runtime/calibration.h"
#include "scopes/scope.h"
#include "store/modules.h"
#include "store/store.h"

/* A function whose calls average less than this is mostly measuring the clock. */
enum { REVIEW_EVERY = 256, TINY_NS = 250 };
enum { FRAME_WORDS_SEARCHED = 256 };

struct entry {
	const void *function, *caller;
	uintptr_t slot;
};

EXPORT void __cyg_profile_func_enter(void *function, void *caller);
EXPORT void __cyg_profile_func_exit(void *function, void *caller);

/* The entry's value is the function's name. Another plugin may come to have the same address. */
INLINE struct map_entry *entry_of(const void *function)
{
	return map_find((uintptr_t)function, modules_unloads());
}

static const struct name *name_function(const void *function, enum kind kind)
{
	uint64_t offset;
	const struct record_module *module = object_at(modules_locate(function, &offset));
	char text[160];
	struct line_writer out = LINE_WRITER(text);
	if (module) {
		put_text(&out, modules_file_name(function));
		put_text(&out, "@");
		put_bytes(&out, module->build_id, *module->build_id ? 8 : 0);
	}
	put_text(&out, "+0x");
	put_hex(&out, offset);
	return name_intern(line_string(&out), kind, NULL, false,
	                   &(struct origin){.address = function, .is_function = true});
}

/* Where the function's return address lies, which places it on the stack whatever its frame's size.
 */
INLINE uintptr_t slot_of(const uintptr_t *stack, uintptr_t caller)
{
	for (size_t i = 0; i < FRAME_WORDS_SEARCHED; i++)
		if (!((stack[i] ^ caller) << 16)) /* the top bits may be a signature */
			return (uintptr_t)&stack[i];
	return (uintptr_t)stack;
}

/* Frames whose exits were skipped, by longjmp or by clang++'s exceptions, lie at or below this one.
 * So does the frame that this function was inlined into, but that has the same caller. */
INLINE bool top_is_stale(const struct entry *entry)
{
	const struct frame *const top = self.top > self.base ? self.top - 1 : NULL;
	return top && top->opener == BY_FUNCTION && unlikely(top->mark <= entry->slot) &&
	       top->mark + (8 << 20) > entry->slot &&
	       (top->caller != entry->caller || top->function == entry->function);
}

INLINE void mark_frame(struct frame *frame, const struct entry *entry)
{
	frame->mark = entry->slot;
	frame->function = entry->function;
	frame->caller = entry->caller;
}

NOINLINE static void enter_slowly(const struct entry *entry)
{
	struct visit visit;
	calibrate_hooks();
	if (!visit_begin(&visit))
		return;
	const struct name *name = map_get((uintptr_t)entry->function, modules_unloads());
	if (!name) {
		name = name_function(entry->function, KIND_SCOPE);
		map_put((uintptr_t)entry->function, modules_unloads(), (void *)name);
	}
	while (top_is_stale(entry))
		scope_pop(&visit);
	struct frame *const frame = scope_push(&visit, name, BY_FUNCTION, 0);
	if (frame)
		mark_frame(frame, entry);
	visit_end(&visit);
}

void __cyg_profile_func_enter(void *function, void *caller)
{
	const struct entry entry = {function, caller,
	                            slot_of(__builtin_dwarf_cfa(), (uintptr_t)caller)};
	const struct map_entry *const known = entry_of(function);
	struct frame *const frame = known && !top_is_stale(&entry)
	                                    ? scope_enter_quickly(known->value, BY_FUNCTION)
	                                    : NULL;
	if (likely(frame))
		mark_frame(frame, &entry);
	else
		enter_slowly(&entry);
}

static void review(const struct frame *frame)
{
	struct record_cell *const cell = self.cell;
	struct map_entry *const entry = entry_of(frame->function);
	const struct record_flat *const flat = cell->flat;
	/* The name's flat time covers its callees, and its other callers too, which errs towards
	 * exact. */
	const uint64_t ticks = flat->ticks + clock_now() - flat->since;
	if (entry && config.mode == MODE_SAMPLED && clock_ns(ticks) / cell->costs.calls < TINY_NS)
		entry->value = (void *)name_function(frame->function, KIND_LEAF);
}

NOINLINE static void exit_slowly(const void *function)
{
	struct visit visit;
	if (!visit_begin(&visit))
		return;
	struct frame *frame = self.top;
	while (frame > self.base && !(frame[-1].opener == BY_FUNCTION &&
	                              (frame[-1].function == function || !frame[-1].function)))
		frame--;
	if (frame-- > self.base) {
		if (frame + 1 == self.top && frame->function && frame->action == ACTION_TIME &&
		    self.cell->costs.calls >= REVIEW_EVERY)
			review(frame);
		scope_close(&visit, frame);
	}
	visit_end(&visit);
}

void __cyg_profile_func_exit(void *function, void *caller)
{
	(void)caller;
	const struct frame *const frame = self.top > self.base ? self.top - 1 : NULL;
	if (unlikely(!frame || frame->opener != BY_FUNCTION || frame->function != function ||
	             (frame->action == ACTION_TIME && self.cell->costs.calls % REVIEW_EVERY == 0) ||
	             !scope_leave_quickly()))
		exit_slowly(function);
}
