#include "attach/family.h"

#include "attach/search.h"
#include "cli/terminal.h"
#include "inject/inject.h"
#include "log/text.h"
#include "proc/mappings.h"
#include "proc/process.h"
#include "proc/safe_open.h"
#include "reader/record_file.h"
#include "record/injection.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { RENEW_EVERY_NS = 100000000, SEARCH_EVERY_NS = 1000000000, REST_PER_SEARCH = 200 };
/* After a member ends, its next image or a child of it may take this long to appear. */
enum { SUCCESSOR_NS = 1000000000 };

/* These descriptors are kept for /proc, new records and the window's file. */
enum { SPARE_DESCRIPTORS = 12 };

static bool has_member_with(const struct family *family, int fd)
{
	struct stat status = {0};
	fstat(fd, &status);
	EACH (const struct attached, member, family->members)
		if (member->device == status.st_dev && member->inode == status.st_ino)
			return true;
	return false;
}

static bool has_member(const struct family *family, pid_t pid)
{
	EACH (const struct attached, member, family->members)
		if (member->pid == pid)
			return true;
	return false;
}

static bool is_in_family(const struct family *family, uint32_t pid)
{
	return g_hash_table_contains(family->pids, GUINT_TO_POINTER(pid)) ||
	       g_hash_table_contains(family->absent, GUINT_TO_POINTER(pid));
}

/* A message calls a member by our id for it, and failing that by its own. */
static pid_t id_of(const struct attached *member)
{
	return member->pid ? member->pid : (pid_t)member->observed.record->identity.pid;
}

