#include "attach/window.h"

#include "attach/difference.h"
#include "base/arch.h"
#include "profile/write.h"
#include "reader/record_file.h"
#include "record/render.h"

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

static struct record *enlarged(const struct record_copy *copy, size_t size)
{
	struct record *record = new_record(size);
	return copy && copy->record ? memcpy(record, copy->record, MIN(size, copy->size)) : record;
}

static void set_times(struct record *record, const struct window *window, bool is_from_start)
{
	const struct moment first = window->first->at, last = window->last->at;
	struct record_identity *identity = &record->identity;
	/* An idle host has measured its clock's rate only over its first moments. */
	if (window->first->record && last.ticks > first.ticks && identity->has_cpu_ticks)
		record->ns_per_tick = (double)(last.monotonic_ns - first.monotonic_ns) /
		                      (double)(last.ticks - first.ticks);
	if (!is_from_start)
		record->since = first.ticks;
	if (window->first->record) {
		identity->start_ns =
		        first.real_ns +
		        round_unsigned((double)rise_between(first.ticks, record->since) *
		                       record->ns_per_tick);
		identity->start_ticks = record->since;
	}
	record->window.since = record->since;
	identity->run = window->run;
}

static void put_in_notes(struct record *record, const struct window *window, record_offset timeline)
{
	const struct record *notes = window->notes;
	record->timeline = timeline;
	record->timeline_points = notes->timeline_points;
	memcpy((char *)record + timeline, window->points, TIMELINE_POINTS * sizeof *window->points);
	record->problems[PROBLEM_FOREIGN_PROC] = notes->problems[PROBLEM_FOREIGN_PROC];
	/* A host that has written its log has taken a last census of its own. */
	const bool has_ended = record->state == RECORD_LOGGED;
	if (!has_ended)
		record->memory.end = notes->memory.end;
	record->memory.peak = notes->memory.peak;
	record->memory.top_bytes = has_ended ? record->memory.top_bytes : 0;
	record->heap.has_pinned &= has_ended;
	if (record->identity.is_injected)
		record->memory.peak = record->memory.end = (struct log_split){0};
	if (window->first->record || !has_ended)
		record->peak_rss_bytes = notes->peak_rss_bytes;
}

static double recent_growth(const struct record *record, const struct log_timeline *points)
{
	const uint32_t count = record->timeline_points;
	if (!count)
		return 0;
	const struct log_timeline *then = &points[count * 3 / 4];
	const double growth =
	        record->heap.inherited + record->heap.live.sum - (double)then->live_bytes.value;
	/* New blocks may only be replacing ones that wallprof never saw, unless RSS rises with
	 * them. */
	const double rss_growth =
	        (double)rise_between(then->rss_bytes, points[count - 1].rss_bytes);
	return record->identity.is_injected ? MIN(growth, rss_growth) : growth;
}

bool window_render(const struct window *window, GString *log)
{
	const size_t size = window->last->size + TIMELINE_POINTS * sizeof *window->points;
	const struct record *first = window->first->record;
	struct record *record = enlarged(window->last, size),
	              *earlier = enlarged(window->first, size);
	const bool was_reset = first && first->resets != record->resets;
	struct rendered_window rendered = {.image_start_ns = record->identity.start_ns,
	                                   .span = first && !was_reset ? SPAN_WINDOW : SPAN_RUN,
	                                   .was_killed = window->has_ended &&
	                                                 record->state == RECORD_RUNNING,
	                                   .first_rss_bytes = window->first->rss_bytes};
	struct writer text = string_writer();
	struct rendering r = {.view = record_view(record, size),
	                      .out.text = &text,
	                      .now = window->last->at.ticks,
	                      .window = &rendered};
	set_times(record, window, rendered.span == SPAN_RUN);
	put_in_notes(record, window, (record_offset)window->last->size);
	rendered.recent_growth_bytes = recent_growth(record, window->points);
	take_difference(&(struct difference){.view = &r.view,
	                                     .earlier = earlier,
	                                     .earlier_ticks = window->first->at.ticks,
	                                     .has_earlier = first != NULL,
	                                     .was_reset = was_reset});
	record->usage.children_cpu_ns =
	        record->usage_baseline.children_cpu_ns + window->children_cpu_ns;
	record_render(&r);
	g_autoptr(GString) lines = string_writer_end(&text);
	g_aligned_free(record);
	g_aligned_free(earlier);
	if (!r.view.damaged)
		g_string_append(log, lines->str);
	return !r.view.damaged;
}
