#include "alloc/hits.h"

#include "alloc/heap.h"
#include "alloc/pinning.h"
#include "alloc/stalls.h"
#include "alloc/window.h"
#include "base/config.h"
#include "memory/rss.h"
#include "scopes/context.h"
#include "scopes/spike.h"
#include "stacks/sites.h"
#include "store/store.h"

/* The time of frees goes to the sites of their blocks, by the timing of sampled ones. Only a trim,
 * and a stall in the free of some other block, have sites of their own. */
static bool needs_site(const struct hit *hit)
{
	return config.stacks != STACKS_OFF &&
	       (hit->op != OP_FREE || hit->is_trim ||
	        (hit->call_ns >= LONG_STALL_NS && !hit->is_of_sampled_block));
}

void hits_add(struct thread *thread, struct hit *hit)
{
	const double asleep_ns = hit->stretch->absent_ns * hit->sleep_share;
	const double ns = hit->stretch->running_ns + asleep_ns;
	/* A call of many jiffies is uncertain only at its two ends. */
	const double lump_ns = LESSER(ns, (double)jiffy.ns);
	if (ns < 1)
		return;
	self.shared->blocked_ns += asleep_ns;
	self.shared->stalled_ns += hit->call_ns >= LONG_STALL_NS ? ns : 0;
	if (config.mode != MODE_SAMPLED)
		return;
	struct record_hits *const hits = &hit->cell->shared->hits[hit->op];
	hits->count++;
	weighted_add(&hits->ns, (struct weighted){ns, lump_ns * lump_ns});
	if (!needs_site(hit))
		return;
	hit->site = sites_find(thread, hit->cell, SITE_HEAP);
	if (!hit->site)
		return;
	hit->site->frees |= hit->op == OP_FREE && hit->site->depth;
	heap_add_to_site(hit->site, SITE_OBSERVED, (struct weighted){ns, lump_ns * lump_ns});
}

/* The call began before the stretch's first jiffy, and so within one period of its start. Less than
 * LONG_STALL_NS may be only the timer's interrupt, or its lateness. */
static void add_untimed_hit(struct thread *thread, const struct stretch *stretch, enum op op)
{
	struct hit hit = {.stretch = stretch, .op = op, .cell = self.cell};
	hit.sleep_share = stretch->absent_ns > 0 ? schedule_sleep_share(stretch) : 0;
	const double lost_ns = stretch->absent_ns * (1 - hit.sleep_share);
	hit.call_ns = stretch->elapsed_ns - (double)jiffy.ns -
	              (lost_ns > (double)jiffy.ns / 2 ? stretch->away_ns : lost_ns);
	hits_add(thread, &hit);
	if (hit.call_ns < LONG_STALL_NS)
		return;
	const uint64_t ticks = clock_ticks(hit.call_ns);
	spike_note_stall(thread, (double)ticks);
	stalls_note(thread, hit.cell,
	            (struct record_stall){.start = thread->schedule.at - ticks,
	                                  .ticks = ticks,
	                                  .site = offset_of(hit.site),
	                                  .op = op});
}

/* `op` is that of the call in which the jiffy fired, or OPS if it fired between calls. */
static void follow_jiffy(enum op op)
{
	struct thread *const thread = fork_page.owns_state ? thread_enter() : NULL;
	if (!thread)
		return;
	HOLD_FLOATS;
	const uint64_t start = clock_now();
	const struct stretch stretch = thread_read_schedule(thread);
	window_follow(thread);
	if (op != OPS && config.mode >= MODE_FULL)
		add_untimed_hit(thread, &stretch, op);
	thread_charge_probe(thread, clock_now() - start);
	rss_sample_if_due(thread, start);
	pinning_watch(thread, start);
	thread_leave();
}

word return_after_hit(word result, enum entry entry)
{
	follow_jiffy(entry_ops[entry]);
	return result;
}

word call_in_new_jiffy(word a, word b, word c, word d, enum entry entry)
{
	follow_jiffy(OPS);
	return call_in_known_jiffy(a, b, c, d, entry);
}
