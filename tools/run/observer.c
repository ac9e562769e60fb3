#include "run/observer.h"

#include "reader/record_file.h"
#include "record/render.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A young process is looked at often, and an old one, which has given many looks, less so. */
enum {
	SHORTEST_GAP_NS = 100000,
	LONGEST_GAP_NS = 1000000,
	LOOKS_WANTED = 20000,
	LONGEST_WEIGHT_NS = 20000000,
	FIRST_POINT_NS = 5000000,
	SCHEDULE_EVERY_NS = 10000000,
	SCHEDULES_PER_LOOK = 2,
	CHECK_ALIVE_NS = 2000000,
};

/* How a thread has fared with the scheduler. */
struct schedule {
	uint32_t tid;
	uint64_t read_at, ran_ns, waited_ns;
	double recent_ran, recent_waited;
};

struct subject {
	int fd;
	struct record *record; /* null until the host has set it up */
	uint64_t found_at, looked_at, checked_at;
	GArray *schedules;         /* by thread index */
	struct record_point point; /* the one in progress */
	uint64_t point_ns, allocations, bytes;
	bool crowded; /* its threads wait for CPUs, and each look may take one from them */
};

struct observer {
	char *directory;
	int notifications, watch;
	GPtrArray *subjects;
	GThread *thread;
	gint stopping;
};

static void subject_free(void *data)
{
	struct subject *subject = data;
	if (subject->record)
		munmap(subject->record, RECORD_BYTES);
	close(subject->fd);
	g_array_unref(subject->schedules);
	g_free(subject);
}

static void find_subjects(struct observer *observer, uint64_t now)
{
	_Alignas(struct inotify_event) char events[4096];
	const ssize_t size = read(observer->notifications, events, sizeof events);
	for (const char *at = events; at < events + MAX(size, 0);) {
		const struct inotify_event *event = (const void *)at;
		at += sizeof *event + event->len;
		g_autofree char *path =
		        event->len && g_str_has_suffix(event->name, RECORD_SUFFIX)
		                ? g_build_filename(observer->directory, event->name, NULL)
		                : NULL;
		const int fd = path ? open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
		if (fd < 0)
			continue;
		const struct subject subject = {
		        .fd = fd,
		        .found_at = now,
		        .schedules = g_array_new(false, true, sizeof(struct schedule)),
		        .point_ns = FIRST_POINT_NS};
		g_ptr_array_add(observer->subjects, g_memdup2(&subject, sizeof subject));
	}
}

static bool attach(struct subject *subject, uint64_t now)
{
	struct record header;
	struct stat status;
	if (pread(subject->fd, &header, sizeof header, 0) != sizeof header ||
	    !record_is_sealed(&header, sizeof header) || fstat(subject->fd, &status) != 0 ||
	    status.st_size != RECORD_BYTES)
		return false;
	void *mapping =
	        mmap(NULL, RECORD_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, subject->fd, 0);
	if (mapping == MAP_FAILED)
		return false;
	madvise(mapping, RECORD_BYTES, MADV_RANDOM);
	subject->record = mapping;
	subject->looked_at = now;
	return true;
}

/* Reads the second of the numbers in one of a thread's files, and the first if wanted. */
static bool read_pair(const struct record *record, uint32_t tid, const char *file, uint64_t *first,
                      uint64_t *second)
{
	char text[128], *end;
	g_snprintf(text, sizeof text, "/proc/%u/task/%u/%s", record->identity.pid, tid, file);
	const int fd = open(text, O_RDONLY | O_CLOEXEC);
	const ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
	if (fd >= 0)
		close(fd);
	text[MAX(size, 0)] = '\0';
	*first = g_ascii_strtoull(text, &end, 10);
	*second = g_ascii_strtoull(end, NULL, 10);
	return size > 0;
}

static void read_schedule(const struct record *record, struct record_thread *thread,
                          struct schedule *schedule, uint64_t now)
{
	uint64_t ran, waited;
	if (schedule->tid != thread->tid)
		*schedule = (struct schedule){.tid = thread->tid,
		                              .recent_ran = schedule->recent_ran,
		                              .recent_waited = schedule->recent_waited};
	schedule->read_at = now;
	if (!read_pair(record, thread->tid, "schedstat", &ran, &waited))
		return;
	const double more_ran = (double)rise_between(schedule->ran_ns, ran),
	             more_waited = (double)rise_between(schedule->waited_ns, waited);
	schedule->ran_ns = ran;
	schedule->waited_ns = waited;
	schedule->recent_ran = 0.9 * schedule->recent_ran + more_ran;
	schedule->recent_waited = 0.9 * schedule->recent_waited + more_waited;
	thread->ran_ns += more_ran;
	thread->waited_ns += more_waited;
}

static void look_at_threads(struct subject *subject, struct record_view *view, double weight,
                            uint64_t now)
{
	guint schedules_read = 0;
	RECORD_EACH (struct record_thread, thread, view, subject->record->threads, next) {
		if (!thread->running || thread->index > RECORD_BYTES / sizeof *thread)
			continue;
		const bool inside = __atomic_load_n(&thread->in_allocator, __ATOMIC_RELAXED);
		struct record_cell *cell = inside ? record_cell_at(view, thread->current) : NULL;
		g_array_set_size(subject->schedules,
		                 MAX(subject->schedules->len, thread->index + 1));
		struct schedule *schedule =
		        &g_array_index(subject->schedules, struct schedule, thread->index);
		thread->looks++;
		thread->watched_ns += weight;
		subject->point.watched_ns += weight;
		if (!cell)
			continue;
		if (now - schedule->read_at > SCHEDULE_EVERY_NS &&
		    schedules_read++ < SCHEDULES_PER_LOOK)
			read_schedule(subject->record, thread, schedule, now);
		subject->crowded = schedule->recent_waited > schedule->recent_ran / 32;
		/* A thread that waits for a CPU is as likely to be in the allocator as one that
		 * runs. */
		const double ns = weight * (schedule->recent_ran + 1) /
		                  (schedule->recent_ran + schedule->recent_waited + 1);
		cell->hits++;
		cell->observed_ns += ns;
		cell->observed_squares += ns * ns;
		subject->point.allocator_ns += ns;
	}
}

