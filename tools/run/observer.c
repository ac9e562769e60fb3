#include "run/observer.h"

#include "cli/terminal.h"
#include "reader/record_file.h"
#include "run/memory_observer.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	SHORTEST_GAP_NS = 100000,
	LONGEST_GAP_NS = 1000000,
	LOOKS_WANTED = 20000,
	LONGEST_WEIGHT_NS = 20000000,
	FIRST_POINT_NS = 5000000,
	SCHEDULE_EVERY_NS = 10000000,
	SCHEDULES_PER_LOOK = 2,
	CHECK_ALIVE_NS = 2000000,
	SETUP_TIMEOUT_NS = 1000000000,
	FEW_PROCESSES = 8,
	FEW_THREADS = 256,
};

/* How long a thread has run and waited for a CPU: in all, and in sums that decay. */
struct schedule {
	uint32_t tid;
	uint64_t read_at, ran_ns, waited_ns;
	double recent_ran, recent_waited;
};

struct observed_process {
	int fd;
	struct record *record; /* null until the host has set it up */
	uint64_t found_at, looked_at, checked_at;
	GArray *schedules;         /* by thread index */
	struct log_timeline point; /* the one in progress */
	uint64_t point_ns, allocations, bytes;
	struct memory_observer memory;
	bool shares_proc;
	bool crowded; /* its threads wait for CPUs, and each look may take one from them */
};

struct observer {
	char *directory;
	uint64_t run, proc_device;
	int inotify_fd, inotify_watch;
	GPtrArray *processes;
};

static void observed_process_free(void *data)
{
	struct observed_process *process = data;
	if (process->record)
		munmap(process->record, RECORD_BYTES);
	close(process->fd);
	memory_observer_deinit(&process->memory);
	g_array_unref(process->schedules);
	g_free(process);
}

static void find_processes(struct observer *observer, uint64_t now)
{
	_Alignas(struct inotify_event) char events[PATH_MAX];
	const ssize_t size = read(observer->inotify_fd, events, sizeof events);
	for (const char *at = events; at < events + MAX(size, 0);) {
		const struct inotify_event *event = (const void *)at;
		at += sizeof *event + event->len;
		if (!event->len || !g_str_has_suffix(event->name, RECORD_SUFFIX))
			continue;
		g_autofree char *path = g_build_filename(observer->directory, event->name, NULL);
		const int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
		if (fd < 0)
			continue;
		const struct observed_process process = {
		        .fd = fd,
		        .found_at = now,
		        .schedules = g_array_new(false, true, sizeof(struct schedule)),
		        .point_ns = FIRST_POINT_NS};
		g_ptr_array_add(observer->processes, g_memdup2(&process, sizeof process));
	}
}

static bool map_record(const struct observer *observer, struct observed_process *process,
                       uint64_t now)
{
	struct record header;
	struct stat status;
	if (!record_read_header(process->fd, &header) || fstat(process->fd, &status) != 0 ||
	    status.st_size != RECORD_BYTES || header.identity.run != observer->run)
		return false;
	void *mapping =
	        mmap(NULL, RECORD_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, process->fd, 0);
	if (mapping == MAP_FAILED)
		return false;
	madvise(mapping, RECORD_BYTES, MADV_RANDOM);
	process->record = mapping;
	process->looked_at = now;
	process->shares_proc = header.identity.proc_device == observer->proc_device;
	if (!process->shares_proc)
		process->record->problems[PROBLEM_FOREIGN_PROC] = 1;
	return true;
}

static char *thread_directory(const struct record_thread *thread)
{
	return g_strdup_printf("/proc/%u/task/%u", thread->proc_pid, thread->proc_tid);
}

static bool read_schedstat(const struct record_thread *thread, uint64_t *ran, uint64_t *waited)
{
	g_autofree char *directory = thread_directory(thread), *text = NULL;
	g_autofree char *path = g_build_filename(directory, "schedstat", NULL);
	char *end;
	if (!g_file_get_contents(path, &text, NULL, NULL))
		return false;
	*ran = g_ascii_strtoull(text, &end, 10);
	*waited = g_ascii_strtoull(end, NULL, 10);
	return true;
}

