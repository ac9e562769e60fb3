#include "record/census.h"

#include "record/levels.h"

static void add_bytes(struct resident_bytes *sum, struct resident_bytes bytes)
{
	sum->own += bytes.own;
	sum->common += bytes.common;
}

static bool is_large(const struct record *record)
{
	const uint64_t most_counted_bytes = UINT64_C(1) << 30;
	return record->memory.latest.split.rss_bytes > most_counted_bytes;
}

struct census census_quick(struct record_view *view, struct residency residency)
{
	const struct record *record = view->record;
	const struct record_memory *memory = &record->memory;
	residency.is_sampled = is_large(record);
	struct census census = {.view = view, .real_share = 1};
	census.all = census.brk = count_resident(&residency, memory->brk_from, memory->brk_to);
	RECORD_EACH (const struct record_region, at, view, memory->regions, next) {
		const struct record_region region = *at;
		if (region.owner == REGION_UNUSED || region.owner >= REGION_FILE)
			continue;
		const struct resident_bytes bytes =
		        count_resident(&residency, region.from, region.to);
		add_bytes(&census.regions[region.owner], bytes);
		add_bytes(&census.all, bytes);
	}
	RECORD_EACH (const struct record_extent, extent, view, record->touch.extents, next)
		if (extent->serial && extent->is_mapped && extent->from >= memory->brk_from &&
		    extent->from < memory->brk_to)
			census.in_brk += round_unsigned((double)(extent->size - extent->missing) /
			                                extent->chance);
	return census;
}

static void count_extents(struct census *census, const struct residency *residency)
{
	struct record_view *const view = census->view;
	RECORD_EACH (struct record_extent, extent, view, view->record->touch.extents, next) {
		const struct record_extent copy = *extent;
		const struct record_site *site = record_at(view, copy.site, sizeof *site);
		if (!copy.serial || !copy.is_large || !site)
			continue;
		struct resident_bytes bytes = count_resident(residency, copy.from, copy.to);
		if (site->kind == SITE_SHARED) {
			census->sole_bytes += round_unsigned((double)bytes.own / copy.chance);
			bytes = (struct resident_bytes){.own = bytes.own + bytes.common};
		} else if (copy.is_of_file) {
			bytes = (struct resident_bytes){.own = bytes.own + bytes.common -
			                                       bytes.file};
		}
		if (site->kind != SITE_SHARED && copy.is_mapped)
			add_bytes(&census->all, bytes);
		extent->counted = bytes;
		extent->counted_serial = copy.serial;
	}
}

/* A few hundred pages show whether much of a large process holds nothing but zeros. */
static struct blank_pages plan_blank_pages(const struct residency *residency,
                                           uint64_t private_bytes)
{
	enum { LEAST_BYTES = 16 << 20, PAGES_READ = 200 };
	return (struct blank_pages){
	        .fd = private_bytes >= LEAST_BYTES ? residency->files->open(residency->files, "mem")
	                                           : -1,
	        .stride = private_bytes / residency->page_bytes / PAGES_READ / 2 * 2};
}

struct census census_thorough(struct record_view *view, struct residency residency,
                              const struct process_files *files, struct rss_reading reading)
{
	const uint64_t private_bytes = rss_private_bytes(reading);
	residency.files = files;
	residency.is_sampled = is_large(view->record);
	residency.fd = files->open(files, "pagemap");
	if (residency.fd < 0)
		return residency.read ? census_quick(view, residency) : (struct census){0};
	struct blank_pages blank = plan_blank_pages(&residency, private_bytes);
	residency.read = read_pagemap;
	residency.blank = blank.fd < 0 ? NULL : &blank;
	struct census census = census_quick(view, residency);
	count_extents(&census, &residency);
	files->close(residency.fd);
	if (residency.blank)
		files->close(blank.fd);

	/* The page of zeros is not in RSS, so what the kernel counts beyond our own pages is real.
	 */
	const uint64_t real =
	        LESSER(rise_between(census.all.own, private_bytes), census.all.common);
	census.real_share = census.all.common ? (double)real / (double)census.all.common : 1;
	census.is_thorough = true;
	/* The kernel walks all pages to count the huge ones, so it is asked only where they matter.
	 */
	if (blank.blank > blank.sampled / 4) {
		const uint64_t huge_bytes = read_huge_bytes(files);
		census.blank_bytes =
		        LESSER(private_bytes / blank.sampled * blank.blank, huge_bytes);
	}
	return census;
}

