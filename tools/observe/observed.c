#include "observe/observed.h"

#include "proc/safe_open.h"
#include "reader/record_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_POINT_NS = 5000000 };

struct observed observed_of(int fd, const char *proc, uint64_t now)
{
	return (struct observed){.fd = fd, .proc = proc, .since = now, .point_ns = FIRST_POINT_NS};
}

void observed_deinit(struct observed *process)
{
	if (process->record)
		munmap(process->record, RECORD_BYTES);
	close(process->fd);
	memory_observer_deinit(&process->memory);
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

/* A point is the difference of two of these. */
static struct log_timeline running_totals(struct record_view *view)
{
	const struct record *record = view->record;
	const uint64_t now = record_now(record);
	struct log_timeline sums = {0};
	RECORD_EACH (const struct record_thread, thread, view, record->threads, next) {
		uint64_t ticks = thread->running ? rise_between(thread->timed_since, now) : 0;
		RECORD_EACH (const struct record_cell, cell, view, thread->root, place.newer) {
			ticks += cell->times.ticks;
			sums.allocations += cell_allocations(cell);
			sums.bytes += cell_bytes(cell);
			for (enum op op = 0; op < OP_LEAF; op++)
				sums.allocator_ns += cell->hits[op].ns.sum;
		}
		if (thread->charged_ns && record->identity.mode == MODE_SAMPLED)
			sums.watched_ns += (double)ticks * record->ns_per_tick;
	}
	return sums;
}

void observed_restart(struct observed *process, uint64_t now)
{
	struct record_view view = observed_view(process);
	process->since = process->origin_ns = now;
	process->point_ns = FIRST_POINT_NS;
	process->counted = running_totals(&view);
}

static void add_point(struct observed *process, struct record_view *view, uint64_t age_ns)
{
	const struct record *record = process->record;
	struct log_timeline *points = process->points;
	const struct log_timeline counted = running_totals(view);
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
	points[count].end_ns = age_ns;
	points[count].watched_ns = MAX(counted.watched_ns - process->counted.watched_ns, 0);
	points[count].allocator_ns = MAX(counted.allocator_ns - process->counted.allocator_ns, 0);
	points[count].allocations = rise_between(process->counted.allocations, counted.allocations);
	points[count].bytes = rise_between(process->counted.bytes, counted.bytes);
	points[count].rss_bytes = process->notes->observed_rss_bytes;
	points[count].live_bytes =
	        (struct log_optional){round_signed(record->heap.inherited + record->heap.live.sum),
	                              record->identity.stacks != STACKS_OFF};
	process->notes->timeline_points = count + 1;
	process->counted = counted;
	process->counted.end_ns = age_ns;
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

bool observed_look(struct observed *process, uint64_t now)
{
	const struct record *record = process->record;
	struct record_view view = observed_view(process);
	const uint64_t age_ns = rise_between(process->origin_ns, now);
	if (!is_alive(process))
		return false;
	if (!process->points || record->state != RECORD_RUNNING || record->spilled)
		return true;
	if (process->shares_proc)
		look_at_memory(process, &view, now);
	if (age_ns - process->counted.end_ns >= process->point_ns)
		add_point(process, &view, age_ns);
	return true;
}