static void read_schedule(const struct observed_process *process, struct record_thread *thread,
                          struct schedule *schedule, uint64_t now)
{
	const double decay = 0.9;
	uint64_t ran, waited;
	if (schedule->tid != thread->tid)
		*schedule = (struct schedule){.tid = thread->tid,
		                              .recent_ran = schedule->recent_ran,
		                              .recent_waited = schedule->recent_waited};
	schedule->read_at = now;
	if (!process->shares_proc || !read_schedstat(thread, &ran, &waited))
		return;
	const double more_ran = (double)rise_between(schedule->ran_ns, ran);
	const double more_waited = (double)rise_between(schedule->waited_ns, waited);
	schedule->ran_ns = ran;
	schedule->waited_ns = waited;
	schedule->recent_ran = decay * schedule->recent_ran + more_ran;
	schedule->recent_waited = decay * schedule->recent_waited + more_waited;
	thread->ran_ns += more_ran;
	thread->waited_ns += more_waited;
}

static void look_at_threads(struct observed_process *process, struct record_view *view,
                            double weight, uint64_t now)
{
	const double crowded_ratio = 1.0 / 32;
	guint schedules_read = 0;
	RECORD_EACH (struct record_thread, thread, view, process->record->threads, next) {
		if (!thread->running || thread->index > RECORD_BYTES / sizeof *thread)
			continue;
		const bool inside = __atomic_load_n(&thread->in_allocator, __ATOMIC_RELAXED);
		struct record_cell *cell = inside ? record_cell_at(view, thread->current) : NULL;
		g_array_set_size(process->schedules,
		                 MAX(process->schedules->len, thread->index + 1));
		struct schedule *schedule =
		        &g_array_index(process->schedules, struct schedule, thread->index);
		thread->looks++;
		thread->observed_ns += weight;
		process->point.watched_ns += weight;
		if (!cell)
			continue;
		if (now - schedule->read_at > SCHEDULE_EVERY_NS &&
		    schedules_read++ < SCHEDULES_PER_LOOK)
			read_schedule(process, thread, schedule, now);
		process->crowded = schedule->recent_waited > schedule->recent_ran * crowded_ratio;
		/* A thread may be found here while it waits for a CPU, which is not counted. */
		const double ns = weight * (schedule->recent_ran + 1) /
		                  (schedule->recent_ran + schedule->recent_waited + 1);
		cell->hits.count++;
		cell->hits.ns += ns;
		cell->hits.squares_ns2 += ns * ns;
		process->point.allocator_ns += ns;
	}
}

/* The first thread may have exited, and then its files are empty. */
static void look_at_memory(struct observed_process *process, struct record_view *view, uint64_t now)
{
	RECORD_EACH (const struct record_thread, thread, view, process->record->threads, next) {
		g_autofree char *directory = thread->running ? thread_directory(thread) : NULL;
		if (directory && memory_observer_look(&process->memory, view, directory, now))
			return;
	}
}

static void add_point(struct observed_process *process, struct record_view *view, uint64_t age_ns)
{
	struct record *record = process->record;
	struct log_timeline *points =
	        record_at(view, record->timeline, TIMELINE_POINTS * sizeof *points);
	uint64_t allocations = 0, bytes = 0;
	RECORD_EACH (const struct record_thread, thread, view, record->threads, next) {
		RECORD_EACH (const struct record_cell, cell, view, thread->root, place.newer) {
			allocations += cell_allocations(cell);
			bytes += cell_bytes(cell);
		}
	}
	uint32_t count = record->timeline_points;
	if (!points || count > TIMELINE_POINTS)
		return;
	if (count == TIMELINE_POINTS) { /* A full timeline halves its resolution. */
		for (count = 0; count < TIMELINE_POINTS / 2; count++) {
			points[count] = points[2 * (size_t)count];
			log_add(LOG_TIMELINE, &points[count], &points[2 * (size_t)count + 1]);
		}
		process->point_ns *= 2;
	}
	points[count] = process->point;
	points[count].end_ns = age_ns;
	points[count].allocations = rise_between(process->allocations, allocations);
	points[count].bytes = rise_between(process->bytes, bytes);
	points[count].rss_bytes = record->observed_rss_bytes;
	points[count].live_bytes =
	        (struct log_optional){round_signed(record->heap.inherited + record->heap.live.sum),
	                              record->identity.stacks != STACKS_OFF};
	record->timeline_points = count + 1;
	process->point = (struct log_timeline){.end_ns = age_ns};
	process->allocations = allocations;
	process->bytes = bytes;
}

