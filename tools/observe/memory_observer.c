#include "observe/memory_observer.h"

#include "proc/process.h"
#include "proc/safe_open.h"
#include "profile/profile.h"
#include "record/census.h"
#include "record/history.h"
#include "record/levels.h"

#include <fcntl.h>
#include <unistd.h>

enum {
	REST_PER_CENSUS = 100,
	LEAST_REST_NS = 50000000,
	IDLE_REST_NS = 1000000000,
	USAGE_EVERY_NS = 20000000
};

static int open_file(const struct process_files *files, const char *name)
{
	const struct memory_observer *observer = (const void *)files;
	return *name == '/' ? open_regular(AT_FDCWD, name, O_RDONLY)
	                    : open_process_file(observer->proc, observer->pid, name, O_RDONLY);
}

static long read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	return pread(fd, bytes, size, (off_t)offset);
}

static void close_file(int fd)
{
	close(fd);
}

struct memory_observer memory_observer_of(const char *proc)
{
	return (struct memory_observer){.files = {open_file, read_at, close_file}, .proc = proc};
}

/* The host's own figures are finer, so these only ever raise them. */
static void update_usage(const struct memory_observer *observer, struct record_usage *usage)
{
	const uint64_t tick_ns = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
	g_autofree char *stat = read_process_file(observer->proc, observer->pid, "stat");
	const uint64_t system_ns = stat_number(stat, STAT_SYSTEM_TICKS) * tick_ns;
	usage->minor_faults = MAX(usage->minor_faults, stat_number(stat, STAT_MINOR_FAULTS));
	usage->major_faults = MAX(usage->major_faults, stat_number(stat, STAT_MAJOR_FAULTS));
	usage->system_ns = MAX(usage->system_ns, system_ns);
	usage->cpu_ns =
	        MAX(usage->cpu_ns, system_ns + stat_number(stat, STAT_USER_TICKS) * tick_ns);
}

/* The kernel's own peak is that of the whole image, so it counts for a window only if it rises. */
static struct rss_reading note_rss(struct memory_observer *observer, const struct record *record)
{
	struct record_notes *const notes = observer->notes;
	const struct rss_reading reading = read_rss(&observer->files);
	if (!reading.rss)
		return reading;
	if (!*observer->cgroups)
		read_cgroups(&observer->files, observer->cgroups);
	const uint64_t since = MAX(observer->since, record->since);
	const struct levels levels = {
	        {[LEVEL_RSS] = (float)rss_level(reading),
	         [LEVEL_CPU_NS] = (float)MAX(notes->usage.cpu_ns, record->usage.cpu_ns)}};
	history_note(&notes->history, since, ticks_of(record),
	             notes->history.since == since ? notes->history.last : levels, levels);
	notes->rss_bytes = reading.rss;
	notes->file_bytes = reading.file;
	if (!observer->since || (observer->most_bytes && reading.peak > observer->most_bytes))
		notes->peak_rss_bytes = MAX(notes->peak_rss_bytes, reading.peak);
	notes->peak_rss_bytes = MAX(notes->peak_rss_bytes, reading.rss);
	observer->most_bytes = reading.peak;
	return reading;
}

static void charge_first_touch(struct memory_observer *observer, struct record_view *view,
                               struct residency residency)
{
	residency.read = read_pagemap;
	residency.files = &observer->files;
	residency.fd = open_file(&observer->files, "pagemap");
	if (residency.fd < 0)
		return;
	RECORD_EACH (struct record_extent, extent, view, view->record->touch.extents, next) {
		struct record_site *const site = record_at(view, extent->site, sizeof *site);
		struct absent_pages now;
		if (!extent->serial || !site ||
		    rise_between(extent->absent.from, extent->absent.to) > MOST_COUNTED_BYTES ||
		    !find_absent_pages(&residency, extent->absent.from, extent->absent.to, &now))
			continue;
		now.faults = observer->notes->usage.minor_faults;
		extent_charge(view->record, site, extent, &now, residency.page_bytes);
		if (!extent->is_large)
			levels_change(view->record, site,
			              extent_set_missing(extent, now.count * residency.page_bytes));
	}
	close(residency.fd);
}

