#include "alloc/slow_path.h"

#include "alloc/first_touch.h"
#include "alloc/glibc_frees.h"
#include "alloc/heap.h"
#include "alloc/regions.h"
#include "alloc/site_sampler.h"
#include "alloc/stalls.h"
#include "alloc/window.h"
#include "base/block_filter.h"
#include "base/config.h"
#include "sample/probe.h"
#include "scopes/context.h"
#include "scopes/spike.h"
#include "stacks/sites.h"
#include "store/store.h"

/* The causes of cost are told apart by the time in calls that are at least this long. */
enum { NOT_CHEAP_NS = 500, PAUSE_NS = 1000000 };

struct call {
	word arguments[4];
	enum entry entry;
	enum stream_index stream;
	struct thread *thread;
	struct cell *cell;
	struct timing timing;
	double ticks; /* This is the corrected time, or 0 if the call was not a sample. */
	struct block
	        block;    /* It has the call's size, and an address if the new block is sampled. */
	struct block old; /* It has a site if the call frees or moves a sampled block. */
	size_t resident;  /* This many of the old block's first bytes are known to be resident. */
	bool owns_page;   /* The new block is small, and was found to own an absent page. */
	bool has_faulted; /* The request was seen to take a page fault. */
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
		cell_stream(&detached_cell, STREAM_FREE)->left = INT32_MIN / 2;
		return false;
	}
	call->start = clock_now();
	window_follow(call->thread, call->start);
	context_follow_stage(call->thread, call->start);
	__builtin_memcpy(call->arguments, (const word[]){a, b, c, d}, sizeof call->arguments);
	call->entry = entry;
	call->cell = self.cell;
	call->timing.sample = (struct pending_sample){0};
	call->ticks = 0;
	call->block.address = call->old.size = call->allocator_ticks = 0;
	call->old.site = NULL;
	call->resident = 0;
	call->owns_page = call->has_faulted = false;
	return true;
}

/* A call that interrupts wallprof may only add to sums that exist. */
static void count_interrupting_call(enum stream_index index, size_t size)
{
	if (own_cell() == &detached_cell || size >= HUGE_FROM_BYTES)
		return;
	__atomic_fetch_add(&cell_stream(self.cell, index)->issued, 1, __ATOMIC_RELAXED);
	self.cell->shared.counts.bytes_issued += size;
}

INLINE void count_call(struct call *call, enum stream_index index, bool time_for_certain)
{
	struct record_stream *const stream = cell_stream(call->cell, index);
	const enum call_class class = stream_class(index);
	if ((time_for_certain && !config.period) || self.certain_classes & 1U << class)
		call->timing.sample = sampler_take_certain(stream);
	else if (stream->left > 0)
		stream->left--;
	else
		call->timing.sample = timer_take(&call->thread->timer, stream, class);
	call->stream = index;
	self.certain_classes &= ~(1U << class);
	self.certain_classes |= call->thread->open_journals ? CLASSES_TIMED_IN_SPIKES : 0;
}

static void sum_if_slow(const struct call *call)
{
	const double ns = call->ticks * host_clock.ns_per_tick, weight = call->timing.sample.weight;
	if (ns < NOT_CHEAP_NS)
		return;
	self.shared->slow_ticks += weight * call->ticks;
	self.shared->stalled_ticks += ns >= PAUSE_NS ? weight * call->ticks : 0;
	self.shared->blocked_ticks += weight * (double)call->thread->timer.preemption.slept_ticks;
}

/* A stall pays for the many cheap calls before it. So after a run of those, the next call of each
 * rarer class is timed for certain. */
static void plan_next_samples(const struct call *call)
{
	const enum call_class class = stream_class(call->stream);
	if ((class == CLASS_SMALL || class == CLASS_INSPECTED) && call->timing.sample.weight > 1)
		self.certain_classes =
		        1 << CLASS_LARGE | 1 << CLASS_HUGE | 1 << CLASS_TOP | 1 << CLASS_MERGE;
	if (entry_ops[call->entry] == OP_FREE && real_allocator.is_glibc &&
	    config.mode == MODE_SAMPLED && !config.period)
		glibc_frees_review(call->cell);
}

