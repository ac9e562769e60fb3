#include "linked/plan_source.h"

#include "base/config.h"
#include "base/elf_module.h"
#include "base/inherited_filter.h"
#include "base/system.h"
#include "store/module_path.h"

#include <errno.h>
#include <fcntl.h>

enum { PATIENCE_S = 3 };

/* A stop and a continue end a wait that has a time limit, even while signals are blocked. */
static long receive(long fd, struct plan *plan)
{
	long size;
	while ((size = sys(recvfrom, fd, plan, sizeof *plan)) == -EINTR)
		;
	return size;
}

/* Anyone can take an abstract address once the launcher has gone, and a plan is code. */
static bool connect_to_launcher(long fd)
{
	const struct sockaddr_un address = plan_address(config.run);
	const struct timeval patience = {.tv_sec = PATIENCE_S};
	struct ucred peer;
	return sys(setsockopt, fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
	       sys(setsockopt, fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
	       sys(connect, fd, &address, sizeof address) == 0 &&
	       sys(getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) ==
	               0 &&
	       peer.uid == sys(geteuid, 0);
}

/* These are all the calls on a socket, made so that they have no effect. */
static bool try_calls(void)
{
	sys(close, sys(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
	sys(setsockopt, -1);
	sys(getsockopt, -1);
	sys(connect, -1);
	sys(sendto, -1);
	sys(recvfrom, -1);
	return true;
}

static void describe(const struct link_map *map, struct plan_request *request)
{
	struct stat status;
	module_path(map, request->path);
	elf_build_id(map, request->build, sizeof request->build);
	if (!*request->build && sys(newfstatat, AT_FDCWD, request->path, &status) == 0)
		put_file_stamp(&WRITER(request->build), &status);
}

bool plans_fetch(const struct link_map *map,
                 void (*take)(const struct link_map *map, const struct plan *plan))
{
	static enum { UNTRIED, WORTH_ASKING, HOPELESS } state;
	if (state == UNTRIED)
		state = attempt_safely(try_calls) ? WORTH_ASKING : HOPELESS;
	if (state == HOPELESS)
		return false;
	struct plan_request request = {.plan_bytes = sizeof(struct plan)};
	describe(map, &request);
	const long fd = sys(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return false;
	struct plan plan;
	long size = 0;
	if (connect_to_launcher(fd) &&
	    sys(sendto, fd, &request, sizeof request, MSG_NOSIGNAL) == sizeof request)
		while ((size = receive(fd, &plan)) == sizeof plan && *plan.allocator.name)
			take(map, &plan);
	sys(close, fd);
	if (size == -EAGAIN)
		state = HOPELESS;
	return size == sizeof plan;
}
