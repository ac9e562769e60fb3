/* The hooks of -finstrument-functions: a scope for each function, named later by the CLI. */
#include "calibrate.h"
#include "config.h"
#include "modules.h"
#include "scope.h"
#include "store.h"

/* A function whose calls average less than this is mostly measuring the clock. */
enum { REVIEW_EVERY = 256, TINY_NS = 250 };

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

/* Frames whose exits were skipped, by longjmp or by clang++'s exceptions, lie below this one. An
 * inlined function shares its caller's stack pointer, so one at the same place is stale only if it
 * is this function again. */
INLINE bool is_stale(const struct frame *frame, uintptr_t stack, const struct name *name)
{
	return frame >= self.base && frame->opener == BY_FUNCTION &&
	       (frame->mark < stack || (frame->mark == stack && frame->name == name));
}

NOINLINE static void enter_slowly(void *function, uintptr_t stack)
{
	struct visit visit;
	calibrate_hooks();
	if (!visit_begin(&visit))
		return;
	const struct name *name = map_get((uintptr_t)function, modules_unloads());
	if (!name) {
		name = name_function(function, KIND_SCOPE);
		map_put((uintptr_t)function, modules_unloads(), (void *)name);
	}
	while (self.top > self.base && is_stale(self.top - 1, stack, name) &&
	       self.top[-1].mark + (8 << 20) > stack)
		scope_pop(&visit);
	struct frame *const frame = scope_push(&visit, name, BY_FUNCTION, 0);
	if (frame) {
		frame->mark = stack;
		frame->function = function;
	}
	visit_end(&visit);
}

void __cyg_profile_func_enter(void *function, void *caller)
{
	(void)caller;
	const uintptr_t stack = (uintptr_t)__builtin_dwarf_cfa();
	const struct map_entry *const entry = entry_of(function);
	struct frame *const frame =
	        entry && self.top && !is_stale(self.top - 1, stack, entry->value)
	                ? scope_enter_quickly(entry->value, BY_FUNCTION)
	                : NULL;
	if (unlikely(!frame)) {
		enter_slowly(function, stack);
		return;
	}
	frame->mark = stack;
	frame->function = function;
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
