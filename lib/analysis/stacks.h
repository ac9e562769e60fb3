/* Sites with their frames named, and the frame in each that a user would want to see. */
#pragma once

#include "analysis/symbols.h"

struct named_frame {
	struct symbol symbol; /* the function is module+offset where it has no name */
	const char *module;   /* a file name */
	uint64_t offset;
	bool inlined;
};

struct stack {
	const struct node *node;
	GArray *frames; /* of struct named_frame, innermost first; never empty */
	guint site;     /* the first frame that is not an allocation wrapper */
	struct weighted measures[SITE_MEASURES];
};

/* A table of sites shows none of libc's frames, whose debug file takes longest to load. */
enum naming { NAME_ALL_FRAMES, NAME_SITES };

/* An array of struct stack, one for each of the profile's sites. */
GPtrArray *profile_stacks(struct profile *profile, struct symbolizer *symbolizer,
                          enum naming naming);
/* In libc, the C++ library or the loader. */
bool frame_is_runtime(const struct named_frame *frame);
void measures_add(struct weighted *sums, const struct weighted *measures);

static inline const struct named_frame *stack_frame(const struct stack *stack, guint index)
{
	return index < stack->frames->len ? &g_array_index(stack->frames, struct named_frame, index)
	                                  : NULL;
}
