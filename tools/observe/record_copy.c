#include "observe/record_copy.h"

#include "base/arch.h"
#include "reader/record_file.h"

#include <unistd.h>

uint64_t ticks_of(const struct record *record)
{
	return record->identity.has_cpu_ticks ? arch_ticks() : monotonic_ns();
}

struct moment moment_now(const struct record *record)
{
	return (struct moment){.ticks = ticks_of(record),
	                       .monotonic_ns = monotonic_ns(),
	                       .real_ns = (uint64_t)g_get_real_time() * 1000};
}

static struct record *new_record(size_t size)
{
	return g_aligned_alloc0(size, 1, _Alignof(struct record));
}

/* The host goes on adding objects meanwhile, and older ones link to them. */
bool record_copy_take(struct record_copy *copy, int fd)
{
	enum { ROOM_TO_GROW = 256 << 10 };
	struct record header;
	if (!record_read_header(fd, &header) || header.spilled)
		return false;
	const size_t size =
	        MIN(((size_t)header.used + ROOM_TO_GROW) / CACHE_LINE_BYTES * CACHE_LINE_BYTES,
	            RECORD_BYTES);
	*copy = (struct record_copy){.record = new_record(size), .size = size};
	const ssize_t copied = pread(fd, copy->record, size, 0);
	copy->at = moment_now(&header);
	if (copied == (ssize_t)size && record_is_sealed(copy->record, size))
		return true;
	record_copy_deinit(copy);
	return false;
}

void record_copy_deinit(struct record_copy *copy)
{
	g_clear_pointer(&copy->record, g_aligned_free);
}

struct record *record_copy_enlarged(const struct record_copy *copy, size_t size)
{
	struct record *record = new_record(size);
	return copy->record ? memcpy(record, copy->record, MIN(size, copy->size)) : record;
}
