#include "alloc/slow_path.h"

#include "alloc/first_touch.h"
#include "alloc/heap.h"
#include "alloc/heap_top.h"
#include "alloc/hits.h"
#include "alloc/pinning.h"
#include "alloc/resize.h"
#include "alloc/site_sampler.h"
#include "alloc/stalls.h"
#include "alloc/window.h"
#include "base/block_filter.h"
#include "base/config.h"
#include "memory/rss.h"
#include "sample/budget.h"
#include "sample/probe.h"
#include "scopes/context.h"
#include "scopes/spike.h"
#include "stacks/sites.h"
#include "store/store.h"

struct call {
	word arguments[4];
	enum entry entry;
	struct thread *thread;
	struct cell *cell;
	struct pending_sample sample;
	double ticks; /* This is the corrected time, or 0 if the call was not a sample. */
	struct block
	        block;    /* It has the call's size, and an address if the new block is sampled. */
	struct block old; /* It has a site if the call frees or moves a sampled block. */
	size_t resident;  /* This many of the old block's first bytes are known to be resident. */
	bool owns_page;   /* The new block is small, and was found to own an absent page. */
	bool has_faulted; /* The request was seen to take a page fault. */
	uint64_t hit_ticks; /* A hit has found the call to be a stall of this length. */
	uint64_t start;
	uint64_t allocator_ticks; /* The rest of the time since `start` is wallprof's. */
};

/* Returns false if the thread is detached, or the call has interrupted wallprof. The members are
 * set one by one, since clearing them all would take as long as the rest. */
INLINE bool begin_call(struct call *call, word a, word b, word c, word d, enum entry entry)
{
	call->thread = thread_enter();
	if (unlikely(!call->thread)) {
		/* Detached threads race on this countdown, so it is kept far from zero. */
		cell_stream(&detached_cell, OP_FREE)->left = INT32_MIN / 2;
		return false;
	}
	call->start = clock_now();
	window_follow(call->thread);
	context_follow_stage(call->thread, call->start);
	__builtin_memcpy(call->arguments, (const word[]){a, b, c, d}, sizeof call->arguments);
	call->entry = entry;
	call->cell = self.cell;
	call->sample = (struct pending_sample){0};
	call->ticks = 0;
	call->block.address = call->old.size = call->allocator_ticks = call->hit_ticks = 0;
	call->old.site = call->block.site = NULL;
	call->resident = 0;
	call->owns_page = call->has_faulted = false;
	return true;
}

/* A call that interrupts wallprof may only add to sums that exist. */
static void count_interrupting_call(enum op op, size_t size)
{
	if (own_cell() == &detached_cell || size >= HUGE_FROM_BYTES)
		return;
	__atomic_fetch_add(&cell_stream(self.cell, op)->issued, 1, __ATOMIC_RELAXED);
	self.cell->shared->counts.bytes_issued += size;
}

INLINE void count_call(struct call *call, uint32_t index, bool time_for_certain)
{
	struct record_stream *const stream = cell_stream(call->cell, index);
	if (time_for_certain && !config.period)
		call->sample = sampler_take_certain(stream);
	else if (stream->left > 0)
		stream->left--;
	else
		call->sample = sampler_take(stream, entry_ops[call->entry], &call->thread->random);
}

/* Returns how long the thread may have been kept from running in the stretch's last call. An
 * absence without a preemption or a missed jiffy is taken for a sleep, here or before the call. */
static double lost_ns(const struct hit *hit)
{
	const struct stretch *const stretch = hit->stretch;
	if (stretch->was_preempted)
		return stretch->away_ns;
	return hit->sleep_share < 0.5 && stretch->absent_ns > (double)jiffy.ns / 2
	               ? stretch->away_ns
	               : 0;
}

