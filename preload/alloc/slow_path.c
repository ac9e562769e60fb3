/* The allocator's slow path: sorts a call into its stream, and times or follows it when that is
 * due. */
#include "alloc/glibc_frees.h"
#include "alloc/heap.h"
#include "base/config.h"
#include "entry/fast_path.h"
#include "runtime/process.h"
#include "scopes/context.h"
#include "stacks/sites.h"
#include "store/store.h"

#include <string.h>

enum { STALL_NS = 10000 };

struct call {
	word arguments[4];
	enum entry entry;
	enum stream_index stream;
	struct thread *thread;
	struct ticket ticket;
	struct site_sample sample;
	struct block old; /* the followed block that it frees or moves, if its site is set */
	uint64_t start;
	uint64_t inside; /* the ticks since `start` that were not wallprof's */
};

/* The members are set one by one, since clearing them all would take as long as the rest. */
INLINE bool begin_call(struct call *call, word a, word b, word c, word d, enum entry entry)
{
	call->thread = thread_enter();
	if (unlikely(!call->thread)) {
		/* A signal handler has interrupted a hook, or wallprof itself is calling. */
		detached_cell.meter.streams[STREAM_FREE].left = INT32_MIN / 2;
		return false;
	}
	call->start = clock_now();
	context_follow(call->thread, call->start);
	memcpy(call->arguments, (const word[]){a, b, c, d}, sizeof call->arguments);
	call->entry = entry;
	call->ticket = (struct ticket){0};
	call->sample = (struct site_sample){.cell = self.cell, .stack = arch_caller_stack()};
	call->old.site = NULL;
	call->old.size = call->inside = 0;
	return true;
}

INLINE void count_call(struct call *call, enum stream_index index, bool certain)
{
	struct record_stream *const stream = &call->sample.cell->meter.streams[index];
	const enum stratum_class class = stream_class(index);
	if (certain || self.primed >> class & 1)
		call->ticket = sampler_take_certain(stream);
	else if (stream->left > 0)
		stream->left--;
	else
		call->ticket = sampler_take(&call->thread->sampler, stream, class);
	call->stream = index;
	self.primed &= ~(1U << class);
}

static void note_stall(const struct call *call)
{
	const struct site_sample *const sample = &call->sample;
	struct record_stall *const stalls = self.shared->stalls, *shortest = stalls;
	const double ns = sample->ticks * host_clock.ns_per_tick;
	if (ns < STALL_NS / 10.)
		return;
	const uint64_t ticks = (uint64_t)sample->ticks;
	if (ns >= STALL_NS) {
		call->thread->stalls++;
		call->thread->stall_ticks += ticks;
	}
	for (size_t i = 1; i < RECORD_STALLS; i++)
		shortest = stalls[i].ticks < shortest->ticks ? &stalls[i] : shortest;
	if (ticks > shortest->ticks)
		*shortest = (struct record_stall){ticks, sample->size, offset_of(sample->cell),
		                                  entry_ops[call->entry]};
}

/* What one sample says about the calls to come. */
static void plan_ahead(const struct call *call)
{
	const enum stratum_class class = stream_class(call->stream);
	if ((class == CLASS_SMALL || class == CLASS_DRAIN) && call->ticket.weight > 1)
		self.primed =
		        1 << CLASS_LARGE | 1 << CLASS_HUGE | 1 << CLASS_TOP | 1 << CLASS_MERGE;
	if (entry_ops[call->entry] == OP_FREE && next.is_glibc && config.mode == MODE_SAMPLED &&
	    !config.period)
		drain_update(call->sample.cell);
}

