#include "run/observer.h"

#include "cli/terminal.h"
#include "reader/record_file.h"
#include "reader/safe_open.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	SHORTEST_GAP_NS = 100000,
	CROWDED_GAP_NS = 1000000,
	LONGEST_GAP_NS = 4000000,
	AGE_PER_GAP = 2000,
	SWITCH_FROM_GAP_NS = 1000000,
	SWITCH_LEAD_NS = 80000, /* The flag's code is cold at first, and would read too slow. */
	FEW_PROCESSES = 8,
	FEW_THREADS = 256,
};

struct observer {
	char *directory;
	uint64_t run;
	int inotify_fd, inotify_watch;
	GPtrArray *processes;
};

/* Each waking of the observer can cost the host tens of microseconds in a virtual machine. So the
 * gap grows with a process's age, which keeps the error of its figure level. With many processes or
 * threads, the observer still takes no more than about a tenth of a core. */
double observer_mean_gap_ns(const GPtrArray *processes, uint64_t now)
{
	const double rest_per_busy = 10;
	double gap = LONGEST_GAP_NS;
	guint threads = 0;
	EACH (const struct observed, process, processes) {
		const double wanted =
		        SHORTEST_GAP_NS + (double)rise_between(process->since, now) / AGE_PER_GAP;
		gap = fmin(gap, process->is_crowded ? fmax(wanted, CROWDED_GAP_NS) : wanted);
		threads += process->schedules->len;
	}
	if (processes->len > FEW_PROCESSES || threads > FEW_THREADS)
		gap = fmax(gap, rest_per_busy * (double)(monotonic_ns() - now));
	return fmin(gap, LONGEST_GAP_NS);
}

/* Random gaps cannot fall into step with the program. */
struct timespec observer_random_gap(double mean_ns)
{
	const double jitter = 0.75;
	return (struct timespec){
	        .tv_nsec = (long)(mean_ns * g_random_double_range(1 - jitter, 1 + jitter))};
}

void observer_free_process(void *process)
{
	observed_deinit(process);
	g_free(process);
}

void observer_add_new_records(int inotify_fd, const char *directory, GPtrArray *processes)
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
static bool look(const struct observer *observer, struct observed *process, uint64_t now,
                 bool is_last)
{
	if (!process->record) {
		if (!observed_map(process))
			return rise_between(process->since, now) < SETUP_TIMEOUT_NS;
		if (process->record->identity.run != observer->run)
			return false;
		if (!process->shares_proc)
			process->record->problems[PROBLEM_FOREIGN_PROC] = 1;
	}
	if (observed_look(process, now, is_last))
		return true;
	struct record_view view = observed_view(process);
	if (!process->record->end_ticks) /* It was killed, and could not note when. */
		process->record->end_ticks = record_now(process->record);
	memory_observer_settle(&process->memory, &view);
	return false;
}

/* Waits for the flags that were switched off. The next gap will be about `gap_ns` long. */
static void switch_flags_on(const GPtrArray *processes, double gap_ns)
{
	bool any_was_off = false;
	EACH (struct observed, process, processes) {
		if (!process->record)
			continue;
		struct record_view view = observed_view(process);
		process->flag_switch.may_rest =
		        gap_ns >= SWITCH_FROM_GAP_NS && !process->is_crowded &&
		        !process->record->contended && !process->record->window.is_open;
		any_was_off |= flag_switch_before_look(&process->flag_switch, &view);
	}
	if (any_was_off)
		nanosleep(&(struct timespec){.tv_nsec = SWITCH_LEAD_NS}, NULL);
}

void observer_run(int stop_fd, void *data)
{
	struct observer *observer = data;
	prctl(PR_SET_TIMERSLACK, OBSERVER_TIMER_SLACK_NS);
	struct pollfd events[] = {{.fd = stop_fd, .events = POLLIN},
	                          {.fd = observer->inotify_fd, .events = POLLIN}};
	double gap_ns = SHORTEST_GAP_NS;
	for (bool is_last = false; !is_last;) {
		const struct timespec gap = observer_random_gap(gap_ns);
		ppoll(events, COUNT_OF(events), &gap, NULL);
		is_last = events[0].revents;
		if (events[1].revents)
			observer_add_new_records(observer->inotify_fd, observer->directory,
			                         observer->processes);
		switch_flags_on(observer->processes, is_last ? 0 : gap_ns);
		const uint64_t now = monotonic_ns();
		for (guint i = observer->processes->len; i--;)
			if (!look(observer, observer->processes->pdata[i], now, is_last))
				g_ptr_array_remove_index_fast(observer->processes, i);
		gap_ns = observer_mean_gap_ns(observer->processes, now);
	}
}

struct observer *observer_new(const char *directory, uint64_t run)
{
	struct observer *observer = g_new0(struct observer, 1);
	observer->directory = g_strdup(directory);
	observer->processes = g_ptr_array_new_with_free_func(observer_free_process);
	observer->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	observer->inotify_watch = inotify_add_watch(observer->inotify_fd, directory, IN_CREATE);
	if (observer->inotify_watch < 0)
		say("cannot watch %s (%s), so only sampled timing will be shown", directory,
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
