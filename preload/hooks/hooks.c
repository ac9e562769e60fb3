/* The table that wallprof.h calls through. That header also defines the exported functions here. */
#define WALLPROF_DEFINE_EXPORTS
#include "scopes/context.h"

#include "runtime/calibration.h"
#include "runtime/process.h"
#include "runtime/reset.h"
#include "scopes/counter.h"
#include "scopes/spike.h"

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

static const struct name *name_of(struct wallprof_site_ *site)
{
	const struct name *name = __atomic_load_n(&site->resolved, __ATOMIC_ACQUIRE);
	if (name)
		return name;
	const struct origin origin = {site->module, site->file, site->line, site, false};
	name = name_intern(site->name, kinds[site->hook], site->category,
	                   site->hook == WALLPROF_SPIKE_, &origin);
	__atomic_store_n(&site->off, !name->enabled, __ATOMIC_RELAXED);
	site->shortcut = (uint16_t)name_shortcut(name);
	__atomic_store_n(&site->resolved, name, __ATOMIC_RELEASE);
	return name;
}

static void switch_off_if_idle(struct wallprof_site_ *site)
{
	if (process_is_off())
		__atomic_store_n(&site->off, 1, __ATOMIC_RELAXED);
}

NOINLINE static uint32_t enter_slowly(struct wallprof_site_ *site, uint64_t limit_us)
{
	struct visit visit;
	calibrate_hooks();
	if (!visit_begin(&visit)) {
		switch_off_if_idle(site);
		return 0;
	}
	const struct name *name = name_of(site);
	const uint32_t token = name->enabled && scope_push(&visit, name, BY_MACRO, limit_us)
	                               ? scope_token(self.top)
	                               : 0;
	visit_end(&visit);
	return token;
}

NOINLINE static uint32_t enter_any(struct wallprof_site_ *site)
{
	const struct name *const name = __atomic_load_n(&site->resolved, __ATOMIC_ACQUIRE);
	return name && scope_enter_quickly(name, BY_MACRO) ? scope_token(self.top)
	                                                   : enter_slowly(site, 0);
}

INLINE uint32_t enter_as(struct wallprof_site_ *site, enum action action)
{
	const struct frame *const frame =
	        scope_cross(self.cell->shortcuts[site->shortcut], site->resolved, action, BY_MACRO);
	return likely(frame) ? scope_token(frame + 1) : enter_any(site);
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
	struct visit visit;
	if (!visit_begin(&visit))
		return;
	struct frame *const frame = self.base + token / sizeof *frame - 1;
	if (frame < self.top && frame->opener == BY_MACRO)
		scope_close(&visit, frame);
	else
		store_trouble(TROUBLE_EXTRA_END);
	visit_end(&visit);
}

NOINLINE static void leave_any(uint32_t token)
{
	if (token != scope_token(self.top) || !scope_leave_quickly())
		leave_slowly(token);
}

static void leave(uint32_t token)
{
	if (unlikely(token != scope_token(self.top)) || unlikely(!scope_return(ACTION_TIME)))
		leave_any(token);
}

static void leave_leaf(uint32_t token)
{
	if (unlikely(token != scope_token(self.top)) || unlikely(!scope_return(ACTION_SAMPLE)))
		leave_any(token);
}

NOINLINE static void note(struct wallprof_site_ *site, int64_t key, uint64_t amount)
{
	struct thread *thread = thread_enter();
	if (!thread) {
		switch_off_if_idle(site);
		return;
	}
	counter_note(thread, name_of(site), site->hook == WALLPROF_KEYED_ ? &key : NULL, amount);
	thread_leave();
}

static void count(struct wallprof_site_ *site, int64_t key, uint64_t amount)
{
	if (unlikely(!counter_add_quickly(site->resolved, site->shortcut, amount)))
		note(site, key, amount);
}

static void begin(int hook, const char *category, const char *text, uint64_t limit_us)
{
	struct visit visit;
	const struct name *name = NULL;
	if (thread_enter()) {
		name = name_intern(text, kinds[hook], category, hook == WALLPROF_SPIKE_, NULL);
		thread_leave();
	}
	if (name && scope_enter_quickly(name, openers[hook]))
		return;
	calibrate_hooks();
	if (!visit_begin(&visit))
		return;
	if (!name || visit.thread->excess || !scope_push(&visit, name, openers[hook], limit_us))
		scope_add_excess(visit.thread);
	visit_end(&visit);
}

static void end(int hook)
{
	struct visit visit;
	if (self.top > self.base && self.top[-1].opener == openers[hook] && scope_leave_quickly())
		return;
	if (!visit_begin(&visit))
		return;
	scope_close_by(&visit, openers[hook]);
	visit_end(&visit);
}

static void point(int hook, const char *text, int64_t key, uint64_t amount)
{
	struct thread *thread = thread_enter();
	if (!thread)
		return;
	counter_note(thread, name_intern(text, kinds[hook], NULL, false, NULL),
	             hook == WALLPROF_KEYED_ ? &key : NULL, amount);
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
        .label = spike_label,
        .dump = process_dump,
        .reset = reset_profile,
        .context_capture = context_capture,
        .context_switch = context_switch,
        .context_begin = context_begin,
        .context_append = context_append,
        .once_begin = context_once_begin,
        .context_end = context_end,
        .context_names = context_names,
        .context_watch = context_watch,
};
