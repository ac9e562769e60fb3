#include "attach/family.h"

#include "attach/search.h"
#include "cli/terminal.h"
#include "inject/inject.h"
#include "observe/observer.h"
#include "proc/mappings.h"
#include "proc/process.h"
#include "proc/safe_open.h"
#include "reader/record_file.h"
#include "record/injection.h"
#include "recover/injected_records.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>

enum { RENEW_EVERY_NS = 100000000, SEARCH_EVERY_NS = 1000000000, REST_PER_SEARCH = 200 };
/* After a member ends, its next image or a child of it may take this long to appear. */
enum { SUCCESSOR_NS = 1000000000 };

static struct attached *member_with(const struct family *family, int fd)
{
	struct stat status = {0};
	fstat(fd, &status);
	EACH (struct attached, member, family->members)
		if (member->device == status.st_dev && member->inode == status.st_ino)
			return member;
	return NULL;
}

static void note_pid(struct family *family, const struct attached *member, uint64_t now)
{
	g_hash_table_insert(family->pids, GUINT_TO_POINTER(member->observed.record->identity.pid),
	                    GSIZE_TO_POINTER(now));
}

/* A record could claim any pid, and so draw that process's descendants into the family. */
static pid_t confirmed_pid_of(const struct attached *member)
{
	const pid_t pid = (pid_t)member->observed.record->identity.pid;
	g_autoptr(GArray) mappings = read_mappings(pid);
	EACH_VALUE (const struct mapping, mapping, mappings)
		if (mapping->inode == member->inode &&
		    g_str_has_suffix(mapping->path, RECORD_SUFFIX))
			return pid;
	return 0;
}

/* A child of fork has its parent's record until it first allocates. */
static bool add_member(struct family *family, int fd, pid_t pid, GError **error)
{
	if (member_with(family, fd))
		return true;
	struct attached *member = attached_new(fcntl(fd, F_DUPFD_CLOEXEC, 0), pid, family->proc,
	                                       family->window_start_ns, error);
	if (!member)
		return false;
	if (!pid && member->observed.shares_proc && g_str_equal(member->observed.proc, OUR_PROC))
		member->pid = confirmed_pid_of(member);
	g_ptr_array_add(family->members, member);
	note_pid(family, member, monotonic_ns());
	return true;
}

static bool is_complete(int fd)
{
	struct record header;
	return record_read_header(fd, &header) || header.checksum;
}

static void add_descendant(struct family *family, pid_t pid)
{
	EACH (const struct attached, member, family->members)
		if (member->pid == pid)
			return;
	g_autoptr(GError) error = NULL;
	g_auto(FoundRecord) found;
	if (find_record_of(pid, &found, &error) && found.fd >= 0 && is_complete(found.fd))
		add_member(family, found.fd, pid, &error);
	if (error && process_is_running(pid) &&
	    g_hash_table_add(family->refused, GINT_TO_POINTER(pid)))
		say("its descendant %d is left out: %s", pid, error->message);
}

static GArray *known_pids(const struct family *family)
{
	GArray *pids = g_array_new(false, false, sizeof(pid_t));
	if (family->root)
		g_array_append_val(pids, family->root);
	EACH (const struct attached, member, family->members)
		if (member->pid && member->pid != family->root)
			g_array_append_val(pids, member->pid);
	return pids;
}

static void search(struct family *family)
{
	const uint64_t start = monotonic_ns();
	g_autoptr(GArray) pids = known_pids(family);
	add_descendants(pids);
	if (family->routing.is_routed)
		remove_ended_injected_records(family->routing.root_fd);
	const uint64_t end = monotonic_ns();
	family->search_due = end + MAX(SEARCH_EVERY_NS, REST_PER_SEARCH * (end - start));
	if (family->root && !process_is_running(family->root))
		family->root = 0;
	EACH_VALUE (const pid_t, pid, pids)
		add_descendant(family, *pid);
}

/* The descriptors keep both directories in reach, even if the process ends. */
static void watch_directories(struct family *family, int directory_fd)
{
	family->proc_fd = open_other_proc(family->routing.root_fd);
	family->proc =
	        family->proc_fd >= 0 ? path_of_descriptor(family->proc_fd) : g_strdup(OUR_PROC);
	family->directory_fd = fcntl(directory_fd, F_DUPFD_CLOEXEC, 0);
	family->directory = path_of_descriptor(family->directory_fd);
	family->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	inotify_add_watch(family->inotify_fd, family->directory, IN_CREATE);
}

static void begin_window(struct family *family)
{
	family->log = g_string_new(NULL);
	family->run = (uint64_t)g_random_int() << 20 ^ (uint64_t)getpid();
	family->window_start_ns = (uint64_t)g_get_real_time() * 1000;
}

