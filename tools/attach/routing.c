#include "attach/routing.h"

#include "attach/attached.h"
#include "attach/search.h"
#include "cli/terminal.h"
#include "inject/inject.h"
#include "launch/preload.h"
#include "proc/mappings.h"
#include "proc/process.h"
#include "reader/directory.h"
#include "recover/injected_records.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>

/* Only the process's user can open `environ`, so nobody else can hold the lock. The wait has an
 * end, since a command may be stopped while it holds it. */
static void lock_root(struct routing *routing)
{
	enum { TRIES = 4000, WAIT_US = 5000 };
	routing->lock_fd = open_process_file(OUR_PROC, routing->root, "environ", O_RDONLY);
	for (int tries = TRIES;
	     tries && flock(routing->lock_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
	     tries--)
		g_usleep(WAIT_US);
}

void routing_unlock(struct routing *routing)
{
	if (routing->lock_fd >= 0)
		close(routing->lock_fd);
	routing->lock_fd = -1;
}

/* The lease is read from the host's memory, since its record's file may be gone. */
static bool is_watched(const struct found_record *found)
{
	const int fd =
	        found->address ? open_process_file(OUR_PROC, found->tid, "mem", O_RDONLY) : -1;
	if (fd < 0)
		return false;
	const bool is_renewed = lease_is_renewed(fd, found->address, &(uint64_t){0});
	close(fd);
	return is_renewed;
}

static bool has_preload_record(const struct found_record *found)
{
	return found->fd >= 0 && !found->is_injected;
}

static bool needs_routing(pid_t pid)
{
	g_auto(FoundRecord) found;
	return find_record_of(pid, &found, NULL) && !has_preload_record(&found);
}

/* A host that was left routed is routed back first, so that it makes its record's file anew. */
static bool route(pid_t pid, GError **error)
{
	g_auto(FoundRecord) found;
	if (!find_record_of(pid, &found, error))
		return false;
	if (is_watched(&found))
		return FAIL(error, WATCHED_BY_ANOTHER);
	/* A preloaded library that is off has no record. That is the reason, and not a missing
	 * permission to look further. */
	if (found.has_library && !inject_route(pid, false, found.is_injected ? error : NULL))
		return found.is_injected ? false : FAIL(error, LOADED_BUT_OFF);
	return inject_route(pid, true, error);
}

static void route_back(const GArray *pids, guint first)
{
	for (guint i = first; i < pids->len; i++) {
		const pid_t pid = g_array_index(pids, pid_t, i);
		g_autoptr(GError) error = NULL;
		g_auto(FoundRecord) before, after = {.fd = -1, .directory_fd = -1};
		if (find_record_of(pid, &before, NULL) && before.has_library &&
		    !has_preload_record(&before) && !is_watched(&before) &&
		    !inject_route(pid, false, &error) && find_record_of(pid, &after, NULL) &&
		    after.is_injected)
			say("pid %d goes on through wallprof, at the cost of the preload: %s", pid,
			    error->message);
	}
}

/* A child is born as its parent is, so the parents come first. */
static void route_family_back(struct routing *routing, GArray *pids)
{
	routing_unlock(routing);
	lock_root(routing);
	route_back(pids, 0);
	const guint parents = pids->len;
	add_descendants(pids);
	route_back(pids, parents);
	routing_unlock(routing);
	remove_ended_injected_records(routing->root_fd);
}

/* The guardian has its own session and name, so that what kills the command spares it. */
static void guard(int command_fd, void *context)
{
	struct routing *routing = context;
	prctl(PR_SET_PDEATHSIG, 0L);
	prctl(PR_SET_NAME, "attach-guardian");
	setsid();
	signal(SIGPIPE, SIG_IGN);
	(void)!write(command_fd, "", 1);
	(void)!read(command_fd, &(char){0}, 1);
	/* Meanwhile the lease runs out, and a thread that was sent into the stub comes back. */
	g_usleep(LEASE_NS / 1000);
	g_autoptr(GArray) roots = pids_of(routing->root);
	route_family_back(routing, roots);
}

static void start_guardian(struct routing *routing)
{
	library_build(); /* An upgrade may replace the library before the guardian needs this. */
	routing->guardian = sidecar_start(guard, routing);
	if (routing->guardian.pid)
		(void)!read(routing->guardian.fd, &(char){0}, 1);
}

static bool runs_same_program(pid_t a, pid_t b)
{
	g_autofree char *first = thread_path(a, "exe"), *second = thread_path(b, "exe");
	return is_same_file(first, second);
}

bool routing_begin(struct routing *routing, pid_t root, struct lacks *lacks, GError **error)
{
	*routing = (struct routing){.root = root, .root_fd = open_root_of(root), .lock_fd = -1};
	if (!needs_routing(root))
		return true;
	start_guardian(routing);
	lock_root(routing);
	routing->is_routed = route(root, error);
	if (!routing->is_routed)
		return false;
	g_autoptr(GArray) descendants = pids_of(root);
	add_descendants(descendants);
	g_array_remove_index(descendants, 0);
	EACH_VALUE (const pid_t, pid, descendants) {
		g_autoptr(GError) problem = NULL;
		if (runs_same_program(root, *pid) && needs_routing(*pid) &&
		    !route(*pid, &problem) && runs_same_program(root, *pid))
			lacks_note_left_out(lacks, *pid, PROBLEM_LEFT_OUT, problem->message);
	}
	return true;
}

void routing_end(struct routing *routing, GArray *pids)
{
	if (routing->is_routed)
		route_family_back(routing, pids);
	routing_unlock(routing);
	sidecar_signal(routing->guardian, SIGKILL);
	sidecar_finish(routing->guardian);
	if (routing->root_fd >= 0)
		close(routing->root_fd);
}
