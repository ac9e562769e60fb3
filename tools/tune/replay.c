#include "tune/replay.h"

#include "cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

enum { CHUNK_BYTES = 65536 };

struct feed {
	int copy; /* This file holds all that has been read from our input. */
	int pipe;
};

/* Returns false if the run has ended first. */
static bool wait_for(int fd, short event, int stop_fd)
{
	struct pollfd both[] = {{.fd = fd, .events = event}, {.fd = stop_fd, .events = POLLIN}};
	while (poll(both, G_N_ELEMENTS(both), -1) < 0)
		;
	return !both[1].revents;
}

/* Adds to the copy. Returns the number of bytes, 0 at the end, or -1 with errno set. */
static ssize_t read_more(int copy, int stop_fd)
{
	char chunk[CHUNK_BYTES];
	const ssize_t size = wait_for(STDIN_FILENO, POLLIN, stop_fd)
	                             ? read(STDIN_FILENO, chunk, sizeof chunk)
	                             : 0;
	for (ssize_t done = 0, written; done < size; done += written) {
		written = write(copy, chunk + done, (size_t)(size - done));
		if (written < 0)
			return -1;
	}
	return size;
}

/* Sends errno to the launcher if it fails. */
static void feed_run(int stop_fd, void *context)
{
	const struct feed *feed = context;
	signal(SIGXFSZ,
	       SIG_IGN); /* A limit on the size of files must be an error that we can report. */
	char chunk[CHUNK_BYTES];
	off_t offset = 0;
	ssize_t size = 1;
	while (size > 0 && wait_for(feed->pipe, POLLOUT, stop_fd)) {
		size = pread(feed->copy, chunk, sizeof chunk, offset);
		if (size > 0) {
			const ssize_t written = write(feed->pipe, chunk, (size_t)size);
			offset += MAX(written, 0);
		} else if (size == 0) {
			size = read_more(feed->copy, stop_fd);
		}
	}
	if (size < 0)
		send(stop_fd, &errno, sizeof errno, MSG_NOSIGNAL);
}

static int open_copy(void)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *path = NULL;
	const int fd = g_file_open_tmp("wallprof-input-XXXXXX", &path, &error);
	if (fd < 0)
		die("cannot keep the standard input: %s", error->message);
	unlink(path);
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

static struct replay start_feeder(void)
{
	static int copy = -1;
	if (copy < 0)
		copy = open_copy();
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		die("cannot make a pipe: %s", g_strerror(errno));
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	const struct sidecar feeder =
	        sidecar_start(feed_run, &(struct feed){.copy = copy, .pipe = ends[1]});
	if (!feeder.pid)
		die("cannot start a process: %s", g_strerror(errno));
	close(ends[1]);
	return (struct replay){.fd = ends[0], .feeder = feeder};
}

struct replay replay_start(void)
{
	static off_t start = -1;
	if (isatty(STDIN_FILENO))
		return (struct replay){.fd = open("/dev/null", O_RDONLY | O_CLOEXEC)};
	start = start < 0 ? lseek(STDIN_FILENO, 0, SEEK_CUR) : lseek(STDIN_FILENO, start, SEEK_SET);
	if (start < 0 && errno == ESPIPE)
		return start_feeder();
	return (struct replay){.fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)};
}

void replay_finish(struct replay replay)
{
	int error = 0;
	if (replay.feeder.pid)
		recv(replay.feeder.fd, &error, sizeof error, MSG_DONTWAIT);
	sidecar_finish(replay.feeder);
	close(replay.fd);
	if (error)
		die("cannot replay the standard input: %s", g_strerror(error));
}