static void add_point(struct subject *subject, struct record_view *view, uint64_t age_ns)
{
	struct record *record = subject->record;
	struct record_point *points =
	        record_at(view, record->timeline, RECORD_TIMELINE_POINTS * sizeof *points);
	uint64_t allocations = 0, bytes = 0, pages = 0, unused;
	RECORD_EACH (const struct record_thread, thread, view, record->threads, next) {
		RECORD_EACH (const struct record_cell, cell, view, thread->root, newer) {
			allocations += cell_allocations(cell);
			bytes += cell_bytes(cell);
		}
		if (!pages && thread->running)
			read_pair(record, thread->tid, "statm", &unused, &pages);
	}
	uint32_t count = record->timeline_points;
	if (!points || count > RECORD_TIMELINE_POINTS)
		return;
	if (count == RECORD_TIMELINE_POINTS) {
		for (count = 0; count < RECORD_TIMELINE_POINTS / 2; count++) {
			points[count] = points[2 * (size_t)count];
			point_absorb(&points[count], &points[2 * (size_t)count + 1]);
		}
		subject->point_ns *= 2;
	}
	points[count] = (struct record_point){age_ns,
	                                      rise_between(subject->allocations, allocations),
	                                      rise_between(subject->bytes, bytes),
	                                      pages * (uint64_t)getpagesize(),
	                                      subject->point.watched_ns,
	                                      subject->point.allocator_ns};
	record->timeline_points = count + 1;
	subject->point = (struct record_point){.end_ns = age_ns};
	subject->allocations = allocations;
	subject->bytes = bytes;
}

/* Returns false when there is no more to see. */
static bool look(struct subject *subject, uint64_t now)
{
	if (!subject->record && !attach(subject, now))
		return now - subject->found_at < 1000000000;
	struct record *record = subject->record;
	if (now - subject->checked_at > CHECK_ALIVE_NS) {
		subject->checked_at = now;
		if (!record_is_alive(subject->fd)) {
			if (!record->end_ticks) /* it was killed, and could not note when */
				record->end_ticks = record_now(record);
			return false;
		}
	}
	const uint64_t weight = MIN(now - subject->looked_at, LONGEST_WEIGHT_NS),
	               age_ns = rise_between(record->identity.start_monotonic_ns, now);
	subject->looked_at = now;
	if (!record->timeline || record->state != RECORD_RUNNING || record->spilled || !weight)
		return true;
	struct record_view view = record_view(record, MIN(record->used, RECORD_BYTES));
	look_at_threads(subject, &view, (double)weight, now);
	if (age_ns - subject->point.end_ns >= subject->point_ns)
		add_point(subject, &view, age_ns);
	return true;
}

static void *observe(void *data)
{
	struct observer *observer = data;
	prctl(PR_SET_TIMERSLACK, 1000L);
	for (bool last = false; !last;) {
		last = g_atomic_int_get(&observer->stopping);
		const uint64_t now = monotonic_ns();
		uint64_t youngest = LOOKS_WANTED * (uint64_t)LONGEST_GAP_NS;
		for (guint i = observer->subjects->len; i--;) {
			struct subject *subject = observer->subjects->pdata[i];
			if (!subject->crowded)
				youngest = MIN(youngest, now - subject->found_at);
			subject->checked_at = last ? 0 : subject->checked_at;
			if (!look(subject, now))
				g_ptr_array_remove_index_fast(observer->subjects, i);
		}
		find_subjects(observer, now);
		/* Random gaps cannot fall into step with the program. With many threads to look at,
		 * the observer still takes no more than a tenth of a core. */
		const double mean = observer->subjects->len
		                            ? fmax((double)youngest / LOOKS_WANTED, SHORTEST_GAP_NS)
		                            : SHORTEST_GAP_NS;
		const double gap = fmin(fmax(mean, 10 * (double)(monotonic_ns() - now) *
		                                           (observer->subjects->len > 8)),
		                        LONGEST_WEIGHT_NS / 4.);
		nanosleep(&(struct timespec){.tv_nsec =
		                                     (long)(gap * g_random_double_range(0.5, 1.5))},
		          NULL);
	}
	return NULL;
}

struct observer *observer_start(const char *directory)
{
	struct observer *observer = g_new0(struct observer, 1);
	observer->directory = g_strdup(directory);
	observer->subjects = g_ptr_array_new_with_free_func(subject_free);
	observer->notifications = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	observer->watch = inotify_add_watch(observer->notifications, directory, IN_CREATE);

	/* The launcher's own thread takes every signal. */
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	observer->thread = g_thread_new("observer", observe, observer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return observer;
}

void observer_stop(struct observer *observer)
{
	g_atomic_int_set(&observer->stopping, true);
	g_thread_join(observer->thread);
	g_ptr_array_unref(observer->subjects);
	/* The descriptor stays open. Closing it now would wait some 10 ms for the watch to go. */
	inotify_rm_watch(observer->notifications, observer->watch);
	g_free(observer->directory);
	g_free(observer);
}
