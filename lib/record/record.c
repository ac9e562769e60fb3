#include "record/record.h"

#include <string.h>

static const uint64_t layout = (uint64_t)RECORD_REVISION << 48 |
                               (uint64_t)sizeof(struct record) << 32 |
                               sizeof(struct record_thread) << 16 | sizeof(struct record_cell);

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

static uint64_t checksum(const struct record *record)
{
	return hash_bytes(HASH_SEED, &record->identity, sizeof record->identity);
}

void record_seal(struct record *record)
{
	record->identity.magic = RECORD_MAGIC;
	record->identity.layout = layout;
	__atomic_store_n(&record->checksum, checksum(record), __ATOMIC_RELEASE);
}

#define TERMINATED(array) ((array)[sizeof(array) - 1] == '\0')

bool record_is_sealed(const void *bytes, size_t size)
{
	const struct record *record = bytes;
	const struct record_identity *id = &record->identity;
	return size >= sizeof *record && id->magic == RECORD_MAGIC && id->layout == layout &&
	       record->checksum == checksum(record) && id->mode < MODES &&
	       id->stacks < STACKS_CHOICES && TERMINATED(id->host) && TERMINATED(id->allocator) &&
	       TERMINATED(id->build_id) && TERMINATED(id->exe) && TERMINATED(id->log_path);
}

struct record_view record_view(struct record *record, size_t size)
{
	/* The most that a sound record needs: each line walks a path of the greatest depth. */
	const uint64_t lines = size / sizeof(struct record_stratum);
	const uint64_t cells = size / sizeof(struct record_cell);
	const uint64_t depth = cells < PATH_DEPTH_LIMIT ? cells : PATH_DEPTH_LIMIT;
	return (struct record_view){record, size, lines * (16 + 4 * depth), false};
}

void *record_aligned_at(struct record_view *view, record_offset offset, size_t size,
                        size_t alignment)
{
	if (!offset || view->damaged)
		return NULL;
	if (offset < sizeof(struct record) || offset & (alignment - 1) || offset > view->size ||
	    size > view->size - offset || view->fuel-- == 0) {
		view->damaged = true;
		return NULL;
	}
	return (char *)view->record + offset;
}

void *record_at(struct record_view *view, record_offset offset, size_t size)
{
	return record_aligned_at(view, offset, size, RECORD_ALIGNMENT);
}

const char *record_text(struct record_view *view, record_offset offset)
{
	const char *text = record_at(view, offset, 1);
	if (!text)
		return "";
	const size_t room = view->size - offset;
	if (memchr(text, '\0', room < RECORD_PATH_BYTES ? room : RECORD_PATH_BYTES))
		return text;
	view->damaged = true;
	return "";
}

const char *record_name_text(struct record_view *view, record_offset name)
{
	const struct record_name *found = record_at(view, name, sizeof *found);
	return found ? record_text(view, found->text) : "(overflow)";
}

struct record_cell *record_cell_at(struct record_view *view, uint64_t host_address)
{
	const uint64_t offset = host_address - view->record->identity.base;
	if (view->size < sizeof(struct record_cell) ||
	    offset > view->size - sizeof(struct record_cell))
		return NULL; /* newer than the view, or not in this record */
	return record_at(view, (record_offset)offset, sizeof(struct record_cell));
}

uint64_t cell_allocations(const struct record_cell *cell)
{
	const struct record_stream *streams = cell->meter.streams;
	uint64_t sum = 0;
	for (uint32_t op = 0; op < OP_LEAF; op++)
		if (op != OP_FREE)
			sum += stream_count(&streams[STREAM_SMALL + op]) +
			       stream_count(&streams[STREAM_LARGE + op]) +
			       stream_count(&streams[STREAM_HUGE + op]);
	return sum;
}

uint64_t cell_frees(const struct record_cell *cell)
{
	const struct record_stream *streams = cell->meter.streams;
	return stream_count(&streams[STREAM_FREE]) + stream_count(&streams[STREAM_FREE_DRAIN]) +
	       stream_count(&streams[STREAM_FREE_HUGE]) + stream_count(&streams[STREAM_FREE_TOP]) +
	       stream_count(&streams[STREAM_FREE_MERGE]);
}

uint64_t cell_bytes(const struct record_cell *cell)
{
	const int64_t bytes = (int64_t)(cell->bytes_issued - (uint64_t)cell->meter.bytes_left -
	                                cell->bytes_baseline);
	return bytes < 0 ? 0 : (uint64_t)bytes;
}

void point_absorb(struct record_point *point, const struct record_point *next)
{
	point->end_ns = next->end_ns;
	point->allocations += next->allocations;
	point->bytes += next->bytes;
	point->rss_bytes = next->rss_bytes > point->rss_bytes ? next->rss_bytes : point->rss_bytes;
	point->watched_ns += next->watched_ns;
	point->allocator_ns += next->allocator_ns;
}
