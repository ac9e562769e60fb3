#include "observe/observed.h"

#include "proc/process.h"
#include "proc/safe_open.h"
#include "reader/record_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_POINT_NS = 5000000 };

struct observed observed_of(int fd, const char *proc, uint64_t now)
{
	return (struct observed){.fd = fd,
	                         .memory = memory_observer_of(proc),
	                         .since = now,
	                         .point_ns = FIRST_POINT_NS};
}

void observed_deinit(struct observed *process)
{
	if (process->record)
		munmap(process->record, RECORD_BYTES);
	close(process->fd);
	memory_observer_deinit(&process->memory);
}

static pid_t pid_in_proc(const struct observed *process, struct record_view *view)
{
	const struct record_thread *thread = record_aligned_at(
	        view, view->record->threads, sizeof *thread, _Alignof(struct record_thread));
	if (process->injected_pid && g_str_equal(process->memory.proc, OUR_PROC))
		return process->injected_pid;
	return process->shares_proc && thread ? (pid_t)thread->proc_pid : 0;
}

void observed_use_proc(struct observed *process, const char *proc)
{
	struct stat status;
	process->memory.proc = proc;
	process->shares_proc =
	        stat(proc, &status) == 0 && process->record->identity.proc_device == status.st_dev;
	struct record_view view = observed_view(process);
	process->memory.pid = pid_in_proc(process, &view);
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
	process->record = mapping;
	process->origin_ns = header.identity.start_monotonic_ns;
	struct record_view view = observed_view(process);
	process->notes = process->memory.notes = record_notes(&view);
	observed_use_proc(process, process->memory.proc);
	return true;
}

struct record_view observed_view(const struct observed *process)
{
	return record_view(process->record, MIN(process->record->used, RECORD_BYTES));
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

void observed_restart(struct observed *process, struct moment at)
{
	struct record_view view = observed_view(process);
	process->since = process->origin_ns = at.monotonic_ns;
	process->memory.since = at.ticks;
	process->point_ns = FIRST_POINT_NS;
	process->counted = running_totals(&view);
}

static void add_point(struct observed *process, struct record_view *view, uint64_t age_ns)
{
	const struct record *record = process->record;
	struct log_timeline *points = process->notes->timeline;
	const struct log_timeline counted = running_totals(view);
	uint32_t count = process->notes->points;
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
	points[count].rss_bytes = process->notes->rss_bytes;
	points[count].live_bytes =
	        (struct log_optional){round_signed(record->heap.inherited + record->heap.live.sum),
	                              record->identity.stacks != STACKS_OFF};
	process->notes->points = count + 1;
	process->counted = counted;
	process->counted.end_ns = age_ns;
}

static bool is_alive(const struct observed *process)
{
	return record_is_alive(process->fd) ||
	       (process->injected_pid && process->record->state == RECORD_RUNNING &&
	        process_is_running(process->injected_pid));
}

bool observed_look(struct observed *process, uint64_t now)
{
	const struct record *record = process->record;
	struct record_view view = observed_view(process);
	const uint64_t age_ns = rise_between(process->origin_ns, now);
	if (!is_alive(process))
		return false;
	if (!process->notes || record->state != RECORD_RUNNING || record->spilled)
		return true;
	process->notes->has_foreign_proc = !process->memory.pid;
	if (process->memory.pid)
		memory_observer_look(&process->memory, record, process->fd, now);
	if (age_ns - process->counted.end_ns >= process->point_ns)
		add_point(process, &view, age_ns);
	return true;
}
