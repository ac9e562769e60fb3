#include "alloc/pinning.h"

#include "alloc/glibc_chunks.h"
#include "alloc/live_blocks.h"
#include "alloc/real_allocator.h"
#include "base/elf_module.h"
#include "base/random.h"
#include "base/system.h"
#include "store/store.h"

#include <fcntl.h>

enum { BATCH = 128, MOST_BLOCKS = 32768, SMALL_HEAP_BYTES = 4 << 20 };
enum { CHUNK_ALIGNMENT = 2 * sizeof(word) };

static struct {
	int (*control)(const size_t *name, size_t length, void *answer, size_t *answer_size,
	               void *question, size_t question_size);
	size_t name[4], length;
} jemalloc;

struct reader {
	const struct residency *residency;
	long fd;
};

struct chunk_header {
	word previous_size, size; /* The size has the flags in it. */
};

void pinning_prepare(void)
{
	int (*const look_up)(const char *, size_t *, size_t *) =
	        elf_find(real_allocator.map, "mallctlnametomib");
	jemalloc.length = COUNT_OF(jemalloc.name);
	if (look_up && record->memory.is_measured &&
	    look_up("experimental.utilization.batch_query", jemalloc.name, &jemalloc.length) == 0)
		jemalloc.control = elf_find(real_allocator.map, "mallctlbymib");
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
	uint64_t random = record->identity.start_ns;
	struct block blocks[BATCH];
	STORE_EACH (struct record_site, site, record->heap.sites, next)
		site->measures[SITE_PINNED] = (struct weighted){0};
	for (size_t cursor = 0, count; (count = copy_batch(&cursor, blocks));) {
		for (const struct block *block = blocks; block < blocks + count; block++) {
			if (random_uniform(&random) > chance)
				continue;
			const double bytes = jemalloc.control
			                             ? pinned_in_jemalloc(block->address)
			                             : pinned_in_glibc(reader, block->address);
			weigh(&block->site->measures[SITE_PINNED], bytes, block->chance * chance,
			      1);
		}
	}
	record->heap.has_pinned = true;
}

/* glibc does not export where the top chunk is. Its data has the one pointer to a chunk that ends
 * where the heap does. */
static word find_top_chunk(const struct reader *reader, const word *data, const word *data_end)
{
	const word end = (word)__curbrk, lowest = (word)elf_program()->l_ld;
	for (; data < data_end; data++) {
		const word chunk = *data;
		if (chunk % CHUNK_ALIGNMENT == 0 && chunk > lowest && chunk < end &&
		    end - chunk - size_of(read_header(reader, chunk)) < CHUNK_ALIGNMENT)
			return chunk;
	}
	return 0;
}

static uint64_t free_bytes_at_top(const struct reader *reader)
{
	size_t count;
	for (const ElfW(Phdr) *segment = elf_segments(real_allocator.map, &count); count--;
	     segment++) {
		const word *const data =
		        (const word *)((real_allocator.map->l_addr + segment->p_vaddr) &
		                       -sizeof(word));
		const word top = segment->p_type == PT_LOAD && segment->p_flags & PF_W
		                         ? find_top_chunk(reader, data,
		                                          data + segment->p_filesz / sizeof(word))
		                         : 0;
		if (top)
			return resident_part(reader, top, (word)__curbrk - top);
	}
	return 0;
}

void pinning_measure(const struct residency *residency)
{
	struct reader reader = {.residency = residency, .fd = -1};
	if (jemalloc.control)
		charge_sites(&reader);
	if (!real_allocator.is_glibc || !system_allows(SYS_pread64))
		return;
	reader.fd = sys(openat, AT_FDCWD, "/proc/thread-self/mem", O_RDONLY | O_CLOEXEC);
	if (reader.fd < 0)
		return;
	charge_sites(&reader);
	if (record->memory.end.allocator_bytes > SMALL_HEAP_BYTES)
		record->memory.top_bytes = free_bytes_at_top(&reader);
	sys(close, reader.fd);
}
