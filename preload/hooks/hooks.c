/* The table that wallprof.h calls through. That header also defines the exported functions here.
 *
 * A macro has a static site, in which its name is kept once it is resolved. A function gets a
 * string, and has to look the name up each time. */
#define WALLPROF_DEFINE_EXPORTS
#include "hooks/hooks.h"

#include "alloc/window.h"
#include "hooks/context_hooks.h"
#include "runtime/process.h"
#include "runtime/reset.h"
#include "scopes/counter.h"
#include "scopes/hook_costs.h"
#include "scopes/spike.h"
#include "store/store.h"

static const uint8_t kinds[] = {
        [WALLPROF_STAGE_] = KIND_STAGE,         [WALLPROF_SCOPE_] = KIND_SCOPE,
        [WALLPROF_LEAF_] = KIND_LEAF,           [WALLPROF_SPIKE_] = KIND_SCOPE,
        [WALLPROF_COUNT_] = KIND_COUNT,         [WALLPROF_KEYED_] = KIND_COUNT,
        [WALLPROF_VALUE_] = KIND_VALUE,         [WALLPROF_HIGH_WATER_] = KIND_HIGH_WATER,
        [WALLPROF_CACHE_HIT_] = KIND_CACHE_HIT, [WALLPROF_MARK_] = KIND_MARK,
};

static const uint8_t openers[] = {
        [WALLPROF_STAGE_] = BY_STAGE,
        [WALLPROF_SCOPE_] = BY_SCOPE,
        [WALLPROF_LEAF_] = BY_LEAF,
        [WALLPROF_SPIKE_] = BY_SCOPE,
};

bool hooks_begin(struct hook_call *call)
{
	if (thread_needs_attaching())
		process_attach_thread();
	if (self.thread)
		hook_costs_measure(&wallprof_hooks);
	if (!hook_call_begin(call))
		return false;
	window_follow(call->thread);
	return true;
}

static const struct name *name_of(struct wallprof_site_ *site)
{
	const struct name *name = __atomic_load_n(&site->resolved, __ATOMIC_ACQUIRE);
	if (name)
		return name;
	const struct origin origin = {
	        .module = site->module, .file = site->file, .line = site->line, .address = site};
	name = name_intern(site->name, kinds[site->hook], site->category,
	                   site->hook == WALLPROF_SPIKE_, &origin);
	__atomic_store_n(&site->off, !name->enabled, __ATOMIC_RELAXED);
	site->shortcut = (uint16_t)(name->serial % (name->kind >= KIND_COUNT ? COUNTER_SHORTCUTS
	                                                                     : EDGE_SHORTCUTS));
	__atomic_store_n(&site->resolved, name, __ATOMIC_RELEASE);
	return name;
}

/* A site that is off no longer calls the library at all. */
static void switch_off_if_unprofiled(struct wallprof_site_ *site)
{
	if (process_is_off())
		__atomic_store_n(&site->off, 1, __ATOMIC_RELAXED);
}

/* A macro closes its frame by handing back this token. It is the size of the stack, and never 0. */
INLINE uint32_t token_of(const struct frame *top)
{
	return (uint32_t)((const char *)top - (const char *)self.base);
}

NOINLINE static uint32_t enter_slowly(struct wallprof_site_ *site, uint64_t limit_us)
{
	struct hook_call call;
	if (!hooks_begin(&call)) {
		switch_off_if_unprofiled(site);
		return 0;
	}
	const struct name *name = name_of(site);
	const struct frame *frame =
	        name->enabled ? scope_open(&call, name, BY_MACRO, limit_us) : NULL;
	hook_call_end(&call);
	return frame ? token_of(frame + 1) : 0;
}

NOINLINE static uint32_t enter_without_shortcut(struct wallprof_site_ *site)
{
	const struct name *const name = __atomic_load_n(&site->resolved, __ATOMIC_ACQUIRE);
	return name && frame_push(name, BY_MACRO) ? token_of(self.top) : enter_slowly(site, 0);
}

