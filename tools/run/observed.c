#include "run/observed.h"

#include "reader/record_file.h"
#include "reader/safe_open.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	LONGEST_WEIGHT_NS = 20000000,
	FIRST_POINT_NS = 5000000,
	SCHEDULE_EVERY_NS = 10000000,
	SCHEDULES_PER_LOOK = 2,
	CHECK_ALIVE_NS = 2000000,
};

/* How long a thread has run and waited for a CPU: in all, and in sums that decay. */
struct schedule {
	uint32_t tid;
	uint64_t read_at, ran_ns, waited_ns;
	double recent_ran, recent_waited;
};

struct observed observed_of(int fd, const char *proc, uint64_t now)
{
	return (struct observed){.fd = fd,
	                         .proc = proc,
	                         .since = now,
	                         .schedules = g_array_new(false, true, sizeof(struct schedule)),
	                         .point_ns = FIRST_POINT_NS};
}

void observed_deinit(struct observed *process)
{
	if (process->record)
		munmap(process->record, RECORD_BYTES);
	close(process->fd);
	memory_observer_deinit(&process->memory);
	flag_switch_deinit(&process->flag_switch);
	g_array_unref(process->schedules);
	g_free(process->first_thread);
}

void observed_use_proc(struct observed *process, const char *proc)
{
	struct stat status;
	process->proc = proc;
	process->shares_proc =
	        stat(proc, &status) == 0 && process->record->identity.proc_device == status.st_dev;
}

bool observed_map(struct observed *process)
{
	struct record header;
	struct stat status;
	if (!record_read_header(process->fd, &header) || fstat(process->fd, &status) != 0 ||
	    status.st_size != RECORD_BYTES)
		return false;
	survive_truncated_files();
	void *mapping =
	        mmap(NULL, RECORD_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, process->fd, 0);
	if (mapping == MAP_FAILED)
		return false;
	madvise(mapping, RECORD_BYTES, MADV_RANDOM);
	process->record = process->notes = process->memory.notes = mapping;
	process->origin_ns = header.identity.start_monotonic_ns;
	struct record_view view = observed_view(process);
	process->points =
	        record_at(&view, header.timeline, TIMELINE_POINTS * sizeof *process->points);
	process->looked_at = monotonic_ns();
	observed_use_proc(process, process->proc);
	return true;
}

struct record_view observed_view(const struct observed *process)
{
	return record_view(process->record, MIN(process->record->used, RECORD_BYTES));
}

char *observed_thread_directory(const struct observed *process, const struct record_thread *thread)
{
	return g_strdup_printf("%s/%u/task/%u", process->proc, thread->proc_pid, thread->proc_tid);
}

static bool read_schedstat(const struct observed *process, const struct record_thread *thread,
                           uint64_t *ran, uint64_t *waited)
{
	g_autofree char *directory = observed_thread_directory(process, thread);
	g_autofree char *path = g_build_filename(directory, "schedstat", NULL);
	g_autofree char *text = read_regular(path);
	char *end;
	if (!text)
		return false;
	*ran = g_ascii_strtoull(text, &end, 10);
	*waited = g_ascii_strtoull(end, NULL, 10);
	return true;
}

static void read_schedule(const struct observed *process, struct record_thread *thread,
                          struct schedule *schedule, uint64_t now)
{
	const double decay = 0.9;
	uint64_t ran, waited;
	if (schedule->tid != thread->tid)
		*schedule = (struct schedule){.tid = thread->tid,
		                              .recent_ran = schedule->recent_ran,
		                              .recent_waited = schedule->recent_waited};
	schedule->read_at = now;
	if (!process->shares_proc || !read_schedstat(process, thread, &ran, &waited))
		return;
	/* A window must not take on the waits of a thread's whole life. */
	const bool is_start = !schedule->ran_ns && process->notes != process->record;
	const double more_ran = is_start ? 0 : (double)rise_between(schedule->ran_ns, ran);
	const double more_waited = is_start ? 0 : (double)rise_between(schedule->waited_ns, waited);
	schedule->ran_ns = ran;
	schedule->waited_ns = waited;
	schedule->recent_ran = decay * schedule->recent_ran + more_ran;
	schedule->recent_waited = decay * schedule->recent_waited + more_waited;
	NOTES_ON(process, thread)->ran_ns += more_ran;
	NOTES_ON(process, thread)->waited_ns += more_waited;
}