static void record_timing(struct call *call, uint64_t ticks, double lost)
{
	const double weight = call->sample.weight;
	call->ticks = timer_record(self.shared, &call->sample,
	                           (struct timing){.ticks = ticks, .lost_ns = lost});
	const double ns = call->ticks * host_clock.ns_per_tick;
	self.shared->slow_ticks += ns >= SLOW_CALL_NS ? weight * call->ticks : 0;
	self.shared->stalled_ns += ns >= LONG_STALL_NS && !jiffy.is_found ? weight * ns : 0;
	spike_note_sample(call->thread, call->ticks, call->sample.weight);
}

static bool is_trim(const struct call *call)
{
	return call->entry == ENTRY_MALLOC_TRIM ||
	       (call->entry >= FIRST_TRIM && call->entry < FIRST_LINKED);
}

/* The time is only a weight by which all frees are shared out, so a rough one will do. */
static void charge_free(const struct call *call, double ticks)
{
	const double least_ticks = self.shared->probe_ticks / 8;
	heap_add_to_site(call->old.site, SITE_FREEING,
	                 weighted_of(GREATER(ticks, least_ticks), call->old.chance));
}

/* This is not inlined, so that its variables take no stack during the allocator's call. */
NOINLINE static void record_call(struct call *call, uint64_t ticks, bool is_hit)
{
	struct thread *const thread = call->thread;
	call->allocator_ticks =
	        rise_between(call->sample.stratum ? (uint64_t)self.shared->probe_ticks : 0, ticks);
	const bool may_hold_switch =
	        (call->sample.stratum || call->old.site) && clock_ns(ticks) >= SHORTEST_SWITCH_NS;
	const struct stretch stretch =
	        is_hit || may_hold_switch ? thread_read_schedule(thread) : (struct stretch){0};
	struct hit hit = {.stretch = &stretch,
	                  .op = entry_ops[call->entry],
	                  .is_trim = is_trim(call),
	                  .is_of_sampled_block = call->old.site,
	                  .cell = call->cell};
	hit.sleep_share = stretch.absent_ns > 0 ? schedule_sleep_share(&stretch) : 0;
	hit.call_ns = clock_ns(ticks) - lost_ns(&hit);
	if (call->sample.stratum)
		record_timing(call, ticks, lost_ns(&hit));
	if (call->old.site && entry_ops[call->entry] == OP_FREE && config.mode >= MODE_FULL)
		charge_free(call, (double)clock_ticks(hit.call_ns) - self.shared->probe_ticks);
	if (is_hit && config.mode >= MODE_FULL) {
		hits_add(thread, &hit);
		call->block.site = hit.site;
		call->hit_ticks = hit.call_ns >= LONG_STALL_NS ? clock_ticks(hit.call_ns) : 0;
	}
}

/* The thread is not busy during the call, which may throw or run a new_handler. A call that is no
 * sample is timed too, so that wallprof's own part of the slow path is known. */
INLINE word make_call(struct call *call)
{
	const entry_function function = real_allocator.functions[call->entry];
	struct probed probed;
	thread_read_schedule_if_due(call->thread, call->start);
	thread_leave();
	const uint64_t ticks = (call->sample.stratum || call->old.site
	                                ? probe_call
	                                : probe_roughly)(function, call->arguments, &probed);
	thread_resume();
	record_call(call, ticks, probed.is_hit);
	return probed.result;
}

static void charge_site(struct call *call)
{
	const uint32_t weight = call->sample.weight;
	if (entry_ops[call->entry] == OP_FREE && !is_trim(call))
		return;
	const double chance =
	        call->block.address || call->owns_page || call->block.site
	                ? 1
	                : sample_time(call->thread, call->ticks * weight, call->start);
	if (chance > 0 && !call->block.site)
		call->block.site = sites_find(call->thread, call->cell, SITE_HEAP);
	struct record_site *const site = call->block.site;
	if (!site)
		return;
	if (is_trim(call) && site->depth)
		site->frees = site->trims = true;
	if (call->ticks != 0)
		heap_add_to_site(site, SITE_TIMED, weighted_of(call->ticks, chance / weight));
	if (call->block.address && entry_ops[call->entry] == OP_REALLOC && call->arguments[0])
		heap_add_to_site(site, SITE_REGROWN, weighted_of(1, call->block.chance));
	if (call->block.address)
		call->thread->latest_block =
		        (struct latest_block){site, call->block.size, call->block.born};
	if (call->owns_page)
		first_touch_charge_pages(site, 1, call->thread->window.chance);
	if (call->block.address)
		first_touch_begin(call->thread, &call->block, call->resident, call->has_faulted,
		                  true);
}

