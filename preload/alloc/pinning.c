#include "alloc/pinning.h"

#include "alloc/glibc_chunks.h"
#include "alloc/real_allocator.h"
#include "base/elf_module.h"
#include "base/pages.h"
#include "base/random.h"
#include "base/side_stack.h"
#include "base/system.h"
#include "memory/live_blocks.h"
#include "sample/budget.h"
#include "store/store.h"

#include <fcntl.h>
#include <sys/single_threaded.h>

enum { BATCH = 128, MOST_BLOCKS = 32768, SMALL_HEAP_BYTES = 4 << 20 };
enum { WATCH_EVERY_NS = 100000000, LEAST_WATCHED_BYTES = 16 << 20 };
enum { CHUNK_ALIGNMENT = 2 * sizeof(word) };

static struct {
	int (*control)(const size_t *name, size_t length, void *answer, size_t *answer_size,
	               void *question, size_t question_size);
	size_t name[4], length;
	uint8_t owner;
} jemalloc;

/* This is what pinning_watch() last saw, and what was held when it last measured. */
static struct {
	uint64_t since, due;
	double live_bytes, held_bytes;
} watch;

struct reader {
	const struct residency *residency;
	long fd;
};

struct chunk_header {
	word previous_size, size; /* The size has the flags in it. */
};

void pinning_prepare(void)
{
	int (*look_up)(const char *, size_t *, size_t *) =
	        elf_find(real_allocator.map, "mallctlnametomib");
	void *control = elf_find(real_allocator.map, "mallctlbymib");
	for (uint8_t owner = 1; owner <= real_allocator.last_owner; owner++) {
		if (real_allocator.linked[owner].mallctlbymib) {
			look_up = real_allocator.linked[owner].mallctlnametomib;
			control = real_allocator.linked[owner].mallctlbymib;
			jemalloc.owner = owner;
		}
	}
	jemalloc.length = COUNT_OF(jemalloc.name);
	if (look_up && record->memory.is_measured &&
	    look_up("experimental.utilization.batch_query", jemalloc.name, &jemalloc.length) == 0)
		jemalloc.control = control;
}

/* The free places in a slab are shared out among the blocks that are left in it. */
static double pinned_in_jemalloc(word block)
{
	struct {
		size_t free_places, places, bytes;
	} slab = {0};
	size_t size = sizeof slab;
	if (jemalloc.control(jemalloc.name, jemalloc.length, &slab, &size, &block, sizeof block) !=
	            0 ||
	    slab.free_places >= slab.places)
		return 0;
	return (double)slab.bytes / (double)slab.places * (double)slab.free_places /
	       (double)(slab.places - slab.free_places);
}

/* A header that cannot be read has the size 0. */
static struct chunk_header read_header(const struct reader *reader, word chunk)
{
	struct chunk_header header;
	if (sys(pread64, reader->fd, &header, sizeof header, chunk) != sizeof header)
		return (struct chunk_header){0};
	return header;
}

static word size_of(struct chunk_header header)
{
	return header.size & ~(word)CHUNK_FLAGS;
}

/* malloc_trim() gives back the whole pages within a free chunk. */
static word resident_part(const struct reader *reader, word chunk, word size)
{
	const uint64_t page = reader->residency->page_bytes;
	const uint64_t from = (chunk + page - 1) & -page, to = (chunk + size) & -page;
	return from < to ? size - (to - from) + resident_bytes(reader->residency, from, to) : size;
}

/* A free chunk has its size at both ends, which a read that raced the allocator is unlikely to
 * find. */
static word bytes_if_free(const struct reader *reader, word chunk)
{
	const word size = size_of(read_header(reader, chunk));
	const struct chunk_header after = read_header(reader, chunk + size);
	const bool is_free =
	        size && after.previous_size == size && !(after.size & CHUNK_PREVIOUS_IN_USE);
	return is_free ? resident_part(reader, chunk, size) : 0;
}

/* A free chunk lies between two blocks, and each is charged half of it. */
static double pinned_in_glibc(const struct reader *reader, word block)
{
	const word chunk = block - sizeof(struct chunk_header);
	const struct chunk_header header = read_header(reader, chunk);
	if (!header.size || header.size & CHUNK_MAPPED)
		return 0;
	word bytes = bytes_if_free(reader, chunk + size_of(header));
	if (!(header.size & CHUNK_PREVIOUS_IN_USE))
		bytes += bytes_if_free(reader, chunk - header.previous_size);
	return (double)bytes / 2;
}

static size_t copy_batch(size_t *cursor, struct block *blocks)
{
	if (!live_blocks_lock())
		return 0;
	const size_t count = live_blocks_copy(cursor, blocks, BATCH);
	live_blocks_unlock();
	return count;
}

static void charge_sites(const struct reader *reader)
{
	const double chance = LESSER(MOST_BLOCKS / ((double)live_blocks_count() + 1), 1);
	uint64_t random = identity.start_ns;
	struct block blocks[BATCH];
	STORE_EACH (struct record_site, site, record->heap.sites, next)
		site->measures[SITE_PINNED] = (struct weighted){0};
	for (size_t cursor = 0, count; (count = copy_batch(&cursor, blocks));) {
		for (const struct block *block = blocks; block < blocks + count; block++) {
			if (block->site->kind != SITE_HEAP || block->site->inherited ||
			    random_uniform(&random) > chance)
				continue;
			double bytes = 0;
			if (entry_is_glibcs(block->entry))
				bytes = pinned_in_glibc(reader, block->address);
			else if (jemalloc.control &&
			         real_allocator.owners[block->entry] == jemalloc.owner)
				bytes = pinned_in_jemalloc(block->address);
			weigh(&block->site->measures[SITE_PINNED], bytes, block->chance * chance,
			      1);
		}
	}
	record->heap.has_pinned = true;
}

