/* Spares a busy process the cost of the flag between looks. The observer switches its fast paths to
 * the flag shortly before each look, and back afterwards.
 *
 * A call that began with the switch off is not seen. To make up for it, one that is still running
 * from an earlier look counts for as many more as the switch was off longer than on. */
#pragma once

#include "record/view.h"

#include <glib.h>

struct flag_switch {
	bool is_busy; /* The process makes calls so fast that the flag costs more than the switch.
	               */
	bool may_rest, is_off;
	uint64_t changed_at;
	double on_ns, off_ns; /* These sum the cycles so far. */
	double long_ns;       /* This much time was found in calls from an earlier look. */
	GHashTable *earlier;  /* It has the threads that were in such a call, or is null. */
};

/* Call this a little before a look. Returns true if the switch was off. */
bool flag_switch_before_look(struct flag_switch *state, struct record_view *view);
/* Returns the time that a hit stands for. */
double flag_switch_weigh(struct flag_switch *state, const struct record_thread *thread,
                         enum flag flag, double weight_ns);
void flag_switch_after_look(struct flag_switch *state, struct record_view *view);
void flag_switch_note_calls(struct flag_switch *state, uint64_t allocations, uint64_t ns);
void flag_switch_deinit(struct flag_switch *state);
