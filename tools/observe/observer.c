#include "observe/observer.h"

#include "cli/terminal.h"
#include "proc/safe_open.h"
#include "reader/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
	SHORTEST_GAP_NS = 2000000,
	LONGEST_GAP_NS = 50000000,
	AGE_PER_GAP = 100,
	REST_PER_BUSY = 10
};

struct observer {
	char *directory;
	uint64_t run;
	int inotify_fd, inotify_watch;
	GPtrArray *processes;
};

/* Each waking of the observer can delay the host. So the gap grows with a process's age, as the
 * steps of its timeline do. With many processes, the observer takes a tenth of a core at most. */
struct timespec observer_gap(const GPtrArray *processes, uint64_t now)
{
	uint64_t gap_ns = LONGEST_GAP_NS;
	EACH (const struct observed, process, processes)
		gap_ns = MIN(gap_ns,
		             SHORTEST_GAP_NS + rise_between(process->since, now) / AGE_PER_GAP);
	gap_ns = MAX(gap_ns, MIN(REST_PER_BUSY * (monotonic_ns() - now), LONGEST_GAP_NS));
	return (struct timespec){.tv_nsec = (long)gap_ns};
}

static void free_process(void *process)
{
	observed_deinit(process);
	g_free(process);
}

static void add_new_records(int inotify_fd, const char *directory, GPtrArray *processes)
{
	_Alignas(struct inotify_event) char events[PATH_MAX];
	const ssize_t size = read(inotify_fd, events, sizeof events);
	for (const char *at = events; at < events + MAX(size, 0);) {
		const struct inotify_event *event = (const void *)at;
		at += sizeof *event + event->len;
		if (!event->len || !g_str_has_suffix(event->name, RECORD_SUFFIX))
			continue;
		g_autofree char *path = g_build_filename(directory, event->name, NULL);
		const int fd = open_regular(AT_FDCWD, path, O_RDWR | O_NOFOLLOW);
		if (fd < 0)
			continue;
		const struct observed process = observed_of(fd, "/proc", monotonic_ns());
		g_ptr_array_add(processes, g_memdup2(&process, sizeof process));
	}
}

/* Returns false when there is no more to see. */
static bool look(const struct observer *observer, struct observed *process, uint64_t now)
{
	if (!process->record) {
		if (!observed_map(process))
			return rise_between(process->since, now) < SETUP_TIMEOUT_NS;
		if (process->record->identity.run != observer->run)
			return false;
	}
	if (observed_look(process, now))
		return true;
	struct record_view view = observed_view(process);
	if (!process->notes || process->record->state != RECORD_RUNNING)
		return false;
	process->notes->end_ticks = record_now(process->record);
	memory_observer_settle(&process->memory, &view);
	return false;
}

void observer_run(int stop_fd, void *data)
{
	struct observer *observer = data;
	struct pollfd events[] = {{.fd = stop_fd, .events = POLLIN},
	                          {.fd = observer->inotify_fd, .events = POLLIN}};
	struct timespec gap = {.tv_nsec = SHORTEST_GAP_NS};
	for (bool is_last = false; !is_last;) {
		ppoll(events, COUNT_OF(events), &gap, NULL);
		is_last = events[0].revents;
		if (events[1].revents)
			add_new_records(observer->inotify_fd, observer->directory,
			                observer->processes);
		const uint64_t now = monotonic_ns();
		for (guint i = observer->processes->len; i--;)
			if (!look(observer, observer->processes->pdata[i], now))
				g_ptr_array_remove_index_fast(observer->processes, i);
		gap = observer_gap(observer->processes, now);
	}
}

struct observer *observer_new(const char *directory, uint64_t run)
{
	struct observer *observer = g_new0(struct observer, 1);
	observer->directory = g_strdup(directory);
	observer->processes = g_ptr_array_new_with_free_func(free_process);
	observer->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	observer->inotify_watch = inotify_add_watch(observer->inotify_fd, directory, IN_CREATE);
	if (observer->inotify_watch < 0)
		say("cannot watch %s (%s), so there will be no timeline", directory,
		    g_strerror(errno));
	observer->run = run;
	return observer;
}

void observer_free(struct observer *observer)
{
	g_ptr_array_unref(observer->processes);
	/* The descriptor stays open. Closing it now would wait some 10 ms for the kernel. */
	inotify_rm_watch(observer->inotify_fd, observer->inotify_watch);
	g_free(observer->directory);
	g_free(observer);
}
