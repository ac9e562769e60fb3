#include "trails.h"

#include "map.h"
#include "modules.h"
#include "store.h"
#include "walker.h"

#include <string.h>
#include <unwind.h>

enum { LEARN_EVERY = 16, TRAIL_LIMIT = 8192, TRAILS_PER_KEY = 16 };

struct mark {
	const uintptr_t *place;
	uintptr_t value;
};

/* The trails that share a key are a list, with the latest found first. The key holds the stack
 * pointer, so only one thread at a time uses the list. */
struct trail {
	struct trail *next;
	struct record_site *site;
	uint32_t count;
	struct mark marks[];
};

static uint32_t trail_count;

/* What a site depends on besides the stack. */
static uintptr_t key_of(const struct site_sample *sample)
{
	const uint64_t node =
	        hash_word(hash_word(HASH_SEED, (uintptr_t)record), (uintptr_t)sample->cell->path);
	return hash_word(node, modules_unloads());
}

static bool is_current(const struct trail *trail)
{
	for (uint32_t i = 0; i < trail->count; i++)
		if (*trail->marks[i].place != trail->marks[i].value)
			return false;
	return true;
}

struct record_site *trail_find(const struct site_sample *sample)
{
	struct map_entry *const list = map_find(sample->stack, key_of(sample));
	struct trail *before = NULL, *trail = list ? list->value : NULL;
	for (; trail && !is_current(trail); trail = trail->next)
		before = trail;
	if (trail && before) {
		before->next = trail->next;
		trail->next = list->value;
		list->value = trail;
	}
	return trail ? trail->site : NULL;
}

struct marking {
	uintptr_t stack;           /* of the last frame, or of the first that is wanted */
	struct mark frame_pointer; /* of the last frame, and where it is saved if that is known */
	uint32_t frames, count;
	struct mark marks[2 * WALK_DEPTH];
};

static struct mark find_saved(const uintptr_t *return_address, uintptr_t value)
{
	for (int i = 1; i <= ARCH_SAVED_REGISTERS; i++)
		if (return_address[-i] == value)
			return (struct mark){return_address - i, value};
	return (struct mark){NULL, value};
}

static _Unwind_Reason_Code mark_frame(struct _Unwind_Context *context, void *argument)
{
	struct marking *const walk = argument;
	int in_signal = 0;
	const uintptr_t stack = _Unwind_GetCFA(context);
	const struct mark call = {(const uintptr_t *)stack - 1,
	                          _Unwind_GetIPInfo(context, &in_signal)};
	if (!call.value || (!walk->frames && stack != walk->stack))
		return _URC_NO_REASON;
	const bool may_vary = walk->frame_pointer.value - walk->stack < stack - walk->stack;
	if (in_signal || stack < walk->stack || *call.place != call.value ||
	    (may_vary && !walk->frame_pointer.place)) {
		walk->count = 0;
		return _URC_NORMAL_STOP;
	}
	if (may_vary)
		walk->marks[walk->count++] = walk->frame_pointer;
	walk->marks[walk->count++] = call;
	walk->stack = stack;
	const uintptr_t frame_pointer = _Unwind_GetGR(context, ARCH_FRAME_REGISTER);
	if (!walk->frames || frame_pointer != walk->frame_pointer.value)
		walk->frame_pointer = find_saved(call.place, frame_pointer);
	return ++walk->frames < WALK_DEPTH ? _URC_NO_REASON : _URC_NORMAL_STOP;
}

static uint32_t length_of(const struct trail *trail)
{
	uint32_t length = 0;
	for (; trail; trail = trail->next)
		length++;
	return length;
}

void trail_offer(struct thread *thread, const struct site_sample *sample, struct record_site *site)
{
	if (!ARCH_X86 || ++thread->walks % LEARN_EVERY || trail_count >= TRAIL_LIMIT)
		return;
	const uintptr_t key = key_of(sample);
	struct map_entry *const list = map_find(sample->stack, key);
	if (list && length_of(list->value) >= TRAILS_PER_KEY)
		return;
	struct marking walk = {.stack = sample->stack};
	_Unwind_Backtrace(mark_frame, &walk);
	struct trail *const trail =
	        walk.count ? arena_take(sizeof *trail + walk.count * sizeof *walk.marks) : NULL;
	if (!trail)
		return;
	__atomic_fetch_add(&trail_count, 1, __ATOMIC_RELAXED);
	*trail = (struct trail){list ? list->value : NULL, site, walk.count};
	memcpy(trail->marks, walk.marks, walk.count * sizeof *walk.marks);
	if (list)
		list->value = trail;
	else
		map_put(sample->stack, key, trail);
}