/* The thread is not busy during the call, which may throw or run a new_handler. */
static word timed_call(struct call *call)
{
	struct timer *const timer = &call->thread->timer;
	word result;
	if (!timer_prepare(timer, &call->timing, call->start))
		sampler_set_apart(&call->timing.sample);
	thread_leave();
	const uint64_t ticks =
	        probe_call(real_allocator.call[call->entry], call->arguments, &result);
	thread_resume();

	call->allocator_ticks = rise_between((uint64_t)self.shared->probe_ticks, ticks);
	call->ticks = timer_record(timer, &call->timing, ticks, 0, 0);
	if (timer->preemption.waited_for_lock)
		record->contended = true;
	sum_if_slow(call);
	spike_note_sample(call->thread, call->ticks, call->timing.sample.weight);
	if (call->timing.sample.stratum)
		plan_next_samples(call);
	timer_pay(timer, &call->timing, stream_class(call->stream),
	          call->start + call->allocator_ticks);
	return result;
}

/* `is_late` says that wallprof has made a system call since the call began. */
INLINE word untimed_call(struct call *call, bool is_late)
{
	const word *const a = call->arguments;
	const uint64_t start = is_late || call->old.site ? clock_now() : call->start;
	thread_leave();
	const word result = real_allocator.call[call->entry](a[0], a[1], a[2], a[3]);
	thread_resume();
	call->allocator_ticks = clock_now() - start;
	return result;
}

static void charge_site(struct call *call)
{
	const uint32_t weight = call->timing.sample.weight;
	const double chance = call->block.address || call->owns_page
	                              ? 1
	                              : sample_time(call->thread, call->ticks * weight);
	call->block.site = chance > 0 ? sites_find(call->thread, call->cell) : NULL;
	if (!call->block.site)
		return;
	if (call->ticks != 0)
		heap_add_time(call->block.site, call->ticks, chance / weight);
	if (entry_ops[call->entry] == OP_FREE && call->block.site->depth)
		call->block.site->frees = true;
	if (call->owns_page)
		first_touch_charge_page(call->thread, call->block.site);
	if (!call->block.address)
		return;
	regions_note_block(&call->block);
	first_touch_begin(call->thread, &call->block, call->resident, call->has_faulted);
	heap_add_block(&call->block);
}

/* The stack is walked here, after the timing. */
static void end_call(struct call *call)
{
	struct timer *const timer = &call->thread->timer;
	struct budget *const stacks = &timer->budgets[BUDGET_STACKS];
	charge_site(call);
	if (call->ticks > 0)
		stalls_note(call->thread, (struct record_stall){.start = call->start,
		                                                .ticks = (uint64_t)call->ticks,
		                                                .bytes = call->block.size,
		                                                .cell = offset_of(call->cell),
		                                                .site = offset_of(call->block.site),
		                                                .op = entry_ops[call->entry]});
	if (call->old.size >= HUGE_FROM_BYTES)
		__atomic_fetch_add(&record->heap.release_ended, call->old.size, __ATOMIC_SEQ_CST);
	const uint64_t now = clock_now();
	const uint64_t cost = now - call->start - call->allocator_ticks;
	if (config.stacks == STACKS_SAMPLED && (call->block.address || call->old.site))
		budget_spend(stacks, 1U << stacks->level, cost,
		             preemption_cpu_ticks(&timer->preemption, now));
	thread_charge_probe(call->thread, cost + first_touch_sweep(call->thread, now));
	thread_leave();
}

static void stop_following(struct call *call, word block)
{
	heap_remove_block(block, call->start, &call->old);
	if (!call->old.site)
		return;
	if (call->old.size >= HUGE_FROM_BYTES)
		__atomic_fetch_add(&record->heap.release_begun, call->old.size, __ATOMIC_SEQ_CST);
	call->resident = first_touch_end(call->thread, &call->old);
}

