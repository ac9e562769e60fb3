#include "attach/routing.h"

#include "attach/search.h"
#include "attach/window.h"
#include "cli/terminal.h"
#include "inject/inject.h"
#include "reader/directory.h"
#include "reader/record_file.h"

/* One that is routed already may have loaded more libraries since. */
static bool needs_routing(pid_t pid)
{
	g_auto(FoundRecord) found;
	return find_record_of(pid, &found, NULL) &&
	       (found.is_injected || (found.fd < 0 && !found.has_library));
}

static bool runs_same_program(pid_t a, pid_t b)
{
	g_autofree char *first = g_strdup_printf("/proc/%d/exe", a),
	                *second = g_strdup_printf("/proc/%d/exe", b);
	return is_same_file(first, second);
}

bool routing_begin(pid_t root, GError **error)
{
	if (!needs_routing(root))
		return true;
	if (!inject_route(root, true, error))
		return false;
	g_autoptr(GArray) roots = g_array_new(false, false, sizeof root);
	g_array_append_val(roots, root);
	g_autoptr(GArray) descendants = find_descendants(roots);
	EACH_VALUE (const pid_t, pid, descendants) {
		g_autoptr(GError) problem = NULL;
		if (runs_same_program(root, *pid) && needs_routing(*pid) &&
		    !inject_route(*pid, true, &problem) && runs_same_program(root, *pid))
			say("its descendant %d is left out: %s", *pid, problem->message);
	}
	return true;
}

static bool is_routed_for_nobody(pid_t pid)
{
	g_auto(FoundRecord) found;
	struct record header;
	if (!find_record_of(pid, &found, NULL) || !found.is_injected || found.fd < 0)
		return false;
	return !record_read_header(found.fd, &header) || header.window.until < ticks_of(&header);
}

static void route_back(const GArray *pids)
{
	EACH_VALUE (const pid_t, pid, pids) {
		g_autoptr(GError) error = NULL;
		if (is_routed_for_nobody(*pid) && !inject_route(*pid, false, &error) &&
		    is_routed_for_nobody(*pid))
			say("pid %d goes on through wallprof, at the cost of the preload: %s", *pid,
			    error->message);
	}
}

/* A child is born as its parent is, so the parents come first. */
void routing_end(const GArray *pids)
{
	route_back(pids);
	g_autoptr(GArray) descendants = find_descendants(pids);
	route_back(descendants);
}
