#include "sites/runtime_blocks.h"

#include "symbols/function_names.h"

#include <math.h>

/* These parts of glibc's source set up state for the whole process. */
static const char state_sources[] =
        "*libio/*filedoalloc.c|*locale/setlocale.c|*locale/findlocale.c|*intl/*|"
        "*iconv/gconv_conf.c|*wcsmbs/wcsmbsload.c|*nss/nss_*|*nss/getXX*yYY.c|*time/tz*|"
        "*stdlib/setenv.c|*stdlib/cxa_atexit.c";

/* libc allocates a caller's result within a call or two, and its own state further down. */
enum { OWN_STATE_DEPTH = 4 };
/* State is set up once. More blocks than this come from objects that the program left open. */
enum { MOST_STATE_BLOCKS = 64 };

static bool has_few_blocks(const struct profile *profile, const struct stack *stack)
{
	const struct weighted blocks = stack->measures[SITE_ALLOCATIONS];
	const double processes = fmax(profile->processes->len, 1);
	return blocks.sum - Z_95 * sqrt(blocks.variance) <= MOST_STATE_BLOCKS * processes;
}

/* Looks at the frames between the allocator and the first of the program's. */
bool is_kept_by_runtime(const struct profile *profile, const struct stack *stack)
{
	static char **sources;
	if (stack->measures[SITE_LIVE].sum < 1 || !stack_frame(stack, 0)->in_runtime)
		return false;
	if (stack_is_all_runtime(stack))
		return true;
	bool is_state = false;
	guint depth_without_lines = 0;
	EACH_VALUE (const struct named_frame, frame, stack->frames) {
		if (!frame->in_runtime)
			break;
		if (g_str_has_prefix(frame->module, "ld-linux"))
			return true;
		/* This allocates the standard streams' buffers, in code that files use too. */
		is_state |= g_str_equal(frame->symbol.function, "std::ios_base::sync_with_stdio");
		if (!g_str_has_prefix(frame->module, "libc.so"))
			continue;
		is_state |= matches_any(state_sources, &sources, frame->symbol.file);
		if (!*frame->symbol.file)
			depth_without_lines++;
	}
	return (is_state || depth_without_lines >= OWN_STATE_DEPTH) &&
	       has_few_blocks(profile, stack);
}
