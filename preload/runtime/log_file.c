#include "runtime/log_file.h"

#include "base/clock.h"
#include "base/config.h"
#include "base/lock.h"
#include "base/side_stack.h"
#include "base/system.h"
#include "base/warn.h"
#include "record/render.h"
#include "runtime/memory.h"
#include "sample/calibration.h"
#include "store/paths.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static struct lock writing;
static char written_path[RECORD_PATH_BYTES]; /* It is empty until this image has a log. */

struct output {
	long fd, error;
	uint32_t snapshot;
	size_t prefix; /* The buffer starts with this much that is not part of the log. */
};

static void render(struct writer *out, const struct output *output)
{
	struct rendering r = {.view = record_view_growing(record, &record_used),
	                      .identity = &identity,
	                      .out.text = out,
	                      .now = record->end_ticks ? record->end_ticks : clock_now(),
	                      .snapshot = output->snapshot};
	r.notes = record_notes(&r.view);
	record_render(&r);
}

static void flush(struct writer *out)
{
	struct output *output = out->context;
	if (!output->error)
		output->error = system_write(output->fd, out->buffer, out->used);
	out->used = 0;
}

/* Writes the whole lines in the buffer. What is left goes on after a line that says whose it is. */
static void flush_piece(struct writer *out)
{
	struct output *output = out->context;
	const char *const last =
	        memrchr(out->buffer + output->prefix, '\n', out->used - output->prefix);
	const size_t whole = last ? (size_t)(last + 1 - out->buffer) : out->used;
	const size_t rest = out->used - whole;
	char prefix[80];
	struct writer resume = WRITER(prefix);
	if (last)
		log_write(&(struct log_writer){&resume, IN_OWN_LOG}, LOG_RESUME,
		          &(struct log_resume){identity.pid, identity.start_ns});
	if (!output->error)
		output->error = system_write_stderr(out->buffer, whole);
	output->prefix = resume.used + rest < out->size ? resume.used : 0;
	memmove(out->buffer + output->prefix, out->buffer + whole, rest);
	memcpy(out->buffer, prefix, output->prefix);
	out->used = output->prefix + rest;
}

/* Other processes may share the stream, and a pipe keeps only PIPE_BUF bytes together. */
static void write_to_stderr(struct output *output)
{
	char buffer[PIPE_BUF];
	struct writer out = {.buffer = buffer,
	                     .size = sizeof buffer,
	                     .make_room = flush_piece,
	                     .context = output};
	render(&out, output);
	flush_piece(&out);
}

static long move_without_replacing(const char *from, const char *to)
{
	const long error = sys(renameat2, AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
	if (error != -EINVAL && error != -ENOSYS)
		return error;
	/* Some file systems, such as NFS, can do this only with a link. */
	const long linked = sys(linkat, AT_FDCWD, from, AT_FDCWD, to);
	return linked < 0 ? linked : sys(unlinkat, AT_FDCWD, from);
}

static long move_into_place(const char *temporary)
{
	enum { SMALL_NUMBERS = 16 };
	if (*written_path)
		return sys(renameat, AT_FDCWD, temporary, AT_FDCWD, written_path);
	long error = -EEXIST;
	for (uint32_t attempt = 0; attempt < PATH_ATTEMPTS && error == -EEXIST; attempt++) {
		/* Where many processes are given one name, their ids keep them from all trying the
		 * same. */
		const uint32_t base = attempt < SMALL_NUMBERS ? 0 : identity.pid * SMALL_NUMBERS;
		struct writer name = WRITER(written_path);
		put_numbered_path(&name, identity.log_path, base + attempt);
		error = move_without_replacing(temporary, writer_string(&name));
	}
	if (error)
		*written_path = '\0';
	return error;
}

static void write_to_file(struct output *output)
{
	const char *path = identity.log_path;
	struct stat status;
	/* A device such as /dev/null means that no log is wanted. */
	if (sys(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISCHR(status.st_mode))
		return;

	char temporary[RECORD_PATH_BYTES + 64], buffer[16 << 10];
	struct writer name = WRITER(temporary);
	put_bytes(&name, path, (size_t)(base_name(path) - path));
	put_text(&name, ".wallprof.");
	put_unsigned(&name, identity.pid);
	put_text(&name, ".");
	put_hex(&name, identity.start_ns);
	output->fd = sys(openat, AT_FDCWD, writer_string(&name),
	                 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (output->fd < 0) {
		output->error = output->fd;
		return;
	}
	struct writer out = {
	        .buffer = buffer, .size = sizeof buffer, .make_room = flush, .context = output};
	render(&out, output);
	flush(&out);
	sys(close, output->fd);
	if (!output->error)
		output->error = move_into_place(temporary);
	if (output->error)
		sys(unlinkat, AT_FDCWD, temporary);
}

/* A limit or a sandbox that stops the file may have been meant to stop any output. */
static bool has_no_place(long error)
{
	return error == -EROFS || error == -EACCES || error == -ENOSPC || error == -EDQUOT ||
	       error == -ENOENT;
}

static void write_log(void *data)
{
	struct output *output = data;
	memory_measure();
	calibration_update_clocks();
	const char *path = identity.log_path;
	if (*path) {
		write_to_file(output);
		if (!has_no_place(output->error) || mapping_path())
			return;
		warn("cannot write ", path, ": ", strerrordesc_np((int)-output->error),
		     "; the log follows here");
		output->error = 0;
	}
	write_to_stderr(output);
}

/* Signals are blocked while the lock is held, so no handler can wait for its own thread. */
static long write_under_lock(enum record_state state, uint32_t snapshot)
{
	struct output output = {.snapshot = snapshot};
	uint64_t mask;
	if (!system_allows(SYS_close) || !system_block_signals(&mask))
		return -EPERM;
	if (lock_take(&writing)) {
		if (record->state != RECORD_LOGGED && !side_stack_run(write_log, &output, JOB_LONG))
			output.error = -ENOMEM;
		if (!output.error && state != RECORD_RUNNING)
			record->state = RECORD_LOGGED;
		record->touch.is_settled &= state != RECORD_RUNNING;
		lock_release(&writing);
	} else {
		output.error = -EBUSY;
	}
	system_restore_signals(mask);
	return output.error;
}

void log_file_write(enum record_state state)
{
	const char *path = identity.log_path;
	/* What went to stderr cannot be taken back if an exec fails, only superseded. */
	const bool is_snapshot = state == RECORD_RUNNING || (state == RECORD_EXECED && !*path);
	/* The record is completed first, so that it can be recovered whatever happens next. */
	if (state != RECORD_RUNNING) {
		record->end_ticks = clock_now();
		record->state = state;
	}
	if (config.is_injected) {
		calibration_update_clocks();
		return;
	}
	const long error = write_under_lock(
	        state,
	        is_snapshot ? __atomic_add_fetch(&record->snapshots, 1, __ATOMIC_RELAXED) : 0);
	if (!error)
		return;
	char outcome[256];
	struct writer out = WRITER(outcome);
	if (mapping_path())
		put_text(&out, "'wallprof recover' can write it from ", mapping_path());
	else
		put_text(&out, "the profile is lost");
	warn_about_output("cannot write", *path ? path : "stderr", error, writer_string(&out));
}

void log_file_retract(void)
{
	record->state = RECORD_RUNNING;
	record->end_ticks = 0;
	if (*written_path || !identity.log_path[0])
		log_file_write(RECORD_RUNNING);
}

void log_file_after_fork(void)
{
	lock_release(&writing);
	*written_path = '\0';
}