static void note_pid(struct family *family, uint32_t pid)
{
	g_hash_table_insert(family->pids, GUINT_TO_POINTER(pid), GSIZE_TO_POINTER(monotonic_ns()));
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

/* A member gets the lowest descriptor that is free, so the highest ones stay spare. */
static bool has_room_for(int fd)
{
	struct rlimit limit;
	const int lowest = dup(fd);
	return lowest >= 0 && close(lowest) == 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	       (rlim_t)lowest + SPARE_DESCRIPTORS < limit.rlim_cur;
}

#define NO_DESCRIPTOR "'wallprof attach' has too few file descriptors: raise 'ulimit -Hn'"

static bool add_member(struct family *family, int fd, pid_t pid, uint64_t since_ns, GError **error)
{
	struct attached *member =
	        attached_new(fcntl(fd, F_DUPFD_CLOEXEC, 0), pid, family->proc, since_ns, error);
	if (!member)
		return false;
	if (!pid && member->observed.shares_proc &&
	    g_str_equal(member->observed.memory.proc, OUR_PROC))
		member->pid = confirmed_pid_of(member);
	g_ptr_array_add(family->members, member);
	note_pid(family, member->observed.record->identity.pid);
	lacks_withdraw(family->lacks, id_of(member), PROBLEM_NOT_LOADED);
	return true;
}

static void note_how_it_ended(struct family *family, const struct attached *member)
{
	const struct record *record = member->observed.record;
	if (member->pid == family->routing.root && record->exit_status)
		lacks_note(family->lacks, member->pid, PROBLEM_FAILED,
		           "%s (pid %d) exited with status %u in the window", family->program,
		           member->pid, record->exit_status);
	if (record->identity.is_injected && record->state == RECORD_EXECED &&
	    member->pid != family->routing.root)
		lacks_note(family->lacks, id_of(member), PROBLEM_NOT_LOADED,
		           "descendant %d is left out since it became a program that wallprof is "
		           "not in",
		           id_of(member));
}

/* Logs a member's part of the window, and lets go of it if it has ended. */
static void end_window_of(struct family *family, struct attached *member, bool is_alive)
{
	const gsize logged = family->log->len;
	if (member->pid == family->routing.root) {
		member->children_cpu_ns = family->children_cpu_ns - family->logged_children_cpu_ns;
		family->logged_children_cpu_ns = family->children_cpu_ns;
	}
	attached_end_window(member, family->run, is_alive, family->log);
	if (family->log->len == logged)
		lacks_note(family->lacks, id_of(member), PROBLEM_LEFT_OUT,
		           "pid %d is left out: its record is damaged, or its disk is full",
		           id_of(member));
	if (is_alive)
		return;
	note_how_it_ended(family, member);
	g_ptr_array_remove(family->members, member);
	family->emptied_at = monotonic_ns();
}

static void look_at(struct family *family, struct attached *member, uint64_t now)
{
	if (!observed_look(&member->observed, now))
		end_window_of(family, member, false);
}

/* A newcomer counts from its start, and one that is older than this command is left to search().
 * One that has ended needs a descriptor only for a moment. */
static void take_newcomer(int fd, int directory, void *context)
{
	struct family *family = context;
	struct record header;
	const struct record_identity *identity = &header.identity;
	if (!record_read_header(fd, &header) ||
	    !(is_in_family(family, identity->ppid) || is_in_family(family, identity->pid) ||
	      is_in_family(family, header.left_for)))
		return;
	note_pid(family, identity->pid);
	if (!inbox_claim(family->inbox, fd, directory) || family->is_leaving ||
	    identity->start_ns < family->start_ns)
		return;
	g_autoptr(GError) error = NULL;
	if (!has_room_for(fd) && record_is_alive(fd))
		lacks_note_left_out(family->lacks, (pid_t)identity->pid, PROBLEM_DESCRIPTORS,
		                    NO_DESCRIPTOR);
	else if (!add_member(family, fd, 0, family->start_ns, &error))
		lacks_note_left_out(family->lacks, (pid_t)identity->pid, PROBLEM_LEFT_OUT,
		                    error->message);
	else
		look_at(family, family->members->pdata[family->members->len - 1], monotonic_ns());
}

static void take_newcomers(struct family *family)
{
	const enum collection collection = inbox_collect(family->inbox);
	const bool has_lapsed =
	        family->has_lapsed || monotonic_ns() - family->renewed_at > LEASE_NS;
	family->has_lapsed = false;
	if (collection == COLLECTED_SOME || (collection == COLLECTED_REST && has_lapsed))
		lacks_note(family->lacks, 0, PROBLEM_MISSED_CHILDREN,
		           "short-lived children may be missing: 'wallprof attach' %s",
		           collection == COLLECTED_REST
		                   ? "fell over a second behind, or a record was removed"
		                   : "ran out of file descriptors, or into a limit of inotify");
}

static bool is_complete(int fd)
{
	struct record header;
	return record_read_header(fd, &header) || header.checksum;
}

/* A process that has the library also has a record, except for a moment after a fork or an exec. */
static void note_no_record(struct family *family, pid_t pid, const struct found_record *found)
{
	g_autofree char *program = program_of(found->tid);
	if (program && !found->has_library)
		lacks_note(family->lacks, pid, PROBLEM_NOT_LOADED,
		           "descendant %d is left out: wallprof is not in %s", pid,
		           base_name(program));
	else if (program && g_hash_table_contains(family->absent, GINT_TO_POINTER(pid)))
		lacks_note_left_out(family->lacks, pid, PROBLEM_LEFT_OUT, LOADED_BUT_OFF);
}

/* A child of fork has its parent's record until it first allocates. */
static void add_descendant(struct family *family, pid_t pid)
{
	g_autoptr(GError) error = NULL;
	g_auto(FoundRecord) found;
	if (find_record_of(pid, &found, &error) && found.fd < 0)
		note_no_record(family, pid, &found);
	if (found.fd >= 0 && is_complete(found.fd) && !has_member_with(family, found.fd)) {
		inbox_claim(family->inbox, found.fd, found.directory_fd);
		if (has_room_for(found.fd))
			add_member(family, found.fd, pid, family->window_start_ns, &error);
		else
			lacks_note_left_out(family->lacks, pid, PROBLEM_DESCRIPTORS, NO_DESCRIPTOR);
	}
	if (error && process_is_running(pid))
		lacks_note_left_out(family->lacks, pid, PROBLEM_LEFT_OUT, error->message);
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

/* A child's time goes to the parent that waits for it, so the sum holds those that have ended too.
 */
static uint64_t children_cpu_ns_of(const GArray *pids, pid_t root)
{
	uint64_t ticks = 0;
	EACH_VALUE (const pid_t, pid, pids) {
		g_autofree char *stat = read_thread_file(*pid, "stat");
		ticks += stat_number(stat, STAT_CHILDREN_USER_TICKS) +
		         stat_number(stat, STAT_CHILDREN_SYSTEM_TICKS);
		if (*pid != root)
			ticks += stat_number(stat, STAT_USER_TICKS) +
			         stat_number(stat, STAT_SYSTEM_TICKS);
	}
	return ticks * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
}

static void search(struct family *family)
{
	const uint64_t start = monotonic_ns();
	if (family->root && !process_is_running(family->root))
		family->root = 0;
	g_autoptr(GArray) pids = known_pids(family);
	add_descendants(pids);
	const uint64_t cpu_ns = children_cpu_ns_of(pids, family->root), end = monotonic_ns();
	family->children_cpu_ns = MAX(family->children_cpu_ns, cpu_ns);
	family->search_due = end + MAX(SEARCH_EVERY_NS, REST_PER_SEARCH * (end - start));
	GHashTable *absent = g_hash_table_new(NULL, NULL);
	EACH_VALUE (const pid_t, pid, pids) {
		if (!has_member(family, *pid))
			add_descendant(family, *pid);
		if (!has_member(family, *pid))
			g_hash_table_add(absent, GINT_TO_POINTER(*pid));
	}
	g_hash_table_unref(family->absent);
	family->absent = absent;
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
	*family = (struct family){.root = root,
	                          .members = g_ptr_array_new_with_free_func(attached_free),
	                          .pids = g_hash_table_new(NULL, NULL),
	                          .absent = g_hash_table_new(NULL, NULL),
	                          .inbox = inbox_new(take_newcomer, family),
	                          .lacks = lacks_new(),
	                          .proc_fd = -1};
	return family;
}

bool family_attach(struct family *family, GError **error)
{
	if (!routing_begin(&family->routing, family->root, family->lacks, error))
		return false;
	g_auto(FoundRecord) found;
	if (!find_record_of(family->root, &found, error))
		return false;
	if (found.fd < 0)
		return FAIL(error, LOADED_BUT_OFF);
	/* The program names the windows' files, so that is not left to the record. */
	g_autofree char *program = program_of(found.tid);
	family->program = g_path_get_basename(program ? program : "program");
	family->proc_fd = open_other_proc(family->routing.root_fd);
	family->proc =
	        family->proc_fd >= 0 ? path_of_descriptor(family->proc_fd) : g_strdup(OUR_PROC);
	inbox_claim(family->inbox, found.fd, found.directory_fd);
	begin_window(family);
	family->start_ns = family->window_start_ns;
	if (!add_member(family, found.fd, family->root, family->start_ns, error))
		return false;
	family->renewed_at = family->tidied_at = monotonic_ns();
	search(family);
	family->logged_children_cpu_ns = family->children_cpu_ns;
	routing_unlock(&family->routing);
	struct record header;
	if (record_read_header(found.fd, &header) && *header.identity.unrouted)
		say(UNROUTED_TEXT "%s", header.identity.unrouted);
	return true;
}

static gboolean is_forgotten(void *pid, void *seen_at, void *now)
{
	(void)pid;
	return *(uint64_t *)now > GPOINTER_TO_SIZE(seen_at) + SUCCESSOR_NS;
}

static void renew_leases(struct family *family, uint64_t now)
{
	family->has_lapsed |= now - family->renewed_at > LEASE_NS;
	family->renewed_at = now;
	for (guint i = family->members->len; i--;) {
		struct attached *member = family->members->pdata[i];
		note_pid(family, member->observed.record->identity.pid);
		struct stat status;
		family->has_lapsed |= fstat(member->observed.fd, &status) == 0 && !status.st_nlink;
		if (attached_renew(member))
			continue;
		say("another 'wallprof attach' has taken over pid %d", id_of(member));
		lacks_note(family->lacks, id_of(member), PROBLEM_LEFT_OUT,
		           "pid %d is left out: " WATCHED_BY_ANOTHER, id_of(member));
		g_ptr_array_remove_index(family->members, i);
	}
}

/* The newcomers from before `collected_at` have been taken, so their parents are not needed. */
static void forget_ended(struct family *family, uint64_t collected_at)
{
	inbox_tidy(family->inbox);
	g_hash_table_foreach_remove(family->pids, is_forgotten, &collected_at);
	family->tidied_at = monotonic_ns();
}

bool family_look(struct family *family)
{
	const uint64_t now = monotonic_ns();
	for (guint i = family->members->len; i--;)
		look_at(family, family->members->pdata[i], now);
	take_newcomers(family);
	if (monotonic_ns() - family->renewed_at > RENEW_EVERY_NS)
		renew_leases(family, monotonic_ns());
	if (now > family->tidied_at + SUCCESSOR_NS)
		forget_ended(family, now);
	if (family->members->len || inbox_is_waiting(family->inbox)) {
		if (now > family->search_due)
			search(family);
		return true;
	}
	if (!family->root || !process_is_running(family->root))
		return false;
	/* The process may be between two images. */
	add_descendant(family, family->root);
	return now < family->emptied_at + SUCCESSOR_NS;
}

GString *family_end_window(struct family *family)
{
	take_newcomers(family);
	search(family);
	if (g_hash_table_contains(family->absent, GINT_TO_POINTER(family->root)) &&
	    lacks_withdraw(family->lacks, family->root, PROBLEM_NOT_LOADED))
		lacks_note(family->lacks, family->root, PROBLEM_LEFT_OUT,
		           "%s (pid %d) became a program that wallprof is not in", family->program,
		           family->root);
	for (guint i = 0; i < family->members->len;) {
		struct attached *member = family->members->pdata[i];
		const bool is_alive = observed_look(&member->observed, monotonic_ns());
		end_window_of(family, member, is_alive);
		i += is_alive;
	}
	GString *log = family->log;
	lacks_end_window(family->lacks, log, family->absent);
	begin_window(family);
	return log;
}

void family_free(struct family *family)
{
	g_autoptr(GArray) pids = known_pids(family);
	g_ptr_array_unref(family->members);
	family->is_leaving = true;
	inbox_free(family->inbox);
	routing_end(&family->routing, pids);
	lacks_free(family->lacks);
	g_hash_table_unref(family->pids);
	g_hash_table_unref(family->absent);
	if (family->log)
		g_string_free(family->log, true);
	if (family->proc_fd >= 0)
		close(family->proc_fd);
	g_free(family->proc);
	g_free(family->program);
	g_free(family);
}
