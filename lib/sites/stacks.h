/* Call stacks with their frames named. A stack is one of a profile's sites, with a frame for each
 * inlined call too. Its call site is the frame that a user would want to see. */
#pragma once

#include "profile/profile.h"

#include <string.h>

/* This stands as the outermost frame of a stack whose own outer frames are not known. */
#define CUT_STACK_NAME "(outer frames cut)"

struct named_frame {
	struct symbol symbol;  /* the function is module+offset where it has no name */
	const char *name;      /* the function, and its qualifier in parentheses */
	const char *qualifier; /* null unless another function in the profile has the same name */
	const char *module;    /* a file name */
	struct address address;
	bool inlined;
	bool in_runtime; /* libc, the C++ library, the loader, or the mark of a cut stack */
};

struct stack {
	const struct site *source;
	const struct node *node;
	GArray *frames;       /* of struct named_frame, innermost first; never empty */
	guint site;           /* the first frame that is not an allocation wrapper */
	bool frees;           /* the call frees a block */
	bool kept_by_runtime; /* its blocks that are live at exit are not the program's */
	struct weighted measures[SITE_MEASURES];
};

/* A table of sites shows none of libc's frames, whose debug file takes longest to load. */
enum naming { NAME_ALL_FRAMES, NAME_SITES, NAME_NOTHING };

/* Returns an array of struct stack, one for each of the profile's sites. */
GPtrArray *profile_stacks(struct profile *profile, enum naming naming);

/* Names one site by itself, so its call site is its innermost frame. */
struct stack *stack_new(struct profile *profile, const struct site *site, enum naming naming);
void stack_free(void *stack);

/* Returns null past the outermost frame. */
static inline const struct named_frame *stack_frame(const struct stack *stack, guint index)
{
	return index < stack->frames->len ? &g_array_index(stack->frames, struct named_frame, index)
	                                  : NULL;
}

static inline bool frame_has_name(const struct named_frame *frame)
{
	return !strstr(frame->symbol.function, "+0x");
}

static inline bool stack_is_cut(const struct stack *stack)
{
	return g_str_equal(stack_frame(stack, stack->frames->len - 1)->symbol.function,
	                   CUT_STACK_NAME);
}

/* The linker puts the C library's entry point into the program itself. */
static inline bool frame_is_programs(const struct named_frame *frame)
{
	return !frame->in_runtime && strcmp(frame->symbol.function, "_start") != 0;
}

static inline bool stack_is_all_runtime(const struct stack *stack)
{
	EACH_VALUE (const struct named_frame, frame, stack->frames)
		if (frame_is_programs(frame))
			return false;
	return !stack_is_cut(stack);
}
