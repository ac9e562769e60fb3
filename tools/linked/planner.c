#include "linked/planner.h"

#include "profile/profile.h"

#include <poll.h>
#include <unistd.h>

bool planner_listen(struct planner *planner)
{
	const struct sockaddr_un address = plan_address(planner->options.run);
	planner->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (planner->listener < 0)
		return false;
	if (bind(planner->listener, (const struct sockaddr *)&address, sizeof address) == 0 &&
	    listen(planner->listener, SOMAXCONN) == 0)
		return true;
	close(planner->listener);
	return false;
}

/* Another user must not have us open files. A host that has been stopped must not hold up the rest.
 */
static bool receive_request(int host, struct plan_request *request)
{
	const struct timeval patience = {.tv_sec = 1};
	struct ucred peer;
	if (getsockopt(host, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
	    peer.uid != geteuid())
		return false;
	setsockopt(host, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
	return recv(host, request, sizeof *request, 0) == sizeof *request &&
	       request->plan_bytes == sizeof(struct plan) &&
	       !request->build[sizeof request->build - 1] &&
	       !request->path[sizeof request->path - 1];
}

static void answer(int host, const struct plan_options *options, GHashTable *known)
{
	struct plan_request request;
	if (!receive_request(host, &request))
		return;
	g_autofree char *key = g_strconcat(request.build, " ", request.path, NULL);
	GArray *plans = g_hash_table_lookup(known, key);
	if (!plans) {
		plans = make_plans(&request, options);
		if (!plans)
			return;
		g_array_append_vals(plans, &(struct plan){0}, 1);
		g_hash_table_insert(known, g_steal_pointer(&key), plans);
	}
	EACH_VALUE (const struct plan, plan, plans)
		send(host, plan, sizeof *plan, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void planner_run(int stop_fd, void *data)
{
	const struct planner *planner = data;
	g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
	                                                    (GDestroyNotify)g_array_unref);
	struct pollfd events[] = {{.fd = stop_fd, .events = POLLIN},
	                          {.fd = planner->listener, .events = POLLIN}};
	while (poll(events, COUNT_OF(events), -1) > 0 && !events[0].revents) {
		const int host = accept4(planner->listener, NULL, NULL, SOCK_CLOEXEC);
		if (host < 0)
			return;
		answer(host, &planner->options, known);
		close(host);
	}
}
