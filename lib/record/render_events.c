/* What is kept by name or by moment: flat times, histograms, counters, stalls, traces and spikes.
 */
#include "record/render.h"

#include <string.h>

static void begin_named(const struct rendering *r, const char *record, record_offset name)
{
	put_text(r->out, record);
	field_text(r->out, "name", record_name_text(r->view, name));
}

static void end_threaded(const struct rendering *r, uint32_t thread)
{
	field_unsigned(r->out, "thread", thread);
	line_end(r->out);
}

static void render_histogram(const struct rendering *r, const struct record_flat *flat)
{
	const char *separator = "";
	field_unsigned(r->out, "max_ns", flat->longest_ns);
	field_key(r->out, "histogram");
	RECORD_EACH (const struct record_octave, octave, r->view, flat->octaves, next) {
		for (uint32_t i = 0; i < OCTAVE_BUCKETS; i++) {
			if (!octave->counts[i])
				continue;
			put_text(r->out, separator);
			put_unsigned(r->out, histogram_floor(octave->first_bucket + i));
			put_text(r->out, ":");
			put_unsigned(r->out, octave->counts[i]);
			separator = ",";
		}
	}
}

static void render_flats(const struct rendering *r, const struct record_thread *thread)
{
	RECORD_EACH (const struct record_flat, flat, r->view, thread->flats, next) {
		const uint64_t open = flat->depth ? rise_between(flat->since, r->now) : 0;
		const uint64_t ticks = rise_between(flat->baseline, flat->ticks + open);
		if (!ticks)
			continue;
		begin_named(r, "wall.flat", flat->name);
		field_unsigned(r->out, "inclusive_ns", render_ns(r, ticks));
		if (flat->longest_ns)
			render_histogram(r, flat);
		end_threaded(r, thread->index);
	}
}

void field_counter(struct line_writer *out, enum kind kind, const int64_t *key,
                   const struct record_amounts *amounts)
{
	field_text(out, "kind", kind_names[kind]);
	if (key)
		field_signed(out, "key", *key);
	field_unsigned(out, "count", amounts->count);
	field_unsigned(out, "total", amounts->total);
	field_unsigned(out, "max", amounts->max);
}

static void render_counters(const struct rendering *r, const struct record_thread *thread)
{
	RECORD_EACH (const struct record_counter, counter, r->view, thread->counters, next) {
		const struct record_amounts *amounts = &counter->sides[r->record->side % 2].amounts;
		if (!amounts->count)
			continue;
		begin_named(r, "wall.counter", counter->name);
		field_counter(r->out, counter->kind % KINDS, counter->keyed ? &counter->key : NULL,
		              amounts);
		end_threaded(r, thread->index);
	}
}

static void render_stalls(const struct rendering *r, const struct record_thread *thread)
{
	for (const struct record_stall *stall = thread->stalls;
	     stall < thread->stalls + RECORD_STALLS; stall++) {
		const struct record_cell *cell = record_at(r->view, stall->cell, sizeof *cell);
		if (!stall->ticks || !cell)
			continue;
		put_text(r->out, "wall.stall");
		render_location(r, cell, NULL);
		field_text(r->out, "op", op_names[stall->op % OPS]);
		field_unsigned(r->out, "duration_ns", render_ns(r, stall->ticks));
		field_nonzero(r->out, "bytes", stall->bytes);
		end_threaded(r, thread->index);
	}
}

static void field_start(const struct rendering *r, uint64_t ticks)
{
	field_unsigned(r->out, "start_ns",
	               render_ns(r, rise_between(r->record->identity.start_ticks, ticks)));
}

static void render_trace(const struct rendering *r, const struct record_thread *thread)
{
	const struct record_event *ring =
	        record_at(r->view, thread->trace, RECORD_TRACE_EVENTS * sizeof *ring);
	const uint64_t count = thread->trace_events;
	const uint64_t dropped = count > RECORD_TRACE_EVENTS ? count - RECORD_TRACE_EVENTS : 0;
	if (!ring)
		return;
	put_text(r->out, "wall.trace");
	field_unsigned(r->out, "dropped", dropped);
	end_threaded(r, thread->index);
	for (uint64_t i = dropped; i < count; i++) {
		const struct record_event *event = &ring[i % RECORD_TRACE_EVENTS];
		begin_named(r, "wall.event", event->name);
		field_text(r->out, "kind", kind_names[event->kind % KINDS]);
		field_start(r, event->start);
		/* Both ends are rounded alike, so that intervals still nest. */
		const uint64_t start = rise_between(r->record->identity.start_ticks, event->start);
		field_unsigned(r->out, "duration_ns",
		               render_ns(r, start + event->ticks) - render_ns(r, start));
		end_threaded(r, thread->index);
	}
}

void render_events(const struct rendering *r, const struct record_thread *thread)
{
	render_flats(r, thread);
	render_counters(r, thread);
	render_stalls(r, thread);
	render_trace(r, thread);
}

static void render_step(const struct rendering *r, const struct record_spike *spike, uint32_t index)
{
	const struct record_step *step = &spike->steps[index];
	put_text(r->out, "wall.step");
	field_text(r->out, "name", step->name ? record_name_text(r->view, step->name) : "(others)");
	field_unsigned(r->out, "parent", step->parent < index ? step->parent : 0);
	field_unsigned(r->out, "calls", step->calls);
	field_unsigned(r->out, "inclusive_ns", render_ns(r, step->inclusive));
	field_unsigned(r->out, "exclusive_ns", render_ns(r, step->exclusive));
	field_nonzero(r->out, "allocations", step->allocations);
	field_nonzero(r->out, "stalls", step->stalls);
	field_nonzero(r->out, "stall_ns", render_ns(r, step->stall_ticks));
	if (step->label && step->label <= RECORD_SPIKE_LABELS) {
		char label[RECORD_LABEL_BYTES + 1] = "";
		memcpy(label, spike->labels[step->label - 1], RECORD_LABEL_BYTES);
		field_text(r->out, "label", label);
	}
	line_end(r->out);
}

void render_spikes(const struct rendering *r)
{
	RECORD_EACH (const struct record_spikes, list, r->view, r->record->spikes, next) {
		uint64_t seen = list->seen;
		for (size_t i = 0; i < SPIKES_KEPT; i++) {
			const struct record_spike *spike =
			        record_at(r->view, list->kept[i], sizeof *spike);
			const uint32_t count = spike ? spike->count : 0;
			if (!count || !record_at(r->view, list->kept[i],
			                         sizeof *spike + count * sizeof *spike->steps))
				continue;
			begin_named(r, "wall.spike", list->name);
			field_unsigned(r->out, "duration_ns",
			               render_ns(r, spike->steps[0].inclusive));
			field_unsigned(r->out, "limit_ns", render_ns(r, spike->limit));
			field_start(r, spike->start);
			field_nonzero(r->out, "seen", seen);
			end_threaded(r, spike->thread);
			seen = 0;
			for (uint32_t step = 0; step < count && step < RECORD_SPIKE_STEPS; step++)
				render_step(r, spike, step);
		}
	}
}
