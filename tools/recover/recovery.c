#include "recover/recovery.h"

#include "cli/terminal.h"
#include "log/text.h"
#include "log/writer.h"
#include "proc/safe_open.h"
#include "reader/directory.h"
#include "reader/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

enum { LOCK_TRIES = 200, LOCK_WAIT_US = 5000 };

struct recovery {
	const char *directory; /* With null, a log goes where its process would have put it. */
	bool quiet;
	bool drops_damaged; /* A record that cannot be read is removed, and not refused. */
	bool found, found_killed;
};

/* Another user's record has no say in the name or the place of its log, and replaces nothing. */
static bool is_trusted(const struct record_file *record)
{
	return record->owner == geteuid();
}

static char *log_name_of(const struct record_file *record)
{
	const struct record_identity *identity = &record->identity;
	if (!is_trusted(record))
		return g_strdup_printf("wallprof.user-%u.%u.log", record->owner, identity->pid);
	if (*identity->log_path)
		return g_path_get_basename(identity->log_path);
	return g_strdup_printf("wallprof.%.128s.%u.log", base_name(identity->exe), identity->pid);
}

/* A snapshot of the same image is an earlier state of the same counts, so it may be replaced. */
static bool is_own_snapshot(const char *path, const struct record_identity *identity)
{
	return log_header_number(path, "start_ns") == identity->start_ns &&
	       log_header_number(path, "snapshot");
}

/* Returns the path that it was written to, which was free or held the image's own snapshot. */
static char *write_log(const char *directory, const struct record_file *record, GError **error)
{
	g_autofree char *name = log_name_of(record);
	g_autofree char *temporary =
	        g_strdup_printf("%s/.wallprof.recovering.%d", directory, getpid());
	if (!g_file_set_contents(temporary, record->log->str, (gssize)record->log->len, error))
		return NULL;
	for (unsigned attempt = 0;; attempt++) {
		char numbered[RECORD_PATH_BYTES];
		struct writer out = WRITER(numbered);
		put_numbered_path(&out, name, attempt);
		g_autofree char *path = g_build_filename(directory, writer_string(&out), NULL);
		/* Unlike rename(), link() fails where the name is taken. */
		const bool replace = is_trusted(record) && is_own_snapshot(path, &record->identity);
		if (replace ? rename(temporary, path) == 0
		            : link(temporary, path) == 0 && unlink(temporary) == 0)
			return g_steal_pointer(&path);
		if (errno != EEXIST) {
			(void)FAIL(error, "cannot write %s: %s", path, g_strerror(errno));
			unlink(temporary);
			return NULL;
		}
	}
}

static bool read_record(int home, const char *name, const struct recovery *recovery,
                        struct record_file *record, GError **error)
{
	const int fd = open_regular(home, name, O_RDONLY | O_NOFOLLOW);
	if (fd < 0)
		return FAIL(error, "%s",
		            errno == EINVAL ? "it is not a regular file" : g_strerror(errno));
	const bool ok = record_file_read(fd, record, recovery->drops_damaged ? NULL : error);
	close(fd);
	return ok || recovery->drops_damaged;
}

static bool recover_from(int home, const char *path, struct recovery *recovery, GError **error)
{
	g_auto(RecordFile) record = {0};
	if (!read_record(home, base_name(path), recovery, &record, error)) {
		g_prefix_error(error, "record %s is refused: ", path);
		return false;
	}
	recovery->found |= record.log != NULL;
	if (record.alive) {
		if (!recovery->quiet && record.log)
			say("pid %u is still running; its record stays", record.identity.pid);
		return true;
	}
	recovery->found_killed |= record.log && !record.has_exited;
	g_autofree char *intended = g_path_get_dirname(record.identity.log_path);
	const char *directory = recovery->directory;
	if (!directory)
		directory = is_trusted(&record) && access(intended, W_OK) == 0 ? intended : ".";
	g_autofree char *written = record.log ? write_log(directory, &record, error) : NULL;
	if (record.log && !written)
		return false;
	unlinkat(home, base_name(path), 0);
	g_autofree char *shown = written && !recovery->quiet ? printable(written) : NULL;
	if (shown)
		puts(shown);
	return true;
}

/* The owner of a private directory could turn it into a link, so the record is read and removed
 * through one descriptor. Only the directory that the user has named may be a link. */
static bool recover_one(const char *path, struct recovery *recovery, GError **error)
{
	g_autofree char *parent = g_path_get_dirname(path);
	g_autofree char *if_named =
	        recovery->directory ? g_build_filename(recovery->directory, base_name(path), NULL)
	                            : NULL;
	const int home = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC |
	                                      (g_strcmp0(path, if_named) == 0 ? 0 : O_NOFOLLOW));
	if (home < 0)
		return FAIL(error, "cannot open %s: %s", parent, g_strerror(errno));
	const bool ok = recover_from(home, path, recovery, error);
	close(home);
	return ok;
}

static bool recover_all(const GPtrArray *paths, struct recovery *recovery)
{
	bool all_recovered = true;
	EACH (const char, path, paths) {
		g_autoptr(GError) error = NULL;
		if (!g_str_has_suffix(path, RECORD_SUFFIX) || recover_one(path, recovery, &error) ||
		    access(path, F_OK) != 0)
			continue;
		say("%s", error->message);
		all_recovered = false;
	}
	if (all_recovered && !recovery->found && !recovery->quiet)
		say("no leftover records in %s",
		    recovery->directory ? recovery->directory : "the temporary directory");
	return all_recovered;
}

/* The lock keeps two commands from both writing the log of one record. */
static bool recover_into(struct recovery *recovery, uint64_t run)
{
	g_autoptr(GError) error = NULL;
	const int lock = open(recovery->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* A program may hold a lock of its own on the directory, so the wait has an end. */
	for (int tries = LOCK_TRIES;
	     tries && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries--)
		g_usleep(LOCK_WAIT_US);
	g_autoptr(GPtrArray) paths = list_directory(recovery->directory, &error);
	if (!paths && !recovery->quiet)
		die("%s", error->message);
	if (paths)
		add_records_meant_for(recovery->directory, run, paths);
	const bool all_recovered = paths && recover_all(paths, recovery);
	close(lock);
	return all_recovered;
}

bool recover_directory(const char *directory)
{
	struct recovery recovery = {.directory = directory};
	if (directory)
		return recover_into(&recovery, 0);
	g_autoptr(GPtrArray) paths = list_private_records(false);
	return recover_all(paths, &recovery);
}

bool recover_run(const char *directory, uint64_t run)
{
	struct recovery recovery = {.directory = directory, .quiet = true};
	recover_into(&recovery, run);
	return recovery.found_killed;
}

bool salvage_records(const GPtrArray *paths, const char *directory)
{
	struct recovery recovery = {.directory = directory, .quiet = true, .drops_damaged = true};
	recover_all(paths, &recovery);
	return recovery.found;
}
