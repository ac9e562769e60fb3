#include "runtime/long_jump.h"

#include "base/side_stack.h"
#include "scopes/context.h"
#include "stacks/unwinders.h"
#include "store/modules.h"

#include <link.h>
#include <unwind.h>

enum { CHECKS_SKIPPED_IN_DOUBT = 255 };

struct search {
	bool has_left_wallprof, is_nested, reached_end;
};

/* The stack starts with the present call's frames. Any later frame of wallprof's is the busy code.
 * A watcher that ends in a tail call leaves no frame between the two. */
static bool visit_frame(void *address, void *data)
{
	struct search *const search = data;
	const struct link_map *const map = modules_map_of(address);
	if (map && map->l_ld == _DYNAMIC)
		search->is_nested =
		        search->has_left_wallprof ||
		        _Unwind_FindEnclosingFunction(address) == (void *)context_tell_watcher;
	else
		search->has_left_wallprof = true;
	search->reached_end = !address;
	return !search->is_nested;
}

static void search_stack(void *search)
{
	libgcc_each_frame(visit_frame, search);
}

void long_jump_check(void)
{
	struct search search = {0};
	if (self.cell == &detached_cell) /* wallprof is running a job of its own. */
		return;
	if (self.jump_checks_to_skip) {
		self.jump_checks_to_skip--;
		return;
	}
	/* The walk must not come back here, should it allocate. */
	self.jump_checks_to_skip = CHECKS_SKIPPED_IN_DOUBT;
	side_stack_run(search_stack, &search, JOB_BRIEF);
	if (search.is_nested || search.reached_end)
		self.jump_checks_to_skip = 0;
	if (search.reached_end)
		thread_leave();
}
