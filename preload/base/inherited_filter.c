#include "base/inherited_filter.h"

#include "base/system.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static bool attempt_in_child(bool (*attempt)(void))
{
	const long child = sys(clone, CLONE_UNTRACED);
	if (child == 0) {
		sys(prctl, PR_SET_DUMPABLE, 0);
		sys(exit_group, !attempt());
	}
	int status = -1;
	return child > 0 && sys(wait4, child, &status, __WCLONE) == child && status == 0;
}

bool attempt_safely(bool (*attempt)(void))
{
	uint64_t mask;
	if (sys(prctl, PR_GET_SECCOMP) != SECCOMP_MODE_FILTER)
		return attempt();
	if (!system_block_signals(&mask))
		return false;
	const bool works = attempt_in_child(attempt);
	system_restore_signals(mask);
	return works;
}