/* glibc does not export where a top chunk is. Its arena has the one pointer to a chunk that ends
 * where the heap does. Returns the resident bytes of that chunk. */
static word top_chunk_in(const struct reader *reader, const word *data, size_t count, word lowest,
                         word end)
{
	for (size_t i = 0; i < count; i++) {
		const word chunk = data[i];
		if (chunk % CHUNK_ALIGNMENT == 0 && chunk > lowest && chunk < end &&
		    end - chunk - size_of(read_header(reader, chunk)) < CHUNK_ALIGNMENT)
			return resident_part(reader, chunk, end - chunk);
	}
	return 0;
}

/* A thread's heap starts with a pointer to its arena, another to the heap before, and its size. */
static uint64_t free_bytes_at_arena_tops(const struct reader *reader)
{
	uint64_t sum = 0;
	STORE_EACH (const struct record_region, region, record->memory.regions, next) {
		word heap[3], arena[32];
		if (region->owner == REGION_ARENA &&
		    sys(pread64, reader->fd, heap, sizeof heap, region->from) == sizeof heap &&
		    heap[2] <= THREAD_HEAP_BYTES &&
		    sys(pread64, reader->fd, arena, sizeof arena, heap[0]) == sizeof arena)
			sum += top_chunk_in(reader, arena, COUNT_OF(arena), region->from,
			                    region->from + heap[2]);
	}
	return sum;
}

static uint64_t free_bytes_at_top(const struct reader *reader)
{
	size_t count;
	for (const ElfW(Phdr) *segment = elf_segments(real_allocator.map, &count); count--;
	     segment++) {
		const word *const data =
		        (const word *)((real_allocator.map->l_addr + segment->p_vaddr) &
		                       -sizeof(word));
		const size_t words = segment->p_type == PT_LOAD && segment->p_flags & PF_W
		                             ? segment->p_filesz / sizeof(word)
		                             : 0;
		const word bytes = top_chunk_in(reader, data, words, (word)elf_program()->l_ld,
		                                (word)__curbrk);
		if (bytes)
			return bytes;
	}
	return 0;
}

static long open_memory(void)
{
	if (!real_allocator.is_glibc || !system_allows(SYS_pread64) || !system_allows(SYS_close))
		return -1;
	return sys(openat, AT_FDCWD, "/proc/thread-self/mem", O_RDONLY | O_CLOEXEC);
}

static double held_bytes(void)
{
	const struct log_split *const split = &record->memory.latest.split;
	return (double)rise_between(split->pool_free_bytes, split->allocator_bytes) -
	       split->live.sum;
}

static bool is_measured_already(void)
{
	return watch.since == record->since &&
	       __builtin_fabs(held_bytes() - watch.held_bytes) < watch.held_bytes / 4;
}

static void charge_sites_in_passing(void *vector)
{
	const struct residency residency = pages_residency(vector);
	const struct reader reader = {.residency = &residency, .fd = open_memory()};
	if (reader.fd < 0)
		return;
	charge_sites(&reader);
	sys(close, reader.fd);
	watch.held_bytes = held_bytes();
}

/* Another thread might expect the descriptor, and jemalloc's interface takes its locks. */
void pinning_watch(struct thread *thread, uint64_t now)
{
	if (now < watch.due || !__libc_single_threaded || jemalloc.control ||
	    !record->memory.is_measured)
		return;
	const double held = held_bytes(), change = record->heap.live.sum - watch.live_bytes;
	/* A program that has made no call for a whole period is at rest too. */
	const bool is_at_rest = __builtin_fabs(change) <= held / 20 ||
	                        now > watch.due + clock_ticks(WATCH_EVERY_NS);
	watch.held_bytes = watch.since == record->since ? watch.held_bytes : 0;
	watch.since = record->since;
	watch.due = now + clock_ticks(WATCH_EVERY_NS);
	watch.live_bytes = record->heap.live.sum;
	if (held < GREATER(LEAST_WATCHED_BYTES, watch.live_bytes / 2) || !is_at_rest ||
	    is_measured_already() || budget_level())
		return;
	const uint64_t start = clock_now();
	side_stack_run(charge_sites_in_passing, thread->residency, JOB_LONG);
	budget_spend(clock_ns(thread_charge_probe(thread, clock_now() - start)));
}

void pinning_measure(const struct residency *residency)
{
	const struct reader reader = {.residency = residency, .fd = open_memory()};
	if ((jemalloc.control || reader.fd >= 0) && !is_measured_already())
		charge_sites(&reader);
	if (reader.fd < 0)
		return;
	if (record->memory.latest.split.allocator_bytes > SMALL_HEAP_BYTES) {
		record->memory.top_bytes = free_bytes_at_top(&reader);
		record->memory.arena_top_bytes = free_bytes_at_arena_tops(&reader);
	}
	sys(close, reader.fd);
}
