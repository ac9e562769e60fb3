/* The WALLPROF_* variables, read once: a host may clear its environment later. */
#pragma once

#include "base/arch.h"
#include "record/record.h"

enum unwinder { UNWINDER_AUTO, UNWINDER_LIBUNWIND, UNWINDER_LIBGCC };
enum verbosity { VERBOSE_STAGES = 1, VERBOSE_SCOPES = 2, VERBOSE_SPIKES = 4 };

extern HIDDEN struct config {
	enum mode mode;
	enum stacks stacks;
	enum unwinder unwinder;
	uint32_t verbose;
	uint32_t period; /* 0: hold a budget */
	bool trace;
	bool observed; /* `wallprof run` is watching */
	uint64_t spike_us;
	const char *out, *events, *wrap, *temporary_directory; /* null where unset */
} config;

void config_read(void);
/* Finds the next item of a comma list, trimmed; commas in brackets do not count. */
bool list_next(const char **list, const char **item, size_t *length);
