#include "observe/memory_observer.h"

#include "proc/safe_open.h"
#include "profile/profile.h"
#include "record/census.h"
#include "record/touch.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A census is followed by a rest of this many times its cost. */
enum { REST_AT_PEAK = 2, REST_WHILE_GROWING = 40, REST_OTHERWISE = 200 };
enum { YOUNG_NS = 10000000, LEAST_REST_NS = 50000000, USAGE_EVERY_NS = 20000000 };

struct check {
	record_offset block;
	uint64_t serial;
	struct absent_pages absent;
};

struct rss {
	uint64_t bytes, file_bytes;
};

static int open_in(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	return open_regular(AT_FDCWD, path, O_RDONLY);
}

static char *read_text(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	char *text = read_regular(path);
	return text ? text : g_strdup("");
}

/* Returns the number in a field, counting from 0, of a line whose fields have one space between. */
static uint64_t field_of(const char *line, int index)
{
	for (; line && index; index--)
		line = *line ? strchr(line + 1, ' ') : NULL;
	return line ? g_ascii_strtoull(line, NULL, 10) : 0;
}

static struct rss read_rss(const char *directory)
{
	enum { RESIDENT = 1, SHARED = 2 };
	const uint64_t page = (uint64_t)getpagesize();
	g_autofree char *line = read_text(directory, "statm");
	return (struct rss){field_of(line, RESIDENT) * page, field_of(line, SHARED) * page};
}

/* The host's own figures are finer, so these only ever raise them. */
static void update_usage(struct record_usage *usage, const char *directory)
{
	/* The fields count from the end of the program's name. */
	enum { MINOR_FAULTS = 8, MAJOR_FAULTS = 10, USER_TIME = 12, SYSTEM_TIME = 13 };
	const uint64_t tick_ns = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
	g_autofree char *text = read_text(directory, "../../stat");
	const char *line = strrchr(text, ')');
	const uint64_t system_ns = field_of(line, SYSTEM_TIME) * tick_ns;
	usage->minor_faults = MAX(usage->minor_faults, field_of(line, MINOR_FAULTS));
	usage->major_faults = MAX(usage->major_faults, field_of(line, MAJOR_FAULTS));
	usage->system_ns = MAX(usage->system_ns, system_ns);
	usage->cpu_ns = MAX(usage->cpu_ns, system_ns + field_of(line, USER_TIME) * tick_ns);
}

static bool read_pagemap(const struct residency *residency, uint64_t address, size_t pages)
{
	enum { PRESENT_BIT = 63 };
	uint64_t entries[RESIDENCY_PAGES];
	const size_t size = pages * sizeof *entries;
	if (pread(residency->fd, entries, size,
	          (off_t)(address / residency->page_bytes * sizeof *entries)) != (ssize_t)size)
		return false;
	for (size_t i = 0; i < pages; i++)
		residency->vector[i] = (uint8_t)(entries[i] >> PRESENT_BIT);
	return true;
}

static GArray *check_fresh_blocks(struct census *census)
{
	struct record *record = census->view->record;
	GArray *checks = g_array_new(false, false, sizeof(struct check));
	RECORD_EACH (const struct record_fresh_block, at, census->view, record->touch.blocks,
	             next) {
		const struct record_fresh_block block = *at;
		struct check check = {.block = (record_offset)((const char *)at - (char *)record),
		                      .serial = block.serial};
		if (!block.serial ||
		    !find_absent_pages(census->residency, block.absent.from, block.absent.to,
		                       &check.absent) ||
		    at->serial != block.serial)
			continue;
		census_add_fresh_block(census, &block, check.absent.count);
		g_array_append_val(checks, check);
	}
	return checks;
}

/* RSS often stays at its peak while blocks come and go. The fullest moment then explains it best.
 */
static bool is_better_peak(const struct record *record, const struct log_split *split)
{
	const struct log_split *peak = &record->memory.peak;
	const uint64_t margin = peak->rss_bytes / 50;
	if (split->rss_bytes > peak->rss_bytes + margin)
		return true;
	return split->rss_bytes + margin >= MAX(record->peak_rss_bytes, peak->rss_bytes) &&
	       split->live.sum > peak->live.sum;
}

