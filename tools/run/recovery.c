#include "run/recovery.h"

#include "cli/terminal.h"
#include "log/writer.h"
#include "reader/directory.h"
#include "reader/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

enum { LOCK_TRIES = 200, LOCK_WAIT_US = 5000 };

/* A snapshot of the same image is an earlier state of the same counts, so it may be replaced. */
static bool is_own_snapshot(const char *path, const struct record_identity *identity)
{
	return log_header_number(path, "start_ns") == identity->start_ns &&
	       log_header_number(path, "snapshot");
}

/* Returns the path that it was written to, which was free or held the image's own snapshot. */
static char *write_log(const char *directory, const struct record_file *record, GError **error)
{
	const struct record_identity *identity = &record->identity;
	g_autofree char *program = g_path_get_basename(identity->exe);
	g_autofree char *name = *identity->log_path ? g_path_get_basename(identity->log_path)
	                                            : g_strdup_printf("wallprof.%.128s.%u.log",
	                                                              program, identity->pid);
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
		const bool replace = is_own_snapshot(path, identity);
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

static bool recover_one(const char *path, const char *directory, bool quiet, bool *found,
                        GError **error)
{
	g_auto(RecordFile) record = {0};
	if (!record_file_load(path, &record, error))
		return false;
	*found = *found || record.log;
	if (record.alive) {
		if (!quiet && record.log)
			say("pid %u is still running; its record stays", record.identity.pid);
		return true;
	}
	/* With no directory named, a log goes where the process would have put it. */
	g_autofree char *intended = g_path_get_dirname(record.identity.log_path);
	if (!directory)
		directory = access(intended, W_OK) == 0 ? intended : ".";
	g_autofree char *written = record.log ? write_log(directory, &record, error) : NULL;
	if (record.log && !written)
		return false;
	unlink(path);
	g_autofree char *shown = written && !quiet ? printable(written) : NULL;
	if (shown)
		puts(shown);
	return true;
}

static bool recover_all(const GPtrArray *paths, const char *directory, bool quiet)
{
	bool all_recovered = true, found = false;
	EACH (const char, path, paths) {
		g_autoptr(GError) error = NULL;
		if (!g_str_has_suffix(path, RECORD_SUFFIX) ||
		    recover_one(path, directory, quiet, &found, &error) || access(path, F_OK) != 0)
			continue;
		say("%s", error->message);
		all_recovered = false;
	}
	if (all_recovered && !found && !quiet)
		say("no leftover records in %s", directory ? directory : "the temporary directory");
	return all_recovered;
}

/* The lock keeps two commands from both writing the log of one record. */
static bool recover_into(const char *directory, uint64_t run, bool quiet)
{
	g_autoptr(GError) error = NULL;
	const int lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* A program may hold a lock of its own on the directory, so the wait has an end. */
	for (int tries = LOCK_TRIES;
	     tries && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries--)
		g_usleep(LOCK_WAIT_US);
	g_autoptr(GPtrArray) paths = list_directory(directory, &error);
	if (!paths && !quiet)
		die("%s", error->message);
	if (paths)
		add_records_meant_for(directory, run, paths);
	const bool all_recovered = paths && recover_all(paths, directory, quiet);
	close(lock);
	return all_recovered;
}

bool recover_directory(const char *directory)
{
	if (directory)
		return recover_into(directory, 0, false);
	g_autoptr(GPtrArray) paths = list_private_records(false);
	return recover_all(paths, NULL, false);
}

void recover_run(const char *directory, uint64_t run)
{
	recover_into(directory, run, true);
}