struct family *family_new(pid_t root)
{
	struct family *family = g_new(struct family, 1);
	*family =
	        (struct family){.root = root,
	                        .members = g_ptr_array_new_with_free_func(attached_free),
	                        .newcomers = g_ptr_array_new_with_free_func(observer_free_process),
	                        .pids = g_hash_table_new(NULL, NULL),
	                        .refused = g_hash_table_new(NULL, NULL),
	                        .directory_fd = -1,
	                        .proc_fd = -1};
	return family;
}

bool family_attach(struct family *family, GError **error)
{
	if (!routing_begin(&family->routing, family->root, error))
		return false;
	g_auto(FoundRecord) found;
	if (!find_record_of(family->root, &found, error))
		return false;
	if (found.fd < 0)
		return FAIL(error, LOADED_BUT_OFF);
	/* The program names the windows' files, so that is not left to the record. */
	g_autofree char *program = program_of(found.tid);
	family->program = g_path_get_basename(program ? program : "program");
	watch_directories(family, found.directory_fd);
	begin_window(family);
	if (!add_member(family, found.fd, family->root, error))
		return false;
	search(family);
	routing_unlock(&family->routing);
	struct record header;
	if (record_read_header(found.fd, &header) && *header.identity.unrouted)
		say(UNROUTED_TEXT "%s", header.identity.unrouted);
	return true;
}

/* Returns false if it is too early to say. */
static bool judge_newcomer(struct family *family, const struct observed *newcomer, uint64_t now)
{
	struct record header;
	if (!record_read_header(newcomer->fd, &header))
		return rise_between(newcomer->since, now) > SETUP_TIMEOUT_NS;
	if (g_hash_table_contains(family->pids, GUINT_TO_POINTER(header.identity.ppid)) ||
	    g_hash_table_contains(family->pids, GUINT_TO_POINTER(header.identity.pid)))
		add_member(family, newcomer->fd, 0, NULL);
	return true;
}

static gboolean is_forgotten(void *pid, void *seen_at, void *now)
{
	(void)pid;
	return *(uint64_t *)now > GPOINTER_TO_SIZE(seen_at) + SUCCESSOR_NS;
}

static void renew_leases(struct family *family, uint64_t now)
{
	family->renewed_at = now;
	for (guint i = family->members->len; i--;) {
		struct attached *member = family->members->pdata[i];
		note_pid(family, member, now);
		if (attached_renew(member))
			continue;
		say("another 'wallprof attach' has taken over pid %u",
		    member->observed.record->identity.pid);
		g_ptr_array_remove_index(family->members, i);
	}
	g_hash_table_foreach_remove(family->pids, is_forgotten, &now);
}

static void add_newcomers(struct family *family, uint64_t now)
{
	observer_add_new_records(family->inotify_fd, family->directory, family->newcomers);
	for (guint i = 0; i < family->newcomers->len;)
		if (judge_newcomer(family, family->newcomers->pdata[i], now))
			g_ptr_array_remove_index(family->newcomers, i);
		else
			i++;
}

bool family_look(struct family *family)
{
	const uint64_t now = monotonic_ns();
	for (guint i = family->members->len; i--;) {
		struct attached *member = family->members->pdata[i];
		if (observed_look(&member->observed, now))
			continue;
		attached_end_window(member, family->run, false, family->log);
		g_ptr_array_remove_index(family->members, i);
		family->emptied_at = now;
	}
	if (now - family->renewed_at > RENEW_EVERY_NS)
		renew_leases(family, now);
	add_newcomers(family, monotonic_ns());
	if (family->members->len || family->newcomers->len) {
		if (now > family->search_due)
			search(family);
		return true;
	}
	/* The process may be between two images. */
	if (family->root && process_is_running(family->root))
		add_descendant(family, family->root);
	else
		return false;
	return now - family->emptied_at < SUCCESSOR_NS;
}

GString *family_end_window(struct family *family)
{
	GString *log = family->log;
	const uint64_t run = family->run;
	add_newcomers(family, monotonic_ns());
	begin_window(family);
	for (guint i = 0; i < family->members->len;) {
		struct attached *member = family->members->pdata[i];
		const bool is_alive = observed_look(&member->observed, monotonic_ns());
		attached_end_window(member, run, is_alive, log);
		if (is_alive)
			i++;
		else
			g_ptr_array_remove_index(family->members, i);
	}
	return log;
}

void family_free(struct family *family)
{
	g_autoptr(GArray) pids = known_pids(family);
	g_ptr_array_unref(family->members);
	routing_end(&family->routing, pids);
	g_ptr_array_unref(family->newcomers);
	g_hash_table_unref(family->pids);
	g_hash_table_unref(family->refused);
	if (family->log)
		g_string_free(family->log, true);
	/* The inotify descriptor stays open. Closing it would wait some 10 ms for the kernel. */
	if (family->directory_fd >= 0)
		close(family->directory_fd);
	if (family->proc_fd >= 0)
		close(family->proc_fd);
	g_free(family->directory);
	g_free(family->proc);
	g_free(family->program);
	g_free(family);
}
