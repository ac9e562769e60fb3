#include "runtime/long_jump.h"

#include "scopes/context.h"
#include "stacks/eh_frame.h"
#include "stacks/walker.h"
#include "store/modules.h"

#include <link.h>

enum { CHECKS_SKIPPED_IN_DOUBT = 255, FRAMES_SEARCHED = 1 << 20 };

enum finding { STILL_BUSY, ABANDONED, IN_DOUBT };

/* The stack starts with the present call's frames. Any later frame of wallprof's is the busy code.
 * A watcher that ends in a tail call leaves no frame between the two. */
static enum finding search_stack(void)
{
	struct cursor cursor = walk_begin();
	bool has_left_wallprof = false;
	for (uint32_t depth = 0; depth < FRAMES_SEARCHED; depth++) {
		const enum step step = walk_step(&cursor);
		if (step != STEP_TAKEN)
			return step == STEP_AT_OUTERMOST ? ABANDONED : IN_DOUBT;
		const struct link_map *const map = modules_map_of((const void *)cursor.address);
		if (!map || map->l_ld != _DYNAMIC)
			has_left_wallprof = true;
		else if (has_left_wallprof ||
		         eh_frame_function(cursor.address - 1) == (uintptr_t)context_tell_watcher)
			return STILL_BUSY;
	}
	return IN_DOUBT;
}

void long_jump_check(void)
{
	if (self.cell == &detached_cell) /* wallprof is running a job of its own. */
		return;
	if (self.jump_checks_to_skip) {
		self.jump_checks_to_skip--;
		return;
	}
	const enum finding finding = search_stack();
	if (finding == IN_DOUBT)
		self.jump_checks_to_skip = CHECKS_SKIPPED_IN_DOUBT;
	else if (finding == ABANDONED)
		thread_leave();
}
