/* Writes what is kept by name or by moment: flat times, counters, stalls, traces and spikes. */
#include "record/render.h"

#include <string.h>

static uint64_t ns_since_start(const struct rendering *r, uint64_t ticks)
{
	return whole_ns(r, rise_between(r->identity->start_ticks, ticks));
}

/* This counts from 1970, and may be before a window's start. */
static uint64_t time_of_day_ns(const struct rendering *r, uint64_t ticks)
{
	const struct record_identity *identity = r->identity;
	return identity->start_ns + ns_since_start(r, ticks) -
	       whole_ns(r, rise_between(ticks, identity->start_ticks));
}

static uint64_t flat_ticks(struct rendering *r, enum when when, const struct record_flat *flat)
{
	flat = AS_OF(r, when, flat);
	return flat->ticks + (flat->depth ? rise_between(flat->since, moment_of(r, when)) : 0);
}

/* The thread moves `max` to `earlier_max` when it first notices a window. */
static uint64_t maximum_of(const struct rendering *r, uint64_t max, uint64_t earlier_max)
{
	return span_of(r) == SPAN_WINDOW ? max : GREATER(max, earlier_max);
}

static void render_flat(struct rendering *r, uint32_t thread, const struct record_flat *flat)
{
	uint64_t counts[HISTOGRAM_BUCKETS];
	const uint64_t ticks = rise_between(flat_ticks(r, THEN, flat), flat_ticks(r, NOW, flat));
	struct log_flat line = {.name = record_name_text(&r->view, flat->name),
	                        .inclusive_ns = whole_ns(r, ticks),
	                        .thread = thread};
	uint64_t runs = 0;
	if (flat->octaves)
		memset(counts, 0, sizeof counts);
	RECORD_EACH (const struct record_octave, octave, &r->view, flat->octaves, next) {
		const struct record_octave *then = AS_OF(r, THEN, octave);
		const size_t first = octave->first_bucket;
		for (size_t i = 0; i < OCTAVE_BUCKETS && first + i < HISTOGRAM_BUCKETS; i++)
			runs += counts[first + i] =
			        rise_between(then->counts[i], octave->counts[i]);
	}
	if (runs) {
		line.max_ns = maximum_of(r, flat->longest_ns, flat->earlier_longest_ns);
		line.histogram = (struct log_list){.items = counts, .count = HISTOGRAM_BUCKETS};
	}
	if (ticks)
		log_write(&r->out, LOG_FLAT, &line);
}

static void render_counter(struct rendering *r, uint32_t thread,
                           const struct record_counter *counter)
{
	const struct record_counter *then = AS_OF(r, THEN, counter);
	const struct log_counter line = {
	        .name = record_name_text(&r->view, counter->name),
	        .kind = kind_names[counter->kind % KINDS],
	        .key = {counter->key, counter->keyed != 0},
	        .amounts = {.count = rise_between(then->count, counter->count),
	                    .total = (uint64_t)LESSER(counter->total - then->total, UINT64_MAX),
	                    .max = maximum_of(r, counter->max, counter->earlier_max)},
	        .thread = thread,
	};
	if (line.amounts.count)
		log_write(&r->out, LOG_COUNTER, &line);
}

static void render_stall(struct rendering *r, uint32_t thread, const struct record_stall *stall)
{
	const char *names[PATH_DEPTH_LIMIT];
	const struct record_cell *cell = record_at(&r->view, stall->cell, sizeof *cell);
	const struct log_stall line = {.at = cell_location(r, cell, names),
	                               .op = op_names[stall->op % OPS],
	                               .duration_ns = whole_ns(r, stall->ticks),
	                               .bytes = stall->bytes,
	                               .pid = r->identity->pid,
	                               .tid = stall->tid,
	                               .at_ns = time_of_day_ns(r, stall->start),
	                               .frames = site_frames(r, stall->site),
	                               .thread = thread};
	if (cell && stall->ticks && stall->start >= r->view.record->since)
		log_write(&r->out, LOG_STALL, &line);
}

