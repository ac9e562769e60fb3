#include "attach/window.h"

#include "profile/write.h"
#include "record/render.h"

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
	identity->run = window->run;
}

bool window_render(const struct window *window, GString *log)
{
	const size_t size = window->last->size;
	const struct record *first = window->first->record;
	struct record *record = record_copy_enlarged(window->last, size);
	struct record *earlier = first && first->resets == record->resets
	                                 ? record_copy_enlarged(window->first, size)
	                                 : NULL;
	const struct rendered_window rendered = {.earlier = earlier,
	                                         .image_start_ns = record->identity.start_ns,
	                                         .was_killed = window->has_ended &&
	                                                       record->state == RECORD_RUNNING,
	                                         .children_cpu_ns = window->children_cpu_ns,
	                                         .first_rss_bytes = window->first->rss_bytes};
	struct writer text = string_writer();
	struct rendering r = {.view = record_view(record, size),
	                      .identity = &record->identity,
	                      .notes = window->notes,
	                      .out.text = &text,
	                      .now = window->last->at.ticks,
	                      .window = &rendered};
	set_times(record, window, !earlier);
	/* Only a host that has written its log has measured pinning at this moment. */
	record->heap.has_pinned &= record->state == RECORD_LOGGED;
	record_render(&r);
	g_autoptr(GString) lines = string_writer_end(&text);
	g_aligned_free(record);
	g_aligned_free(earlier);
	if (!r.view.damaged)
		g_string_append(log, lines->str);
	return !r.view.damaged;
}