INLINE uint32_t enter_as(struct wallprof_site_ *site, enum action action)
{
	const struct frame *const frame = frame_push_as(own_cell()->shortcuts[site->shortcut],
	                                                site->resolved, action, BY_MACRO);
	return likely(frame) ? token_of(frame + 1) : enter_without_shortcut(site);
}

static uint32_t enter(struct wallprof_site_ *site)
{
	return enter_as(site, ACTION_TIME);
}

static uint32_t enter_leaf(struct wallprof_site_ *site)
{
	return enter_as(site, ACTION_SAMPLE);
}

NOINLINE static void leave_slowly(uint32_t token)
{
	struct hook_call call;
	if ((token == token_of(self.top) && frame_pop()) || !hooks_begin(&call))
		return;
	struct frame *const frame = self.base + token / sizeof *frame - 1;
	if (frame < self.top && frame->opener == BY_MACRO)
		scope_close(&call, frame);
	else
		store_problem(PROBLEM_EXTRA_END);
	hook_call_end(&call);
}

static void leave(uint32_t token)
{
	if (unlikely(token != token_of(self.top)) || unlikely(!frame_pop_as(ACTION_TIME)))
		leave_slowly(token);
}

static void leave_leaf(uint32_t token)
{
	if (unlikely(token != token_of(self.top)) || unlikely(!frame_pop_as(ACTION_SAMPLE)))
		leave_slowly(token);
}

NOINLINE static void note(struct wallprof_site_ *site, int64_t key, uint64_t amount)
{
	struct thread *thread = process_enter();
	if (!thread) {
		switch_off_if_unprofiled(site);
		return;
	}
	window_follow(thread);
	counter_add(thread, name_of(site), site->hook == WALLPROF_KEYED_ ? &key : NULL, amount);
	thread_leave();
}

static void count(struct wallprof_site_ *site, int64_t key, uint64_t amount)
{
	if (unlikely(!counter_add_quickly(site->resolved, site->shortcut, amount)))
		note(site, key, amount);
}

static void begin(int hook, const char *category, const char *text, uint64_t limit_us)
{
	struct hook_call call;
	const struct name *name = NULL;
	if (process_enter()) {
		name = name_intern(text, kinds[hook], category, hook == WALLPROF_SPIKE_, NULL);
		thread_leave();
	}
	if ((name && frame_push(name, openers[hook])) || !hooks_begin(&call))
		return;
	const uint32_t past_limit = call.thread->scopes_past_limit;
	if (!name || past_limit || !scope_open(&call, name, openers[hook], limit_us))
		frames_set_past_limit(call.thread, past_limit + 1);
	hook_call_end(&call);
}

static void end(int hook)
{
	struct hook_call call;
	if ((frame_on_top(openers[hook]) && frame_pop()) || !hooks_begin(&call))
		return;
	scope_close_by(&call, openers[hook]);
	hook_call_end(&call);
}

static void point(int hook, const char *text, int64_t key, uint64_t amount)
{
	struct thread *thread = process_enter();
	if (!thread)
		return;
	window_follow(thread);
	counter_add(thread, name_intern(text, kinds[hook], NULL, false, NULL),
	            hook == WALLPROF_KEYED_ ? &key : NULL, amount);
	thread_leave();
}

static void label(const char *text)
{
	struct thread *thread = text ? process_enter() : NULL;
	if (!thread)
		return;
	spike_label(thread, text);
	thread_leave();
}

static void reset(void)
{
	if (!process_enter())
		return;
	reset_profile();
	thread_leave();
}

const struct wallprof_hooks_ wallprof_hooks = {
        .size = sizeof wallprof_hooks,
        .enter = enter,
        .leave = leave,
        .enter_leaf = enter_leaf,
        .leave_leaf = leave_leaf,
        .count = count,
        .note = note,
        .enter_spike = enter_slowly,
        .begin = begin,
        .end = end,
        .point = point,
        .label = label,
        .dump = process_dump,
        .reset = reset,
        .context_capture = hook_context_capture,
        .context_switch = hook_context_switch,
        .context_begin = hook_context_begin,
        .context_append = hook_context_append,
        .once_begin = hook_once_begin,
        .context_end = hook_context_end,
        .context_names = hook_context_names,
        .context_watch = hook_context_watch,
};