static void note_if_slow(const struct call *call)
{
	const uint64_t ticks = call->ticks > 0 ? (uint64_t)call->ticks : call->hit_ticks;
	if (call->ticks == 0 && ticks)
		spike_note_sample(call->thread, (double)ticks, 1);
	stalls_note(call->thread, call->cell,
	            (struct record_stall){.start = call->start,
	                                  .ticks = ticks,
	                                  .bytes = call->block.size,
	                                  .site = offset_of(call->block.site),
	                                  .op = entry_ops[call->entry]});
}

/* Work that a setting demands is not the budget's to thin. */
static bool is_on_budget(const struct call *call)
{
	const bool has_block = call->block.address || call->old.site;
	return config.stacks != STACKS_ALL && !config.period &&
	       (has_block || config.mode != MODE_FULL);
}

/* The stack is walked here, after the timing. */
static void end_call(struct call *call)
{
	charge_site(call);
	note_if_slow(call);
	const uint64_t now = clock_now();
	const uint64_t cost = thread_charge_probe(
	        call->thread, rise_between(call->allocator_ticks, now - call->start));
	if (is_on_budget(call))
		budget_spend(clock_ns(cost));
	rss_sample_if_due(call->thread, now);
	pinning_watch(call->thread, now);
	thread_leave();
}

static void stop_following(struct call *call, word block)
{
	call->resident = first_touch_end(call->thread, block, call->start, &call->old);
}

/* Returns the block that a request has yielded, or 0. */
static word block_of(const struct call *call, word result)
{
	const enum entry entry = call->entry;
	if (entry == ENTRY_POSIX_MEMALIGN || entry == ENTRY___posix_memalign ||
	    entry == ENTRY_tc_posix_memalign || entry == ENTRY_mi_posix_memalign ||
	    entry_has_sort(entry, SORT_POSIX_MEMALIGN))
		return (int)result ? 0 : *(const word *)call->arguments[0];
	if (entry == ENTRY_xallocx || entry_has_sort(entry, SORT_XALLOCX))
		return result < call->block.size ? 0 : call->arguments[0];
	return result;
}

/* A block that is followed for certain has no weight to go wrong, however often it is resized. */
static void choose_block(struct call *call, size_t size)
{
	const double chance = sample_bytes(call->thread, call->cell, size, call->start);
	const bool has_grown =
	        call->old.site && size > call->old.size - call->old.size / SLIGHT_FRACTION;
	call->block = (struct block){.size = size,
	                             .entry = (uint16_t)call->entry,
	                             .chance = has_grown ? 1 : chance,
	                             .is_resizable = has_grown && config.stacks == STACKS_SAMPLED};
	if (real_allocator.last_owner && chance > 0 && size < INT64_MAX)
		__atomic_fetch_add(&record->bytes_by_allocator[real_allocator.owners[call->entry]],
		                   (uint64_t)((double)size / chance), __ATOMIC_RELAXED);
}