static void take_census(struct memory_observer *observer, struct record_view *view,
                        const char *directory)
{
	const struct record *record = view->record;
	struct record *notes = observer->notes;
	const uint64_t released = __atomic_load_n(&record->heap.release_ended, __ATOMIC_SEQ_CST);
	const struct rss before = read_rss(directory);
	uint8_t vector[RESIDENCY_PAGES];
	const struct residency residency = {.read = read_pagemap,
	                                    .vector = vector,
	                                    .page_bytes = (uint64_t)getpagesize(),
	                                    .fd = open_in(directory, "pagemap")};
	if (residency.fd < 0)
		return;
	struct census census = {.view = view, .residency = &residency};
	g_autofree char *maps = read_text(directory, "maps");
	g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
	for (char **line = lines; *line; line++)
		census_add_mapping(*line, &census);
	g_autoptr(GArray) checks = check_fresh_blocks(&census);
	close(residency.fd);
	update_usage(&notes->usage, directory);
	const struct rss after = read_rss(directory);
	const struct log_split split = census_end(&census, after.bytes, after.file_bytes);
	/* The host runs on meanwhile. Where its RSS moved far, the parts would not fit together. */
	const uint64_t moved = MAX(after.bytes, before.bytes) - MIN(after.bytes, before.bytes) +
	                       rise_between(released, record->heap.release_begun);
	if (!census.files || !after.bytes || record->state != RECORD_RUNNING)
		return;
	EACH_VALUE (struct check, check, checks)
		check->absent.faults = notes->usage.minor_faults;
	g_clear_pointer(&observer->checks, g_array_unref);
	observer->checks = g_steal_pointer(&checks);
	if (moved > before.bytes / 16)
		return;
	notes->memory.end = split;
	if (is_better_peak(notes, &split))
		notes->memory.peak = split;
}

static bool is_census_due(const struct memory_observer *observer, const struct record *record,
                          uint64_t rss_bytes, uint64_t now)
{
	const uint64_t rest_ns = now - observer->census_at,
	               peak = observer->notes->memory.peak.rss_bytes;
	if (!record->memory.is_measured || now - record->identity.start_monotonic_ns < YOUNG_NS)
		return false;
	if (rss_bytes <= peak + peak / 50)
		return rest_ns > LEAST_REST_NS + REST_OTHERWISE * observer->census_ns;
	const bool is_growing = rss_bytes > observer->notes->observed_rss_bytes;
	return rest_ns > (is_growing ? REST_WHILE_GROWING : REST_AT_PEAK) * observer->census_ns;
}

bool memory_observer_look(struct memory_observer *observer, struct record_view *view,
                          const char *directory, uint64_t now)
{
	struct record *notes = observer->notes;
	const struct rss rss = read_rss(directory);
	if (!rss.bytes)
		return false;
	if (is_census_due(observer, view->record, rss.bytes, now)) {
		/* The observer's own CPU clock leaves out the time that it had to wait. */
		const clock_t start = clock();
		take_census(observer, view, directory);
		observer->census_ns = (uint64_t)(clock() - start) * (1000000000 / CLOCKS_PER_SEC);
		observer->census_at = monotonic_ns();
	}
	if (now >= observer->usage_due) {
		update_usage(&notes->usage, directory);
		observer->usage_due = now + USAGE_EVERY_NS;
	}
	notes->observed_rss_bytes = rss.bytes;
	notes->peak_rss_bytes = MAX(notes->peak_rss_bytes, rss.bytes);
	return true;
}

bool memory_observer_complete(struct memory_observer *observer, struct record_view *copy,
                              const char *directory)
{
	struct record *notes = observer->notes;
	const struct rss rss = read_rss(directory);
	if (!rss.bytes)
		return false;
	update_usage(&copy->record->usage, directory);
	notes->observed_rss_bytes = rss.bytes;
	notes->peak_rss_bytes = MAX(notes->peak_rss_bytes, rss.bytes);
	g_clear_pointer(&observer->checks, g_array_unref);
	if (copy->record->memory.is_measured)
		take_census(observer, copy, directory);
	copy->record->touch.is_settled = observer->checks != NULL;
	observer->census_at = monotonic_ns();
	return true;
}

void memory_observer_settle(const struct memory_observer *observer, struct record_view *view)
{
	EACH_VALUE (const struct check, check, observer->checks) {
		struct record_fresh_block *block = record_at(view, check->block, sizeof *block);
		struct record_site *site =
		        block ? record_at(view, block->site, sizeof *site) : NULL;
		if (site && block->serial == check->serial &&
		    check->absent.count < block->absent.count)
			touch_charge(view->record, site, block, &check->absent);
	}
}

void memory_observer_deinit(struct memory_observer *observer)
{
	g_clear_pointer(&observer->checks, g_array_unref);
}