/* The thread is not busy during the call, which may throw or run a new_handler. */
static word timed_call(struct call *call)
{
	struct thread *const thread = call->thread;
	struct lap lap;
	word result;
	if (!stopwatch_prepare(&thread->stopwatch, &lap, call->ticket.weight, call->start))
		sampler_set_apart(&call->sample.cell->meter.streams[call->stream], &call->ticket);
	thread_leave();
	uint64_t ticks = sampler_time(next.call[call->entry], call->arguments, &result);
	thread_resume();

	const uint64_t probe = (uint64_t)thread->shared->probe_ticks;
	call->inside = ticks > probe ? ticks - probe : 0;
	const bool sound = stopwatch_check(&thread->stopwatch, &lap, &ticks);
	sampler_refresh_probe(thread->shared, &call->ticket);
	call->sample.ticks =
	        sampler_record(&call->ticket, sound, ticks, thread->shared->probe_ticks);
	call->sample.weight = call->ticket.weight;
	if (lap.waited)
		record->contended = true;
	note_stall(call);
	if (call->ticket.stratum)
		plan_ahead(call);
	call->sample.now = call->start + call->inside;
	thread_pay_sample(thread, stream_class(call->stream), &call->ticket, call->sample.now);
	return result;
}

INLINE word untimed_call(struct call *call)
{
	const word *const arguments = call->arguments;
	thread_leave();
	const word result =
	        next.call[call->entry](arguments[0], arguments[1], arguments[2], arguments[3]);
	thread_resume();
	call->sample.now = clock_now();
	call->inside = call->sample.now - call->start;
	return result;
}

/* Stacks are walked here, after the timing. */
static void end_call(const struct call *call)
{
	struct thread *const thread = call->thread;
	sites_sample(thread, &call->sample);
	const uint64_t now = clock_now(), cost = now - call->start - call->inside;
	if (config.stacks == STACKS_SAMPLED && (call->sample.block || call->old.site))
		sampler_spend(&thread->sampler, BUDGET_STACKS, UINT32_MAX, cost,
		              stopwatch_cpu_ticks(&thread->stopwatch, now));
	thread_charge_probe(thread, cost);
	thread_leave();
}

/* Whether a call needs no more than its countdown, or a rehearsal. */
INLINE bool is_routine(const struct record_stream *stream, enum stratum_class class)
{
	return (likely(stream->left > 0) || stream->rehearsal) &&
	       likely(!(self.primed >> class & 1));
}

NOINLINE static word rehearse(word a, word b, word c, word d, enum entry entry,
                              struct record_stream *stream)
{
	word result;
	sampler_count_rehearsal(stream);
	sampler_empty_probe();
	sampler_time(next.call[entry], (const word[]){a, b, c, d}, &result);
	return result;
}

INLINE word routine_call(word a, word b, word c, word d, enum entry entry,
                         struct record_stream *stream)
{
	if (unlikely(stream->left <= 0))
		return rehearse(a, b, c, d, entry, stream);
	stream->left--;
	return next.call[entry](a, b, c, d);
}

INLINE enum stream_index request_stream(enum op op, size_t size)
{
	return (size < SMALL_LIMIT ? STREAM_SMALL
	        : size < HUGE_FROM ? STREAM_LARGE
	                           : STREAM_HUGE) +
	       op;
}

/* The block that a request has yielded, or 0. */
static word block_of(const struct call *call, word result)
{
	if (call->entry == ENTRY_POSIX_MEMALIGN)
		return (int)result ? 0 : *(const word *)call->arguments[0];
	if (call->entry == ENTRY_XALLOCX)
		return result < call->sample.size ? 0 : call->arguments[0];
	return result;
}

/* For a call that interrupts wallprof, and so may only add to what is there. */
static void count_aside(enum stream_index index, size_t size)
{
	if (!self.thread || self.cell == &detached_cell || size >= HUGE_FROM)
		return;
	__atomic_fetch_add(&self.cell->meter.streams[index].issued, 1, __ATOMIC_RELAXED);
	self.cell->bytes_issued += size;
}