void memory_observer_complete(struct memory_observer *observer, struct record_copy *copy)
{
	struct record_notes *const notes = observer->notes;
	update_usage(observer, &notes->usage);
	const struct rss_reading before = note_rss(observer, copy->record);
	if (!before.rss)
		return;
	copy->record->memory.limit = notes->limit = read_limit(&observer->files, observer->cgroups);
	if (!copy->record->touch.is_measured)
		return;
	uint8_t vector[RESIDENCY_PAGES];
	const struct residency residency = {.vector = vector,
	                                    .page_bytes = (uint64_t)getpagesize()};
	struct record_view view = record_view(copy->record, copy->size);
	charge_first_touch(observer, &view, residency);
	const struct census census = census_thorough(&view, residency, &observer->files, before);
	const struct rss_reading after = read_rss(&observer->files);
	/* The host runs on meanwhile. Where its RSS fell far, the parts would not fit together. */
	if (!census.is_thorough || after.rss < before.rss - before.rss / 16)
		return;
	census_update_sites(&census);
	notes->latest = census_end(&census, before);
	/* wallprof did not see the forks of a family that it joined later. */
	if (copy->record->identity.is_injected)
		notes->others_bytes =
		        (struct log_optional){(int64_t)read_others_share(&observer->files), true};
	copy->record->touch.is_settled = true;
}

static bool is_census_due(const struct memory_observer *observer, const struct record *record,
                          uint64_t now)
{
	const uint64_t rss_bytes = observer->notes->rss_bytes, before = observer->census_rss_bytes;
	const bool has_moved = MAX(rss_bytes, before) - MIN(rss_bytes, before) > before / 64;
	return now > MAX(observer->census_at, record->identity.start_monotonic_ns) +
	                     (has_moved ? LEAST_REST_NS : IDLE_REST_NS) +
	                     REST_PER_CENSUS * observer->census_ns;
}

void memory_observer_look(struct memory_observer *observer, const struct record *record, int fd,
                          uint64_t now)
{
	if (now >= observer->usage_due) {
		update_usage(observer, &observer->notes->usage);
		observer->usage_due = now + USAGE_EVERY_NS;
	}
	struct record_copy copy;
	if (!note_rss(observer, record).rss || !is_census_due(observer, record, now))
		return;
	/* The observer's own CPU clock leaves out the time that it had to wait. */
	const clock_t start = clock();
	observer->census_rss_bytes = observer->notes->rss_bytes;
	if (record_copy_take(&copy, fd)) {
		copy.record->touch.is_settled = false;
		memory_observer_complete(observer, &copy);
		record_copy_deinit(copy.record->touch.is_settled ? &observer->counted : &copy);
		observer->counted = copy.record ? copy : observer->counted;
	}
	observer->census_ns = (uint64_t)(clock() - start) * (1000000000 / CLOCKS_PER_SEC);
	observer->census_at = monotonic_ns();
}

void memory_observer_settle(struct memory_observer *observer, struct record_view *view)
{
	struct record_notes *const notes = observer->notes;
	/* The process's directory is gone, but its cgroup may still count the kill. */
	notes->limit =
	        *observer->cgroups ? read_limit(&observer->files, observer->cgroups) : notes->limit;
	struct record_view counted = record_view(observer->counted.record, observer->counted.size);
	RECORD_EACH (const struct record_extent, seen, &counted,
	             counted.record ? counted.record->touch.extents : 0, next) {
		struct record_extent *extent =
		        record_at(view, record_offset_of(&counted, seen), sizeof *extent);
		struct record_site *site =
		        extent ? record_at(view, extent->site, sizeof *site) : NULL;
		if (!site || !seen->serial || extent->serial != seen->serial ||
		    extent->size != seen->size || seen->absent.count >= extent->absent.count)
			continue;
		extent_charge(view->record, site, extent, &seen->absent, (uint64_t)getpagesize());
		levels_change(view->record, site, extent_set_missing(extent, seen->missing));
	}
}

void memory_observer_deinit(struct memory_observer *observer)
{
	record_copy_deinit(&observer->counted);
}
