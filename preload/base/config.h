/* The settings from the WALLPROF_* variables. They are copied at the start, because a host may
 * clear its environment later. wallprof(7) describes each one. */
#pragma once

#include "base/arch.h"

enum verbosity { VERBOSE_STAGES = 1, VERBOSE_SCOPES = 2, VERBOSE_SPIKES = 4 };

extern HIDDEN struct config {
	enum mode mode;
	enum stacks stacks;
	uint32_t verbose;
	uint32_t period; /* With 0, weights follow the calls and the budget. */
	bool trace;
	bool is_injected; /* `wallprof attach` has loaded the library, and no variable applies. */
	uint64_t run;     /* This is the number of a `wallprof run`, or 0. */
	uint64_t spike_us;
	const char *out, *events, *wrap, *temporary_directory; /* They may be null. */
} config;

void config_read(void);

/* One item of a comma list, without its spaces. Commas inside brackets do not end it. */
struct list_item {
	const char *text;
	size_t length;
};

/* Moves `list` past its next item. Returns false if there is none. */
bool list_next(const char **list, struct list_item *item);
bool list_item_is(struct list_item item, const char *text);
