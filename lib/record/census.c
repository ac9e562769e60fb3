#include "record/census.h"

#include "log/text.h"

#include <string.h>

enum { LARGEST_GUARD = 64 << 10, USUAL_STACK = 8 << 20 };
static const uint64_t vast_bytes = UINT64_C(64) << 30;

static uint64_t parse_hex(const char **text)
{
	uint64_t value = 0;
	for (; **text && strchr("0123456789abcdef", **text); ++*text)
		value = value * 16 + (uint64_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
	return value;
}

static const char *next_field(const char *text)
{
	text += strcspn(text, " ");
	return text + strspn(text, " ");
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* Counts the allocator's regions within a mapping. Returns their resident bytes, and adds their
 * sizes to `covered`. */
static uint64_t add_regions(struct census *census, uint64_t from, uint64_t to, uint64_t *covered)
{
	const struct record_memory *memory = &census->view->record->memory;
	const struct record_region *regions =
	        record_at(census->view, memory->regions, RECORD_REGIONS * sizeof *regions);
	uint64_t resident = 0;
	for (size_t i = 0; regions && i < LESSER(memory->region_count, RECORD_REGIONS); i++) {
		const uint64_t start = GREATER(from, regions[i].from),
		               end = LESSER(to, regions[i].to);
		*covered += rise_between(start, end);
		resident += resident_bytes(census->residency, start, end);
	}
	census->allocator += resident;
	census->arenas += memory->regions_are_arenas ? resident : 0;
	return resident;
}

/* The kernel joins neighbouring mappings, so a stack or static data may be only the start of one.
 * Returns where that ends. */
static uint64_t end_of_other(const struct census *census, uint64_t from, uint64_t to)
{
	const struct record_region *large_data = census->view->record->memory.large_data;
	for (size_t i = 0; i < RECORD_LARGE_DATA; i++)
		if (from >= large_data[i].from && from < large_data[i].to)
			return LESSER(to, large_data[i].to);
	if (census->previous.to != from)
		return from;
	if (census->previous.kind == MAPPING_GUARD)
		return LESSER(to, from + USUAL_STACK);
	const bool is_static = census->previous.kind == MAPPING_FILE_DATA &&
	                       (census->files == 1 || to - from <= USUAL_LIBRARY_DATA);
	return is_static ? to : from;
}

static void add_anonymous(struct census *census, uint64_t from, uint64_t to)
{
	const struct record_memory *memory = &census->view->record->memory;
	if (from >= memory->own_from && from < memory->own_to)
		return;
	uint64_t covered = 0;
	const uint64_t in_regions = add_regions(census, from, to, &covered);
	if (covered >= to - from)
		return;
	if (to - from > vast_bytes) {
		census->has_vast_mapping = true;
		return;
	}
	const uint64_t rest = resident_bytes(census->residency, end_of_other(census, from, to), to);
	census->mapped += rise_between(in_regions, rest);
}

/* A line has a range, permissions, an offset, a device, an inode and perhaps a name. */
void census_add_mapping(const char *line, void *data)
{
	struct census *const census = data;
	struct census_mapping mapping = {.from = parse_hex(&line)};
	line += *line == '-';
	mapping.to = parse_hex(&line);
	const char *const permissions = next_field(line), *offset = next_field(permissions);
	const char *const name = next_field(next_field(next_field(offset)));
	if (mapping.to <= mapping.from)
		return;
	if (starts_with(name, "/dev/zero")) {
		if (mapping.to - mapping.from <= vast_bytes)
			census->shared_mapped +=
			        resident_bytes(census->residency, mapping.from, mapping.to);
	} else if (*name == '/') {
		mapping.kind = starts_with(permissions, "rw") ? MAPPING_FILE_DATA : MAPPING_FILE;
		census->files += parse_hex(&offset) == 0;
	} else if (starts_with(permissions, "---")) {
		if (mapping.to - mapping.from <= LARGEST_GUARD)
			mapping.kind = MAPPING_GUARD;
	} else if (starts_with(name, "[heap]")) {
		census->allocator += resident_bytes(census->residency, mapping.from, mapping.to);
	} else if (!*name || starts_with(name, "[anon")) {
		add_anonymous(census, mapping.from, mapping.to);
	}
	census->previous = mapping;
}

void census_add_fresh_block(struct census *census, const struct record_fresh_block *block,
                            uint64_t absent_pages)
{
	const double bytes = (double)(absent_pages * census->residency->page_bytes);
	weigh(&census->untouched, bytes, block->chance, 1);
	census->untouched_mapped += block->is_mapped ? bytes / block->chance : 0;
}

struct log_split census_end(const struct census *census, uint64_t rss_bytes, uint64_t file_bytes)
{
	const struct record *record = census->view->record;
	const struct record_heap *heap = &record->heap;
	/* A block that glibc maps by itself looks like the program's own mapping. */
	const uint64_t anonymous = rise_between(file_bytes, rss_bytes);
	const uint64_t unclaimed = census->has_vast_mapping
	                                   ? rise_between(census->allocator, anonymous)
	                                   : census->mapped;
	const uint64_t blocks =
	        LESSER(unclaimed, round_unsigned(heap->live_mapped + heap->inherited_mapped -
	                                         census->untouched_mapped));
	const uint64_t files = rise_between(record->used, file_bytes);
	const uint64_t shared = LESSER(census->shared_mapped, files);
	const double live = heap->live.sum - census->untouched.sum;
	const double variance = heap->live.variance - census->untouched.variance;
	return (struct log_split){.rss_bytes = rss_bytes,
	                          .allocator_bytes = census->allocator + blocks,
	                          .arena_bytes = census->arenas,
	                          .mapped_bytes = unclaimed - blocks + shared,
	                          .file_bytes = files - shared,
	                          .live = {GREATER(live, 0), GREATER(variance, 0)}};
}
