/* Sorts the calls that the fast path declines. Many need only the countdown of another stream, and
 * are counted here without a stack frame. The rest go on to the slow path. */
#include "entry/fast_path.h"

#include "alloc/live_blocks.h"
#include "alloc/site_sampler.h"
#include "alloc/slow_path.h"
#include "base/config.h"
#include "entry/extensions.h"
#include "runtime/process.h"
#include "store/modules.h"

#include <string.h>

#define DEFINE_EXTENSION(unused, symbol, op, size)                                                 \
	static word counted_##symbol(word a, word b, word c, word d)                               \
	{                                                                                          \
		if (ENTRY_##symbol >= FIRST_TRIM)                                                  \
			return dispatch_trim(a, b, c, d, ENTRY_##symbol);                          \
		if ((op) == OP_FREE)                                                               \
			return count_free(ENTRY_##symbol, a, b, c, d);                             \
		return count_request(ENTRY_##symbol, op, size, a, b, c, d);                        \
	}
EXTENSIONS(DEFINE_EXTENSION, )

#define EXTENSION_ROW(unused, symbol, op, size) [ENTRY_##symbol] = counted_##symbol,
const entry_function counted_extensions[ENTRY_COUNT] = {EXTENSIONS(EXTENSION_ROW, )};

static void interpose_extensions(void)
{
	extensions_interpose(counted_extensions);
}

void dispatch_attach(void)
{
	static bool has_interposed;
	process_attach_thread();
	if (!has_interposed && self.thread && !self.busy && !config.is_injected) {
		has_interposed = true;
		thread_run_aside(interpose_extensions);
	}
}

NOINLINE static word first_request(word a, word b, word c, word d, enum entry entry, size_t size)
{
	if (process_is_off())
		return real_allocator.call[entry](a, b, c, d);
	dispatch_attach();
	return slow_request(a, b, c, d, entry, size);
}

NOINLINE static word first_free(word block, word b, word c, word d, enum entry entry)
{
	dispatch_attach();
	return slow_free(block, b, c, d, entry);
}

INLINE word request_slowly(word a, word b, word c, word d, enum entry entry, size_t size)
{
	return (thread_needs_attaching() ? first_request : slow_request)(a, b, c, d, entry, size);
}

INLINE word free_slowly(word block, word b, word c, word d, enum entry entry)
{
	return (thread_needs_attaching() ? first_free : slow_free)(block, b, c, d, entry);
}

INLINE bool is_sample(const struct record_stream *stream, enum call_class class)
{
	return (unlikely(stream->left <= 0) && !stream->warm_up) ||
	       unlikely(self.certain_classes >> class & 1);
}

INLINE word count_and_call(word a, word b, word c, word d, enum entry entry,
                           struct record_stream *stream)
{
	if (unlikely(stream->left <= 0))
		return warm_up_probe(a, b, c, d, entry, stream);
	stream->left--;
	return real_allocator.call[entry](a, b, c, d);
}

INLINE word request_in_class(word a, word b, word c, word d, enum entry entry, size_t size,
                             enum stream_index first)
{
	struct cell *const cell = own_cell();
	struct record_counts *const counts = &cell->shared.counts;
	struct record_stream *const stream = cell_stream(cell, first + entry_ops[entry]);
	const bool is_small = first == STREAM_SMALL;
	int64_t *const bytes_left = is_small ? &counts->bytes_left : &cell->large_bytes_left;
	if (unlikely(!counts->fast_limit) || is_sample(stream, stream_class(first)) ||
	    (!is_small && unlikely(size >= cell->large_period / CERTAIN_FRACTION)) ||
	    unlikely((int64_t)size > *bytes_left))
		return request_slowly(a, b, c, d, entry, size);
	*bytes_left -= (int64_t)size;
	if (!is_small)
		counts->bytes_issued += size;
	return count_and_call(a, b, c, d, entry, stream);
}

/* Each class gets its own copy of the code, in which the class is a constant. */
word dispatch_request(word a, word b, word c, word d, enum entry entry, size_t size)
{
	if (unlikely(size < LARGE_FROM_BYTES))
		return request_in_class(a, b, c, d, entry, size, STREAM_SMALL);
	if (unlikely(size >= HUGE_FROM_BYTES))
		return request_in_class(a, b, c, d, entry, size, STREAM_HUGE);
	return request_in_class(a, b, c, d, entry, size, STREAM_LARGE);
}

word dispatch_free(word block, word b, word c, word d, enum entry entry)
{
	const enum stream_index index = stream_of_free(self.cell, block);
	struct record_stream *const stream = cell_stream(self.cell, index);
	if (is_sample(stream, stream_class(index)))
		return free_slowly(block, b, c, d, entry);
	return count_and_call(block, b, c, d, entry, stream);
}

word dispatch_filtered_request(word block, word b, word c, word d, enum entry entry, size_t size)
{
	if (live_blocks_may_hold(block))
		return request_slowly(block, b, c, d, entry, size);
	return dispatch_request(block, b, c, d, entry, size);
}

word dispatch_filtered_free(word block, word b, word c, word d, enum entry entry)
{
	if (process_is_off())
		return real_allocator.call[entry](block, b, c, d);
	if (filter_is_marked(block))
		modules_note_free((const void *)block);
	if (!fork_page.owns_state || live_blocks_may_hold(block))
		return free_slowly(block, b, c, d, entry);
	return dispatch_free(block, b, c, d, entry);
}

word dispatch_trim(word a, word b, word c, word d, enum entry entry)
{
	dispatch_attach();
	return slow_trim(a, b, c, d, entry);
}