NOINLINE static word request_with_care(word a, word b, word c, word d, enum entry entry,
                                       size_t size)
{
	HOLD_FLOATS;
	const enum stream_index index = request_stream(entry_ops[entry], size);
	struct call call;
	if (!begin_call(&call, a, b, c, d, entry)) {
		count_aside(index, size);
		return next.call[entry](a, b, c, d);
	}
	struct site_sample *const sample = &call.sample;
	if (entry_ops[entry] == OP_REALLOC && a && *filter_byte(a))
		heap_remove(a, call.start, &call.old);
	sample->size = size;
	sample->chance = sites_draw(call.thread, sample->cell, size);
	count_call(&call, index, size >= HUGE_FROM && sample->chance > 0 && !config.period);
	const word result = call.ticket.timed ? timed_call(&call) : untimed_call(&call);

	const word block = block_of(&call, result);
	/* As on the fast path, a failed request counts, unless its size may be absurd. */
	if (block || size < HUGE_FROM)
		sample->cell->bytes_issued += size;
	if (!block && call.old.site && (size || entry != ENTRY_REALLOC))
		heap_restore(&call.old);
	sample->block = sample->chance > 0 ? block : 0;
	end_call(&call);
	return result;
}

INLINE word request_of_class(word a, word b, word c, word d, enum entry entry, size_t size,
                             enum stream_index first)
{
	struct record_cell *const cell = self.cell;
	struct record_stream *const stream = &cell->meter.streams[first + entry_ops[entry]];
	if (unlikely(!cell->meter.small_limit) || !is_routine(stream, stream_class(first)) ||
	    unlikely(size >= cell->byte_period / CERTAIN_FRACTION) ||
	    unlikely((int64_t)size > cell->meter.bytes_left))
		return request_with_care(a, b, c, d, entry, size);
	cell->meter.bytes_left -= (int64_t)size;
	return routine_call(a, b, c, d, entry, stream);
}

word request_slowly(word a, word b, word c, word d, enum entry entry, size_t size)
{
	if (unlikely(size < SMALL_LIMIT))
		return request_of_class(a, b, c, d, entry, size, STREAM_SMALL);
	if (unlikely(size >= HUGE_FROM))
		return request_of_class(a, b, c, d, entry, size, STREAM_HUGE);
	return request_of_class(a, b, c, d, entry, size, STREAM_LARGE);
}

word request_followed(word block, word b, word c, word d, enum entry entry, size_t size)
{
	return self.thread && !heap_may_hold(block)
	               ? request_slowly(block, b, c, d, entry, size)
	               : request_with_care(block, b, c, d, entry, size);
}

NOINLINE static word free_with_care(word block, word b, word c, word d, enum entry entry)
{
	HOLD_FLOATS;
	struct call call;
	if (!begin_call(&call, block, b, c, d, entry)) {
		count_aside(STREAM_FREE, 0);
		return next.call[entry](block, b, c, d);
	}
	if (!block) { /* it came before the start, so the filter let it through */
		thread_leave();
		return 0;
	}
	if (*filter_byte(block))
		heap_remove(block, call.start, &call.old);
	const bool is_huge = call.old.size >= HUGE_FROM;
	count_call(&call, is_huge ? STREAM_FREE_HUGE : free_stream(call.sample.cell, block),
	           is_huge && !config.period);
	if (!call.ticket.timed) {
		end_call(&call);
		return next.call[entry](block, b, c, d);
	}
	call.sample.size = call.old.site   ? call.old.size
	                   : next.is_glibc ? chunk_size(block) - sizeof(word)
	                                   : 0;
	const word result = timed_call(&call);
	end_call(&call);
	return result;
}

word free_when_due(word block, word b, word c, word d, enum entry entry)
{
	const enum stream_index index = free_stream(self.cell, block);
	struct record_stream *const stream = &self.cell->meter.streams[index];
	return is_routine(stream, stream_class(index)) ? routine_call(block, b, c, d, entry, stream)
	                                               : free_with_care(block, b, c, d, entry);
}

word free_followed(word block, word b, word c, word d, enum entry entry)
{
	if (process_is_off())
		return next.call[entry](block, b, c, d);
	return heap_may_hold(block) ? free_with_care(block, b, c, d, entry)
	                            : free_when_due(block, b, c, d, entry);
}