/* Returns the block that a request has yielded, or 0. */
static word block_of(const struct call *call, word result)
{
	const enum entry entry = call->entry;
	if (entry == ENTRY_POSIX_MEMALIGN || entry == ENTRY___posix_memalign ||
	    entry == ENTRY_tc_posix_memalign || entry == ENTRY_mi_posix_memalign)
		return (int)result ? 0 : *(const word *)call->arguments[0];
	if (entry == ENTRY_xallocx)
		return result < call->block.size ? 0 : call->arguments[0];
	return result;
}

word slow_request(word a, word b, word c, word d, enum entry entry, size_t size)
{
	HOLD_FLOATS;
	const enum stream_index index = size_class_streams(size) + entry_ops[entry];
	struct call call;
	if (!begin_call(&call, a, b, c, d, entry)) {
		count_interrupting_call(index, size);
		return real_allocator.call[entry](a, b, c, d);
	}
	if (entry_ops[entry] == OP_REALLOC && a && filter_stops(a))
		stop_following(&call, a);
	call.block.size = size;
	call.block.chance = sample_bytes(call.thread, call.cell, size, call.start);
	count_call(&call, index, size >= HUGE_FROM_BYTES && call.block.chance > 0);
	const uint64_t faults =
	        call.block.chance > 0 ? first_touch_count_faults(entry_ops[entry], size) : 0;
	const word result =
	        call.timing.sample.timed ? timed_call(&call) : untimed_call(&call, faults != 0);
	call.has_faulted = faults && first_touch_count_faults(entry_ops[entry], size) > faults;

	const word block = block_of(&call, result);
	/* As on the fast path, a failed request counts, unless its size may be absurd. */
	if (block || size < HUGE_FROM_BYTES)
		call.cell->shared.counts.bytes_issued += size;
	/* A realloc that fails keeps the old block, but one for zero bytes frees it. */
	if (!block && call.old.site && (size || entry != ENTRY_REALLOC)) {
		first_touch_begin(call.thread, &call.old, call.resident, false);
		heap_restore_block(&call.old);
	}
	if (size < LARGE_FROM_BYTES)
		call.owns_page = first_touch_in_window(call.thread, call.cell, block, size,
		                                       call.block.chance > 0);
	call.block.address = call.block.chance > 0 ? block : 0;
	call.block.born = call.start + call.allocator_ticks;
	end_call(&call);
	return result;
}

word slow_free(word block, word b, word c, word d, enum entry entry)
{
	HOLD_FLOATS;
	struct call call;
	if (!begin_call(&call, block, b, c, d, entry)) {
		count_interrupting_call(STREAM_FREE, 0);
		return real_allocator.call[entry](block, b, c, d);
	}
	if (filter_stops(block))
		stop_following(&call, block);
	const bool is_huge = call.old.size >= HUGE_FROM_BYTES;
	count_call(&call, is_huge ? STREAM_FREE_HUGE : stream_of_free(call.cell, block), is_huge);
	if (!call.timing.sample.timed && !is_huge) {
		end_call(&call);
		return real_allocator.call[entry](block, b, c, d);
	}
	call.block.size = call.old.size;
	if (!call.old.site && real_allocator.is_glibc)
		call.block.size = chunk_size(block) - sizeof(word);
	const word result =
	        call.timing.sample.timed ? timed_call(&call) : untimed_call(&call, false);
	end_call(&call);
	return result;
}

word slow_trim(word a, word b, word c, word d, enum entry entry)
{
	HOLD_FLOATS;
	struct call call;
	if (!begin_call(&call, a, b, c, d, entry))
		return real_allocator.call[entry](a, b, c, d);
	call.block.size = 0;
	count_call(&call, STREAM_TRIM, true);
	const word result =
	        call.timing.sample.timed ? timed_call(&call) : untimed_call(&call, false);
	end_call(&call);
	return result;
}

word warm_up_probe(word a, word b, word c, word d, enum entry entry, struct record_stream *stream)
{
	word result;
	sampler_count_warm_up(stream);
	probe_empty();
	probe_call(real_allocator.call[entry], (const word[]){a, b, c, d}, &result);
	return result;
}