static uint64_t real_bytes(const struct census *census, struct resident_bytes bytes)
{
	return bytes.own + round_unsigned((double)bytes.common * census->real_share);
}

void census_update_sites(const struct census *census)
{
	struct record_view *const view = census->view;
	RECORD_EACH (struct record_extent, extent, view, view->record->touch.extents, next) {
		struct record_site *const site = record_at(view, extent->site, sizeof *site);
		if (!census->is_thorough || !site || !extent->serial ||
		    extent->counted_serial != extent->serial)
			continue;
		const uint64_t missing = rise_between(real_bytes(census, extent->counted),
		                                      extent->to - extent->from);
		levels_change(view->record, site, extent_set_missing(extent, missing));
	}
}

static struct log_split owned_parts(const struct census *census)
{
	const struct record *record = census->view->record;
	const struct weighted *const resident = record->heap.resident;
	const uint64_t arenas = real_bytes(census, census->regions[REGION_ARENA]);
	const uint64_t pools = real_bytes(census, census->regions[REGION_POOLS]);
	const struct weighted objects = resident[SITE_PYTHON];
	return (struct log_split){
	        .allocator_bytes = rise_between(census->in_brk, real_bytes(census, census->brk)) +
	                           arenas + pools +
	                           real_bytes(census, census->regions[REGION_ALLOCATOR]) +
	                           round_unsigned(record->heap.mapped_blocks),
	        .arena_bytes = arenas,
	        .pool_free_bytes = rise_between(round_unsigned(objects.sum), pools),
	        .mapped_bytes = round_unsigned(resident[SITE_MMAP].sum),
	        .shared_bytes = round_unsigned(resident[SITE_SHARED].sum),
	        .stack_bytes = round_unsigned(resident[SITE_STACK].sum),
	        .static_bytes = real_bytes(census, census->regions[REGION_STATIC]) +
	                        record->memory.own_bytes,
	        .live = {GREATER(resident[SITE_HEAP].sum + objects.sum, 0),
	                 GREATER(resident[SITE_HEAP].variance + objects.variance, 0)}};
}

uint64_t census_owned_bytes(const struct census *census)
{
	const struct log_split parts = owned_parts(census);
	return parts.allocator_bytes + parts.mapped_bytes + parts.shared_bytes + parts.stack_bytes +
	       real_bytes(census, census->regions[REGION_STATIC]);
}

struct record_census census_end(const struct census *census, struct rss_reading reading)
{
	const uint64_t record_bytes = census->view->record->used;
	struct log_split split = owned_parts(census);
	/* The kernel's shared memory also has the files of a tmpfs, which have no site. */
	const uint64_t shared = LESSER(split.shared_bytes, reading.shared);
	split.rss_bytes = reading.rss;
	split.mapped_bytes += shared;
	split.file_bytes = rise_between(shared + record_bytes, reading.file + reading.shared);
	split.shared_bytes = shared;
	split.stack_bytes += reading.stack;
	split.static_bytes += record_bytes;
	split.swap_bytes = reading.swap;
	const double common = (double)census->all.common * census->real_share;
	return (struct record_census){.split = split,
	                              .common_bytes = {round_signed(common), census->is_thorough},
	                              .sole_bytes = LESSER(census->sole_bytes, shared),
	                              .blank_bytes = census->blank_bytes};
}

/* mincore() counts the page of zeros, which is not in RSS. */
static bool is_overdrawn(const struct log_split *split)
{
	return split->allocator_bytes + split->mapped_bytes >
	       split->rss_bytes + split->rss_bytes / 4;
}

/* RSS often stays at its peak while blocks come and go. The fullest moment then explains it best.
 * Only a thorough census, which is rare, may be a little less full. If each could, a slow drain
 * would carry the peak down with it. */
bool is_better_peak(const struct log_split *split, const struct log_split *peak, bool is_thorough)
{
	const uint64_t margin = peak->rss_bytes / 32;
	if (split->rss_bytes > peak->rss_bytes + margin)
		return true;
	if (is_overdrawn(split) != is_overdrawn(peak))
		return is_overdrawn(peak) && split->rss_bytes + margin >= peak->rss_bytes;
	return split->rss_bytes >= peak->rss_bytes &&
	       split->live.sum + (is_thorough ? (double)margin : 0) >= peak->live.sum;
}
