/* The allocator's slow path: sorts a call into its stream, and times or follows it when that is
 * due. */
#include "allocator.h"
#include "config.h"
#include "context.h"
#include "heap.h"
#include "process.h"
#include "sites.h"
#include "store.h"

#include <errno.h>

enum { STALL_NS = 10000, DRAIN_SURPLUS = 4096 };

struct call {
	word arguments[4];
	enum entry entry;
	size_t size;
	struct thread *thread;
	struct record_cell *cell;
	enum stream_index stream;
	struct ticket ticket;
	struct lap lap;
	double chance;    /* with which its bytes were sampled, or 0 */
	struct block old; /* the followed block that it frees or moves, if any */
	uint64_t start, ticks;
	word result;
};

INLINE uint32_t class_bit(enum stream_index stream)
{
	return 1U << stream_class(stream);
}

/* Whether a free is likely to stall, from the chunk headers that glibc is about to read anyway. */
INLINE enum stream_index inspect_chunk(word block)
{
	enum { PREVIOUS_IN_USE = 1, MAPPED = 2, FLAGS = 7, PAGE = 4096 };
	const word *const chunk = (const word *)block - 2;
	const word size = chunk[1] & ~(word)FLAGS;
	if (is_fast_chunk(block))
		return STREAM_FREE_DRAIN;
	if (size >= HUGE_FROM || chunk[1] & MAPPED)
		return STREAM_FREE_HUGE;
	const word *const following = (const word *)((word)chunk + size);
	const word following_size = following[1] & ~(word)FLAGS;
	if (((word)following + following_size) % PAGE == 0)
		return STREAM_FREE_TOP;
	const word merged = size + following_size + (chunk[1] & PREVIOUS_IN_USE ? 0 : chunk[0]);
	return merged >= HUGE_FROM ? STREAM_FREE_MERGE : STREAM_FREE_DRAIN;
}

/* Frees stall only once many blocks have piled up, so they are inspected only while a cell is
 * young, frees more than it allocates, or deals in large blocks. */
static bool should_drain(struct record_cell *cell)
{
	const uint64_t frees = cell_frees(cell), allocations = cell_allocations(cell);
	const int64_t balance = (int64_t)(frees - allocations),
	              surplus = cell->surplus + balance - cell->balance;
	const struct record_stream *const streams = cell->meter.streams;
	cell->balance = balance;
	cell->surplus = surplus < 0                            ? 0
	                : surplus < 2 * (int64_t)DRAIN_SURPLUS ? surplus
	                                                       : 2 * (int64_t)DRAIN_SURPLUS;
	const uint64_t small =
	        stream_count(&streams[OP_MALLOC]) + stream_count(&streams[OP_CALLOC]) +
	        stream_count(&streams[OP_REALLOC]) + stream_count(&streams[OP_ALIGNED]);
	return (frees < DRAIN_SURPLUS || cell->surplus > DRAIN_SURPLUS ||
	        small < allocations - allocations / 4);
}

static void update_draining(struct record_cell *cell)
{
	struct record_stream *const plain = &cell->meter.streams[STREAM_FREE];
	cell->draining = should_drain(cell);
	/* A countdown at zero sends every free to free_when_due(). Gaps have no memory, so one that
	 * has not begun can be dropped, and the next free is a fair first of a new one. */
	if (cell->draining && plain->left > 0 &&
	    plain->gap == (uint32_t)plain->left + plain->rehearsals + 1) {
		__atomic_fetch_sub(&plain->issued, (uint64_t)plain->left, __ATOMIC_RELAXED);
		*plain = (struct record_stream){
		        .gap = 1, .weight = 1, .strata = plain->strata, .issued = plain->issued};
	}
}

static void count_call(struct call *call, bool certain)
{
	struct record_stream *const stream = &call->cell->meter.streams[call->stream];
	const enum stratum_class class = stream_class(call->stream);
	if (certain || self.primed & class_bit(call->stream))
		call->ticket = sampler_take_certain(stream);
	else if (stream->left > 0)
		stream->left--;
	else
		call->ticket = sampler_take(&call->thread->sampler, stream, class);
	self.primed &= ~class_bit(call->stream);
}

static bool begin_call(struct call *call)
{
	call->thread = thread_enter();
	if (unlikely(!call->thread)) {
		/* A signal handler has interrupted a hook, or wallprof itself is calling. */
		detached_cell.meter.streams[STREAM_FREE].left = INT32_MIN / 2;
		return false;
	}
	call->start = clock_now();
	context_follow(call->thread, call->start);
	call->cell = self.cell;
	return true;
}

