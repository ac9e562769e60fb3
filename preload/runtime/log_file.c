#include "runtime/log_file.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/side_stack.h"
#include "base/system.h"
#include "base/warn.h"
#include "record/render.h"
#include "store/paths.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static struct lock rendering;
static char written[RECORD_PATH_BYTES]; /* this image's log, once there is one */

struct output {
	long fd, error;
	uint32_t snapshot;
};

static void render(struct line_writer *out, const struct output *output)
{
	/* Other threads may still be adding to the record, and what they link is mapped. */
	struct record_view view = record_view(record, RECORD_BYTES);
	record_render(&view, record->end_ticks ? record->end_ticks : clock_now(), output->snapshot,
	              out);
}

static void drain(struct line_writer *out)
{
	struct output *output = out->context;
	if (!output->error)
		output->error = system_write(output->fd, out->buffer, out->used);
	out->used = 0;
}

static void enlarge(struct line_writer *out)
{
	const long address = sys(mremap, out->buffer, out->size, out->size * 2, MREMAP_MAYMOVE);
	if (address < 0)
		return;
	out->buffer = (char *)address;
	out->size *= 2;
}

/* One write, so that the logs of several processes do not mingle. */
static void write_to_stderr(struct output *output)
{
	struct line_writer out = {
	        .buffer = system_map(1 << 16), .size = 1 << 16, .make_room = enlarge};
	output->error = -ENOMEM;
	if (!out.buffer)
		return;
	render(&out, output);
	output->error = system_write_stderr(out.buffer, out.used);
	sys(munmap, out.buffer, out.size);
}

static void write_and_close(struct output *output)
{
	char buffer[16 << 10];
	struct line_writer out = {buffer, sizeof buffer, 0, drain, output};
	render(&out, output);
	drain(&out);
	sys(close, output->fd);
}

static long move_without_replacing(const char *from, const char *to)
{
	const long error = sys(renameat2, AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
	if (error != -EINVAL && error != -ENOSYS) /* NFS, for one, has only links */
		return error;
	const long linked = sys(linkat, AT_FDCWD, from, AT_FDCWD, to);
	return linked < 0 ? linked : sys(unlinkat, AT_FDCWD, from);
}

static long publish(const char *temporary)
{
	if (*written)
		return sys(renameat, AT_FDCWD, temporary, AT_FDCWD, written);
	long error = -EEXIST;
	for (uint32_t attempt = 0; attempt < PATH_ATTEMPTS && error == -EEXIST; attempt++) {
		/* Where many processes are given one name, their ids tell them apart. */
		struct line_writer name = LINE_WRITER(written);
		put_numbered_path(&name, record->identity.log_path,
		                  attempt < 16 ? attempt : record->identity.pid * 16 + attempt);
		line_string(&name);
		error = move_without_replacing(temporary, written);
	}
	if (error)
		*written = '\0';
	return error;
}

static void write_to_file(struct output *output)
{
	const char *path = record->identity.log_path;
	struct stat status;
	if (sys(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISCHR(status.st_mode))
		return; /* /dev/null */

	char temporary[RECORD_PATH_BYTES + 64];
	struct line_writer name = LINE_WRITER(temporary);
	put_bytes(&name, path, (size_t)(base_name(path) - path));
	put_text(&name, ".wallprof.");
	put_unsigned(&name, record->identity.pid);
	put_text(&name, ".");
	put_hex(&name, record->identity.start_ns);
	output->fd = sys(openat, AT_FDCWD, line_string(&name),
	                 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (output->fd < 0) {
		output->error = output->fd;
		return;
	}
	write_and_close(output);
	if (output->error || (output->error = publish(temporary)))
		sys(unlinkat, AT_FDCWD, temporary);
}

static uint64_t status_bytes(const char *status, const char *key)
{
	const char *at = strstr(status, key);
	if (!at)
		return 0;
	at += strlen(key);
	at += strspn(at, " \t");
	return parse_digits(&at) * 1024;
}

static void measure_process(void)
{
	char status[2048];
	system_read("/proc/thread-self/status", status, sizeof status);
	const uint64_t peak = status_bytes(status, "VmHWM:");
	const uint64_t files = status_bytes(status, "RssFile:") + status_bytes(status, "RssShmem:");
	record->peak_rss_bytes = peak;
	record->peak_anonymous_bytes =
	        peak > files + record->used ? peak - files - record->used : 0;
	clock_note_in_record();
}

static void write_log(void *argument)
{
	struct output *output = argument;
	measure_process();
	if (record->identity.log_path[0])
		write_to_file(output);
	else
		write_to_stderr(output);
}

void logfile_write(enum record_state state)
{
	struct output output = {0};
	/* What went to stderr cannot be taken back if an exec fails, only superseded. */
	if (state == RECORD_RUNNING || (state == RECORD_EXECED && !record->identity.log_path[0]))
		output.snapshot = __atomic_add_fetch(&record->snapshots, 1, __ATOMIC_RELAXED);
	if (state != RECORD_RUNNING) {
		/* First, so that the record is complete whatever happens below. */
		record->end_ticks = clock_now();
		record->state = state;
	}
	/* Signals are blocked while the lock is held, so no handler can wait for its own thread. */
	uint64_t mask;
	output.error = -EPERM;
	if (system_allows(SYS_close) && system_block_signals(&mask)) {
		if (lock_take(&rendering)) {
			output.error = 0;
			if (record->state != RECORD_LOGGED &&
			    !sidestack_run(write_log, &output, false))
				output.error = -ENOMEM;
			if (!output.error && state != RECORD_RUNNING)
				record->state = RECORD_LOGGED;
			lock_release(&rendering);
		}
		system_restore_signals(mask);
	}
	if (output.error)
		warn_about_output(
		        "cannot write",
		        record->identity.log_path[0] ? record->identity.log_path : "stderr",
		        output.error,
		        store_path() ? "'wallprof recover' can write it" : "the profile is lost");
}

void logfile_retract(void)
{
	record->state = RECORD_RUNNING;
	record->end_ticks = 0;
	if (*written || !record->identity.log_path[0])
		logfile_write(RECORD_RUNNING);
}

void logfile_after_fork(void)
{
	lock_release(&rendering);
	*written = '\0';
}