static void render_trace(struct rendering *r, const struct record_thread *thread)
{
	const uint64_t count = __atomic_load_n(&thread->trace_events, __ATOMIC_ACQUIRE);
	const record_offset offset = thread->trace;
	const struct record_trace *ring = record_at(&r->view, offset, sizeof *ring);
	const uint64_t capacity = ring ? LESSER(ring->capacity, RECORD_TRACE_EVENTS) : 0;
	const uint64_t first = LESSER(AS_OF(r, THEN, thread)->trace_events, count);
	const uint64_t dropped = rise_between(capacity, count - first);
	if (!record_at(&r->view, offset, sizeof *ring + capacity * sizeof *ring->events))
		return;
	log_write(&r->out, LOG_TRACE,
	          &(struct log_trace){.dropped = dropped, .thread = thread->index});
	for (uint64_t i = count - LESSER(count - first, capacity); i < count; i++) {
		const struct record_event *event = &ring->events[i % capacity];
		struct log_event line = {.name = record_name_text(&r->view, event->name),
		                         .kind = kind_names[event->kind % KINDS],
		                         .start_ns = ns_since_start(r, event->start),
		                         .thread = thread->index};
		/* Both ends are rounded alike, so that intervals still nest. */
		line.duration_ns = ns_since_start(r, event->start + event->ticks) - line.start_ns;
		log_write(&r->out, LOG_EVENT, &line);
	}
}

void render_events(struct rendering *r, const struct record_thread *thread)
{
	RECORD_EACH (const struct record_flat, flat, &r->view, thread->flats, next)
		render_flat(r, thread->index, flat);
	RECORD_EACH (const struct record_counter, counter, &r->view, thread->counters, next)
		render_counter(r, thread->index, counter);
	for (size_t i = 0; i < RECORD_STALLS; i++)
		render_stall(r, thread->index, &thread->stalls[span_of(r)][i]);
	render_trace(r, thread);
}

static void render_step(struct rendering *r, const struct record_spike *spike, uint32_t index)
{
	const struct record_step step = spike->steps[index];
	const bool has_label = step.label && step.label <= RECORD_SPIKE_LABELS;
	const struct log_step line = {
	        .name = step.name ? record_name_text(&r->view, step.name) : "(others)",
	        .parent = step.parent < index ? step.parent : 0,
	        .calls = step.calls,
	        .inclusive_ns = whole_ns(r, step.inclusive),
	        .exclusive_ns = whole_ns(r, step.exclusive),
	        .allocations = step.allocations,
	        .stalls = step.stalls,
	        .stall_ns = whole_ns(r, step.stall_ticks),
	        .label = has_label ? TERMINATED_COPY(spike->labels[step.label - 1]) : NULL,
	};
	log_write(&r->out, LOG_STEP, &line);
}

/* Returns false if there is no such spike. */
static bool render_spike(struct rendering *r, struct log_spike line, record_offset kept)
{
	const struct record *record = r->view.record;
	const struct record_spike *spike = record_at(&r->view, kept, sizeof *spike);
	const uint32_t count = spike ? LESSER(spike->count, SPIKE_STEPS) : 0;
	if (!count || !record_at(&r->view, kept, sizeof *spike + count * sizeof *spike->steps) ||
	    spike->start + spike->steps[0].inclusive < record->since)
		return false;
	line.duration_ns = whole_ns(r, spike->steps[0].inclusive);
	line.limit_ns = whole_ns(r, spike->limit);
	line.start_ns = ns_since_start(r, spike->start);
	line.at_ns = time_of_day_ns(r, spike->start);
	line.thread = spike->thread;
	line.tid = spike->tid;
	line.frees = (struct log_optional){(int64_t)spike->frees, true};
	line.faults = (struct log_optional){(int64_t)spike->faults, spike->has_faults != 0};
	line.is_timed = r->identity->mode >= MODE_FULL && !r->identity->bypassed;
	if (line.is_timed)
		line.allocator_ns = weighted_scaled(spike->allocator_ticks, ticks_to_ns(r, 1));
	log_write(&r->out, LOG_SPIKE, &line);
	for (uint32_t step = 0; step < count; step++)
		render_step(r, spike, step);
	return true;
}

void render_spikes(struct rendering *r)
{
	struct record_view *view = &r->view;
	RECORD_EACH (const struct record_spikes, list, view, view->record->spikes, next) {
		struct log_spike line = {
		        .name = record_name_text(view, list->name),
		        .seen = rise_between(AS_OF(r, THEN, list)->seen, list->seen)};
		/* Only the first line of a name carries the count. */
		for (size_t i = 0; i < SPIKES_KEPT; i++)
			if (render_spike(r, line, list->kept[span_of(r)][i]))
				line.seen = 0;
	}
}