/* The thread is not busy during the call, which may throw or run a new_handler. */
static void make_call(struct call *call)
{
	const entry_function function = next.call[call->entry];
	const word *const arguments = call->arguments;
	if (call->ticket.timed)
		stopwatch_prepare(&call->thread->stopwatch, &call->lap, call->start);
	thread_leave();
	if (call->ticket.timed) {
		call->ticks = sampler_time(function, arguments, &call->result);
	} else {
		const uint64_t before = clock_now();
		call->result = function(arguments[0], arguments[1], arguments[2], arguments[3]);
		call->ticks = clock_now() - before;
	}
	self.busy = arch_stack_pointer();
	compiler_barrier();
}

static void note_stall(const struct call *call, double ticks)
{
	struct record_stall *const stalls = self.shared->stalls, *shortest = stalls;
	if (ticks * host_clock.ns_per_tick >= STALL_NS) {
		call->thread->stalls++;
		call->thread->stall_ticks += (uint64_t)ticks;
	}
	if (ticks * host_clock.ns_per_tick < STALL_NS / 10.)
		return;
	for (size_t i = 1; i < RECORD_STALLS; i++)
		shortest = stalls[i].ticks < shortest->ticks ? &stalls[i] : shortest;
	if ((uint64_t)ticks > shortest->ticks)
		*shortest = (struct record_stall){(uint64_t)ticks, call->size,
		                                  offset_of(call->cell), entry_ops[call->entry]};
}

/* Returns the call's corrected time, or 0 if it was not timed. */
static double record_time(struct call *call)
{
	struct thread *const thread = call->thread;
	if (!call->ticket.timed)
		return 0;
	uint64_t ticks = call->ticks;
	const bool sound = stopwatch_check(&thread->stopwatch, &call->lap, &ticks);
	sampler_refresh_probe(thread->shared, &call->ticket);
	const double corrected =
	        sampler_record(&call->ticket, sound, ticks, thread->shared->probe_ticks);
	note_stall(call, corrected);

	const enum stratum_class class = stream_class(call->stream);
	const bool sampled = call->ticket.stratum;
	if (sampled && (class == CLASS_SMALL || class == CLASS_DRAIN) && call->ticket.weight > 1)
		self.primed =
		        1 << CLASS_LARGE | 1 << CLASS_HUGE | 1 << CLASS_TOP | 1 << CLASS_MERGE;
	if (sampled && entry_ops[call->entry] == OP_FREE && next.is_glibc &&
	    config.mode == MODE_SAMPLED && !config.period)
		update_draining(call->cell);
	/* What the clock readings took lies inside call->ticks. */
	call->ticks -= (double)call->ticks > thread->shared->probe_ticks
	                       ? (uint64_t)thread->shared->probe_ticks
	                       : call->ticks;
	const uint64_t now = clock_now();
	sampler_spend(&thread->sampler, class, call->ticket.weight, now - call->start - call->ticks,
	              stopwatch_cpu_ticks(&thread->stopwatch, now));
	return corrected;
}

/* Stacks are walked here, after the timing. */
static word end_call(struct call *call, word block)
{
	struct thread *const thread = call->thread;
	const int error = errno;
	const double ticks = record_time(call);
	const struct site_sample sample = {call->cell,          ticks,
	                                   call->ticket.weight, call->chance > 0 ? block : 0,
	                                   call->size,          call->chance};
	sites_sample(thread, &sample);

	const uint64_t now = clock_now(), cost = now - call->start - call->ticks;
	if (sample.block || call->old.site)
		sampler_spend(&thread->sampler, BUDGET_STACKS, UINT32_MAX, cost,
		              stopwatch_cpu_ticks(&thread->stopwatch, now));
	thread_charge_probe(thread, cost);
	errno = error;
	thread_leave();
	return call->result;
}

static enum stream_index request_stream(enum op op, size_t size)
{
	return (size < SMALL_LIMIT ? STREAM_SMALL
	        : size < HUGE_FROM ? STREAM_LARGE
	                           : STREAM_HUGE) +
	       op;
}

/* The block that a request has yielded, or 0. */
static word block_of(const struct call *call)
{
	if (call->entry == ENTRY_POSIX_MEMALIGN)
		return (int)call->result ? 0 : *(const word *)call->arguments[0];
	if (call->entry == ENTRY_XALLOCX)
		return call->result < call->size ? 0 : call->arguments[0];
	return call->result;
}

