/* Sorts the calls that the fast path declines. Large requests, slight resizes and frees that the
 * block filter stopped in vain need only a count. The rest go on to the slow path. */
#include "entry/fast_path.h"

#include "alloc/heap_top.h"
#include "alloc/resize.h"
#include "alloc/site_sampler.h"
#include "alloc/slow_path.h"
#include "base/config.h"
#include "entry/extensions.h"
#include "memory/live_blocks.h"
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
		return real_allocator.functions[entry](a, b, c, d);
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

word dispatch_free(word block, word b, word c, word d, enum entry entry)
{
	return (thread_needs_attaching() ? first_free : slow_free)(block, b, c, d, entry);
}

INLINE bool is_sample(const struct record_stream *stream)
{
	return unlikely(stream->left <= 0);
}

INLINE word count_and_call(word a, word b, word c, word d, enum entry entry,
                           struct record_stream *stream)
{
	stream->left--;
	return call_watched(a, b, c, d, entry);
}

word dispatch_request(word a, word b, word c, word d, enum entry entry, size_t size)
{
	struct cell *const cell = own_cell();
	struct record_counts *const counts = &cell->shared->counts;
	struct record_stream *const stream = cell_stream(cell, entry_ops[entry]);
	const bool is_small = unlikely(size < LARGE_FROM_BYTES);
	int64_t *const bytes_left = is_small ? &counts->bytes_left : &cell->large_bytes_left;
	if (unlikely(!counts->fast_limit) || is_sample(stream) ||
	    (!is_small && unlikely(size >= cell->large_period / CERTAIN_FRACTION)) ||
	    unlikely((int64_t)size > *bytes_left))
		return request_slowly(a, b, c, d, entry, size);
	*bytes_left -= (int64_t)size;
	if (!is_small)
		counts->bytes_issued += size;
	return count_and_call(a, b, c, d, entry, stream);
}

/* Once the block has moved, another thread may reuse its address and its place in the table. */
static word resize_slightly(struct block *block, size_t size)
{
	struct cell *const cell = self.cell;
	const word address = block->address;
	const uint64_t born = block->born;
	cell->shared->counts.bytes_issued += size;
	struct record_stream *const stream = cell_stream(cell, OP_REALLOC);
	const word result = is_sample(stream)
	                            ? slow_resize(block, size)
	                            : count_and_call(address, size, 0, 0, ENTRY_REALLOC, stream);
	if (likely(result == address))
		count_slight_resize(block, size);
	else if (result)
		slow_follow_move(&(struct block){.address = address, .born = born}, result, size);
	return result;
}

word dispatch_filtered_request(word block, word b, word c, word d, enum entry entry, size_t size)
{
	struct block *const followed = live_blocks_find(block);
	if (!followed)
		return dispatch_request(block, b, c, d, entry, size);
	if (entry == ENTRY_REALLOC && is_slight_resize(followed, size) && own_counts()->fast_limit)
		return resize_slightly(followed, size);
	return request_slowly(block, b, c, d, entry, size);
}

word dispatch_filtered_free(word block, word b, word c, word d, enum entry entry)
{
	if (process_is_off())
		return real_allocator.functions[entry](block, b, c, d);
	if (filter_is_marked(block))
		modules_note_free((const void *)block);
	struct record_stream *const stream = cell_stream(self.cell, OP_FREE);
	if (!fork_page.owns_state || is_sample(stream) || block == heap_top_block ||
	    live_blocks_find(block))
		return dispatch_free(block, b, c, d, entry);
	return count_and_call(block, b, c, d, entry, stream);
}

word dispatch_trim(word a, word b, word c, word d, enum entry entry)
{
	dispatch_attach();
	return slow_trim(a, b, c, d, entry);
}