word slow_request(word a, word b, word c, word d, enum entry entry, size_t size)
{
	HOLD_FLOATS;
	struct call call;
	if (!begin_call(&call, a, b, c, d, entry)) {
		count_interrupting_call(entry_ops[entry], size);
		return real_allocator.functions[entry](a, b, c, d);
	}
	if (entry_ops[entry] == OP_REALLOC && a && filter_stops(a))
		stop_following(&call, a);
	choose_block(&call, size);
	count_call(&call, entry_ops[entry], size >= HUGE_FROM_BYTES && call.block.chance > 0);
	const uint64_t faults = call.block.chance > 0 ? first_touch_count_faults(entry, size) : 0;
	const word result = make_call(&call);
	call.has_faulted = faults && first_touch_count_faults(entry, size) > faults;

	const word block = block_of(&call, result);
	/* As on the fast path, a failed request counts, unless its size may be absurd. */
	if (block || size < HUGE_FROM_BYTES)
		call.cell->shared->counts.bytes_issued += size;
	/* A realloc that fails keeps the old block, but one for zero bytes frees it. */
	if (!block && call.old.site &&
	    (size || (entry != ENTRY_REALLOC && !entry_has_sort(entry, SORT_REALLOC))))
		first_touch_begin(call.thread, &call.old, call.resident, false, false);
	if (size < LARGE_FROM_BYTES)
		call.owns_page = first_touch_in_window(call.thread, call.cell, entry, block, size,
		                                       call.block.chance > 0);
	call.block.address = call.block.chance > 0 ? block : 0;
	call.block.born = call.start + call.allocator_ticks;
	end_call(&call);
	return result;
}

/* A vector frees its block just after it has made a larger one at the same site. */
static bool was_outgrown(const struct call *call)
{
	const struct latest_block latest = call->thread->latest_block;
	return call->old.site && latest.site == call->old.site && latest.born > call->old.born &&
	       latest.size > call->old.size;
}

word slow_free(word block, word b, word c, word d, enum entry entry)
{
	HOLD_FLOATS;
	struct call call;
	if (!begin_call(&call, block, b, c, d, entry)) {
		count_interrupting_call(OP_FREE, 0);
		return real_allocator.functions[entry](block, b, c, d);
	}
	if (filter_stops(block))
		stop_following(&call, block);
	const bool is_huge = call.old.size >= HUGE_FROM_BYTES;
	const bool may_trim =
	        heap_top_note_free(block, call.old.site && entry_is_glibcs(call.old.entry));
	count_call(&call, OP_FREE, is_huge || may_trim);
	call.block.size = call.old.size;
	if (!call.sample.stratum && !call.old.site) {
		end_call(&call);
		return call_watched(block, b, c, d, entry);
	}
	if (was_outgrown(&call))
		heap_add_to_site(call.old.site, SITE_REGROWN, weighted_of(1, 1));
	const word result = make_call(&call);
	end_call(&call);
	return result;
}

word slow_trim(word a, word b, word c, word d, enum entry entry)
{
	HOLD_FLOATS;
	struct call call;
	if (!begin_call(&call, a, b, c, d, entry))
		return real_allocator.functions[entry](a, b, c, d);
	call.block.size = 0;
	count_call(&call, STREAM_TRIM, true);
	const word result = make_call(&call);
	end_call(&call);
	return result;
}

word slow_resize(struct block *block, size_t size)
{
	HOLD_FLOATS;
	struct call call;
	if (!begin_call(&call, block->address, size, 0, 0, ENTRY_REALLOC)) {
		count_interrupting_call(OP_REALLOC, 0);
		return real_allocator.functions[ENTRY_REALLOC](block->address, size, 0, 0);
	}
	heap_count_resizes(block);
	call.block.size = size;
	count_call(&call, OP_REALLOC, false);
	const word result = make_call(&call);
	end_call(&call);
	return result;
}

/* The old block's pages are gone or are another's by now, so they are not asked about. */
void slow_follow_move(const struct block *old, word address, size_t size)
{
	HOLD_FLOATS;
	struct call call;
	if (!begin_call(&call, old->address, size, 0, 0, ENTRY_REALLOC))
		return;
	const struct block *const listed = live_blocks_find(old->address);
	if (listed && (!listed->site || listed->born == old->born))
		heap_remove_block(call.thread, old->address, call.start, &call.old,
		                  &(struct record_extent){0});
	call.old.size = 0;
	call.block = (struct block){.address = address,
	                            .size = size,
	                            .chance = 1,
	                            .born = call.start,
	                            .is_resizable = true};
	end_call(&call);
}