NOINLINE static word request_with_care(word a, word b, word c, word d, enum entry entry,
                                       size_t size)
{
	HOLD_FLOATS;
	struct call call = {
	        {a, b, c, d}, entry, size, .stream = request_stream(entry_ops[entry], size)};
	if (!begin_call(&call)) {
		if (self.thread && self.cell != &detached_cell && size < HUGE_FROM) {
			__atomic_fetch_add(&self.cell->meter.streams[call.stream].issued, 1,
			                   __ATOMIC_RELAXED);
			__atomic_fetch_add(&self.cell->bytes_issued, size, __ATOMIC_RELAXED);
		}
		return next.call[entry](a, b, c, d);
	}
	if (entry_ops[entry] == OP_REALLOC && a && *filter_byte(a))
		heap_remove(a, &call.old);
	call.chance = sites_draw(call.thread, call.cell, size);
	count_call(&call, size >= HUGE_FROM && call.chance > 0 && !config.period);
	make_call(&call);

	const word block = block_of(&call);
	if (block)
		__atomic_fetch_add(&call.cell->bytes_issued, size, __ATOMIC_RELAXED);
	else if (call.old.site && (size || entry != ENTRY_REALLOC))
		heap_restore(&call.old);
	return end_call(&call, block);
}

word request_slowly(word a, word b, word c, word d, enum entry entry, size_t size)
{
	/* Most large requests need no more than their own countdown. */
	struct record_cell *const cell = self.cell;
	const enum op op = entry_ops[entry];
	const uint32_t class = size < HUGE_FROM ? CLASS_LARGE : CLASS_HUGE;
	struct record_stream *const stream =
	        &cell->meter.streams[(size < HUGE_FROM ? STREAM_LARGE : STREAM_HUGE) + op];
	if (size < SMALL_LIMIT || !cell->meter.small_limit || stream->left <= 0 ||
	    self.primed >> class & 1 || size >= cell->byte_period / CERTAIN_FRACTION ||
	    (int64_t)size > cell->meter.bytes_left || (op == OP_REALLOC && a && *filter_byte(a)))
		return request_with_care(a, b, c, d, entry, size);
	stream->left--;
	cell->meter.bytes_left -= (int64_t)size;
	return next.call[entry](a, b, c, d);
}

NOINLINE static word free_with_care(word block, word b, word c, word d, enum entry entry)
{
	HOLD_FLOATS;
	struct call call = {{block, b, c, d}, entry, .stream = STREAM_FREE};
	if (!begin_call(&call)) {
		if (self.thread && self.cell != &detached_cell)
			__atomic_fetch_add(&self.cell->meter.streams[STREAM_FREE].issued, 1,
			                   __ATOMIC_RELAXED);
		return next.call[entry](block, b, c, d);
	}
	if (!block) { /* it came before the start, so the filter let it through */
		thread_leave();
		return 0;
	}
	if (*filter_byte(block))
		heap_remove(block, &call.old);
	if (call.cell->draining && call.cell->meter.streams[STREAM_FREE].left <= 0)
		call.stream = inspect_chunk(block);
	call.size = call.old.site   ? call.old.size
	            : next.is_glibc ? (((const word *)block)[-1] & ~(word)7) - sizeof(word)
	                            : 0;
	if (call.old.size >= HUGE_FROM)
		call.stream = STREAM_FREE_HUGE;
	count_call(&call, call.old.size >= HUGE_FROM && !config.period);
	make_call(&call);
	return end_call(&call, 0);
}

word free_when_due(word block, word b, word c, word d, enum entry entry)
{
	struct record_cell *const cell = self.cell;
	if (likely(cell->draining)) {
		const enum stream_index index = inspect_chunk(block);
		struct record_stream *const stream = &cell->meter.streams[index];
		if (likely(stream->left > 0) &&
		    (index == STREAM_FREE_DRAIN || likely(!self.primed) ||
		     !(self.primed & class_bit(index)))) {
			stream->left--;
			return next.call[entry](block, b, c, d);
		}
	}
	return free_with_care(block, b, c, d, entry);
}

word free_followed(word block, word b, word c, word d, enum entry entry)
{
	if (process_is_off())
		return next.call[entry](block, b, c, d);
	if (heap_may_hold(block))
		return free_with_care(block, b, c, d, entry);
	struct record_stream *const stream = &self.cell->meter.streams[STREAM_FREE];
	if (stream->left <= 0)
		return free_when_due(block, b, c, d, entry);
	stream->left--;
	return next.call[entry](block, b, c, d);
}
