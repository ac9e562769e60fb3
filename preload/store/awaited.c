#include "store/awaited.h"

#include "base/clock.h"
#include "base/system.h"
#include "log/text.h"
#include "store/paths.h"

#include <fcntl.h>

/* The images of one process take the next attempt while an earlier one's record is still there. */
enum { GENERATIONS = 16, ATTEMPTS = 4 };

/* A lease that is too far ahead dates from before the last boot. */
static bool is_leased(const char *path, uint32_t *parent)
{
	const long fd = sys(openat, AT_FDCWD, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	uint64_t until = 0;
	if (fd < 0)
		return false;
	sys(pread64, fd, &until, sizeof until, offsetof(struct record, control.until));
	sys(pread64, fd, parent, sizeof *parent, offsetof(struct record, identity.ppid));
	sys(close, fd);
	return until && until - clock_now() < clock_ticks(2.0 * LEASE_NS);
}

bool record_is_awaited(const char *path, uint32_t *holder)
{
	char relative[RECORD_PATH_BYTES];
	uint32_t pid = system_allows(SYS_close) ? (uint32_t)sys(getpid, 0) : 0;
	for (int generation = 0; pid && generation < GENERATIONS; generation++) {
		uint32_t parent = 0;
		__atomic_store_n(holder, pid, __ATOMIC_SEQ_CST);
		for (uint32_t attempt = 0; attempt < ATTEMPTS; attempt++) {
			struct writer out = WRITER(relative);
			put_bytes(&out, path, (size_t)(base_name(path) - path));
			paths_put_record_name(&out, pid, attempt);
			if (is_leased(writer_string(&out), &parent))
				return true;
		}
		pid = parent;
	}
	return false;
}