/* Returns false when there is no more to see. */
static bool look(const struct observer *observer, struct observed_process *process, uint64_t now)
{
	if (!process->record && !map_record(observer, process, now))
		return now - process->found_at < SETUP_TIMEOUT_NS;
	struct record *record = process->record;
	struct record_view view = record_view(record, MIN(record->used, RECORD_BYTES));
	const bool is_check_due = now - process->checked_at > CHECK_ALIVE_NS;
	if (is_check_due) {
		process->checked_at = now;
		if (!record_is_alive(process->fd)) {
			if (!record->end_ticks) /* It was killed, and could not note when. */
				record->end_ticks = record_now(record);
			memory_observer_settle(&process->memory, &view);
			return false;
		}
	}
	const uint64_t weight = MIN(now - process->looked_at, LONGEST_WEIGHT_NS);
	const uint64_t age_ns = rise_between(record->identity.start_monotonic_ns, now);
	process->looked_at = now;
	if (!record->timeline || record->state != RECORD_RUNNING || record->spilled || !weight)
		return true;
	look_at_threads(process, &view, (double)weight, now);
	if (is_check_due && process->shares_proc)
		look_at_memory(process, &view, now);
	if (age_ns - process->point.end_ns >= process->point_ns)
		add_point(process, &view, age_ns);
	return true;
}

/* A young process is looked at often, and an old one, which has given many looks, less so. With
 * many processes or threads, the observer still takes no more than about a tenth of a core. */
static long gap_ns(const GPtrArray *processes, uint64_t youngest_ns, uint64_t busy_ns)
{
	const double rest_per_busy = 10, longest_ns = LONGEST_WEIGHT_NS / 4.0, jitter = 0.5;
	double gap = SHORTEST_GAP_NS;
	if (processes->len)
		gap = fmax(gap, (double)youngest_ns / LOOKS_WANTED);
	guint threads = 0;
	EACH (const struct observed_process, process, processes)
		threads += process->schedules->len;
	if (processes->len > FEW_PROCESSES || threads > FEW_THREADS)
		gap = fmax(gap, rest_per_busy * (double)busy_ns);
	/* Random gaps cannot fall into step with the program. */
	return (long)(fmin(gap, longest_ns) * g_random_double_range(1 - jitter, 1 + jitter));
}

void observer_run(int stop_fd, void *data)
{
	const long timer_slack_ns = 1000;
	struct observer *observer = data;
	prctl(PR_SET_TIMERSLACK, timer_slack_ns);
	struct pollfd stop = {.fd = stop_fd, .events = POLLIN};
	for (bool last = false; !last;) {
		last = stop.revents;
		const uint64_t now = monotonic_ns();
		uint64_t youngest_ns = LOOKS_WANTED * (uint64_t)LONGEST_GAP_NS;
		for (guint i = observer->processes->len; i--;) {
			struct observed_process *process = observer->processes->pdata[i];
			if (!process->crowded)
				youngest_ns = MIN(youngest_ns, now - process->found_at);
			if (last)
				process->checked_at = 0;
			if (!look(observer, process, now))
				g_ptr_array_remove_index_fast(observer->processes, i);
		}
		find_processes(observer, now);
		const long gap = gap_ns(observer->processes, youngest_ns, monotonic_ns() - now);
		ppoll(&stop, 1, &(struct timespec){.tv_nsec = gap}, NULL);
	}
}

struct observer *observer_new(const char *directory, uint64_t run)
{
	struct observer *observer = g_new0(struct observer, 1);
	observer->directory = g_strdup(directory);
	observer->processes = g_ptr_array_new_with_free_func(observed_process_free);
	observer->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	observer->inotify_watch = inotify_add_watch(observer->inotify_fd, directory, IN_CREATE);
	if (observer->inotify_watch < 0)
		say("cannot watch %s (%s), so only sampled timing will be shown", directory,
		    g_strerror(errno));
	struct stat proc;
	observer->proc_device = stat("/proc", &proc) == 0 ? proc.st_dev : 0;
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
