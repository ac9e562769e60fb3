#include "run/flag_switch.h"

enum { BUSY_NS_PER_ALLOCATION = 1000 };

/* Long calls are measured poorly with the switch. Past this share of the time, it stays on. */
static const double most_long_share = 0.05;

static bool turn(struct flag_switch *state, struct record_view *view, bool off)
{
	struct record_switch *entries = record_at(view, view->record->flag_switch, sizeof *entries);
	if (!entries)
		return false;
	for (size_t i = 0; i < SWITCHED_ENTRIES; i++)
		__atomic_store_n(&entries->call[i], off ? entries->plain[i] : entries->flagged[i],
		                 __ATOMIC_RELAXED);
	state->is_off = off;
	return true;
}

bool flag_switch_before_look(struct flag_switch *state, struct record_view *view)
{
	if (!state->is_off)
		return false;
	state->earlier = state->earlier ? state->earlier : g_hash_table_new(NULL, NULL);
	RECORD_EACH (struct record_thread, thread, view, view->record->threads, next)
		if (thread->in_allocator == FLAG_INSIDE_SWITCHED)
			g_hash_table_add(state->earlier, thread);
	turn(state, view, false);
	const uint64_t now = monotonic_ns();
	state->off_ns += (double)(now - state->changed_at);
	view->record->unflagged_ns += now - state->changed_at;
	state->changed_at = now;
	return true;
}

double flag_switch_weigh(struct flag_switch *state, const struct record_thread *thread,
                         enum flag flag, double weight_ns)
{
	if (flag != FLAG_INSIDE_SWITCHED || !state->earlier || state->on_ns == 0 ||
	    !g_hash_table_contains(state->earlier, thread))
		return weight_ns;
	const double ns = weight_ns * (1 + state->off_ns / state->on_ns);
	state->long_ns += ns;
	return ns;
}

void flag_switch_after_look(struct flag_switch *state, struct record_view *view)
{
	const uint64_t now = monotonic_ns();
	const double age_ns = (double)(now - view->record->identity.start_monotonic_ns);
	if (state->earlier)
		g_hash_table_remove_all(state->earlier);
	if (state->changed_at)
		state->on_ns += (double)(now - state->changed_at);
	const bool rests =
	        state->may_rest && state->is_busy && state->long_ns < most_long_share * age_ns;
	state->changed_at = rests && turn(state, view, true) ? now : 0;
}

void flag_switch_note_calls(struct flag_switch *state, uint64_t allocations, uint64_t ns)
{
	state->is_busy = allocations > ns / BUSY_NS_PER_ALLOCATION;
}

void flag_switch_deinit(struct flag_switch *state)
{
	g_clear_pointer(&state->earlier, g_hash_table_unref);
}