static void look_at_threads(struct observed *process, struct record_view *view, double weight,
                            uint64_t now)
{
	const double crowded_ratio = 1.0 / 32;
	guint schedules_read = 0;
	RECORD_EACH (struct record_thread, thread, view, process->record->threads, next) {
		if (!thread->running || thread->index > RECORD_BYTES / sizeof *thread)
			continue;
		const enum flag flag = __atomic_load_n(&thread->in_allocator, __ATOMIC_RELAXED);
		struct record_cell *cell =
		        flag != FLAG_OUTSIDE ? record_cell_at(view, thread->current) : NULL;
		g_array_set_size(process->schedules,
		                 MAX(process->schedules->len, thread->index + 1));
		struct schedule *schedule =
		        &g_array_index(process->schedules, struct schedule, thread->index);
		NOTES_ON(process, thread)->looks++;
		NOTES_ON(process, thread)->observed_ns += weight;
		process->point.watched_ns += weight;
		if (!cell)
			continue;
		if (now - schedule->read_at > SCHEDULE_EVERY_NS &&
		    schedules_read++ < SCHEDULES_PER_LOOK)
			read_schedule(process, thread, schedule, now);
		process->is_crowded =
		        schedule->recent_waited > schedule->recent_ran * crowded_ratio;
		/* A thread may be found here while it waits for a CPU, which is not counted. */
		const double ns = flag_switch_weigh(&process->flag_switch, thread, flag, weight) *
		                  (schedule->recent_ran + 1) /
		                  (schedule->recent_ran + schedule->recent_waited + 1);
		struct record_hits *hits = &NOTES_ON(process, cell)->hits;
		hits->count++;
		hits->ns += ns;
		hits->squares_ns2 += ns * ns;
		process->point.allocator_ns += ns;
	}
}

/* The first thread may have exited, and then its files are empty. */
static void look_at_memory(struct observed *process, struct record_view *view, uint64_t now)
{
	RECORD_EACH (const struct record_thread, thread, view, process->record->threads, next) {
		g_autofree char *directory =
		        thread->running ? observed_thread_directory(process, thread) : NULL;
		if (directory && memory_observer_look(&process->memory, view, directory, now))
			return;
	}
	if (process->first_thread)
		memory_observer_look(&process->memory, view, process->first_thread, now);
}

static struct log_timeline count_requests(struct record_view *view)
{
	struct log_timeline sums = {0};
	RECORD_EACH (const struct record_thread, thread, view, view->record->threads, next) {
		RECORD_EACH (const struct record_cell, cell, view, thread->root, place.newer) {
			sums.allocations += cell_allocations(cell);
			sums.bytes += cell_bytes(cell);
		}
	}
	return sums;
}

void observed_restart(struct observed *process, uint64_t now)
{
	struct record_view view = observed_view(process);
	process->since = process->origin_ns = now;
	process->point = (struct log_timeline){0};
	process->point_ns = FIRST_POINT_NS;
	process->counted = count_requests(&view);
}

static void add_point(struct observed *process, struct record_view *view, uint64_t age_ns)
{
	const struct record *record = process->record;
	struct log_timeline *points = process->points;
	const struct log_timeline counted = count_requests(view);
	uint32_t count = process->notes->timeline_points;
	if (count > TIMELINE_POINTS)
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
	points[count].allocations = rise_between(process->counted.allocations, counted.allocations);
	points[count].bytes = rise_between(process->counted.bytes, counted.bytes);
	points[count].rss_bytes = process->notes->observed_rss_bytes;
	points[count].live_bytes =
	        (struct log_optional){round_signed(record->heap.inherited + record->heap.live.sum),
	                              record->identity.stacks != STACKS_OFF};
	process->notes->timeline_points = count + 1;
	flag_switch_note_calls(&process->flag_switch, points[count].allocations,
	                       age_ns - process->point.end_ns);
	process->point = (struct log_timeline){.end_ns = age_ns};
	process->counted = counted;
}

static bool is_alive(const struct observed *process)
{
	if (record_is_alive(process->fd))
		return true;
	g_autofree char *root = process->first_thread
	                                ? g_build_filename(process->first_thread, "root", NULL)
	                                : NULL;
	return root && process->record->state == RECORD_RUNNING && access(root, F_OK) == 0;
}

bool observed_look(struct observed *process, uint64_t now, bool check_alive)
{
	const struct record *record = process->record;
	struct record_view view = observed_view(process);
	const bool is_check_due = check_alive || now - process->checked_at > CHECK_ALIVE_NS;
	const uint64_t weight = MIN(rise_between(process->looked_at, now), LONGEST_WEIGHT_NS);
	const uint64_t age_ns = rise_between(process->origin_ns, now);
	const bool is_visible =
	        process->points && record->state == RECORD_RUNNING && !record->spilled && weight;
	process->looked_at = now;
	if (is_check_due) {
		process->checked_at = now;
		if (!is_alive(process))
			return false;
	}
	if (!is_visible)
		return true;
	if (record->identity.mode == MODE_SAMPLED)
		look_at_threads(process, &view, (double)weight, now);
	flag_switch_after_look(&process->flag_switch, &view);
	if (is_check_due && process->shares_proc)
		look_at_memory(process, &view, now);
	if (age_ns - process->point.end_ns >= process->point_ns)
		add_point(process, &view, age_ns);
	return true;
}
