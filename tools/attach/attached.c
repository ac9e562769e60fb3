#include "attach/attached.h"

#include "cli/terminal.h"
#include "proc/process.h"
#include "record/history.h"
#include "symbols/file_search.h"
#include "symbols/named_log.h"

#include <sys/stat.h>

enum { LEASE_POLL_US = 10000 };

static bool replace_lease(struct attached *process, uint64_t until)
{
	uint64_t expected = process->lease;
	if (!__atomic_compare_exchange_n(&process->observed.record->control.until, &expected, until,
	                                 false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		return false;
	process->lease = until;
	return true;
}

bool attached_renew(struct attached *process)
{
	const struct record *record = process->observed.record;
	const bool is_routed_back = record->identity.is_injected && record->state == RECORD_LOGGED;
	return !is_routed_back &&
	       replace_lease(process,
	                     ticks_of(record) + round_unsigned(LEASE_NS / record->ns_per_tick));
}

/* A lease that is still running was either left by a command that was killed, or is about to be
 * renewed. */
bool lease_is_renewed(int fd, uint64_t offset, uint64_t *last)
{
	struct record header;
	*last = 0;
	for (int polls = LEASE_NS / 1000 / LEASE_POLL_US;
	     polls && pread(fd, &header, sizeof header, (off_t)offset) == sizeof header; polls--) {
		const uint64_t before = *last;
		*last = header.control.until;
		if (*last <= ticks_of(&header))
			return false;
		if (before && *last != before)
			return true;
		g_usleep(LEASE_POLL_US);
	}
	return false;
}

static void announce_window(const struct attached *process, uint64_t since)
{
	struct record_control *window = &process->observed.record->control;
	window->since = since;
	__atomic_add_fetch(&window->serial, 1, __ATOMIC_SEQ_CST);
}

/* /proc counts CPU time in steps of 10 ms, which is too coarse for a short window. */
static uint64_t cpu_ns_of(pid_t pid)
{
	clockid_t clock;
	struct timespec time = {0};
	if (pid && clock_getcpuclockid(pid, &clock) == 0)
		clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Brings a copy's kernel sums and first touch up to date, which its host does only for a log. */
static void complete_copy(struct attached *process, struct record_copy *copy, bool is_alive)
{
	struct observed *observed = &process->observed;
	struct record_view view = record_view(copy->record, copy->size);
	struct record_usage *usage = &copy->record->usage;
	const struct record_usage *seen = &observed->notes->usage;
	const bool is_running = is_alive && copy->record->state == RECORD_RUNNING;
	const uint64_t cpu_ns = is_running ? cpu_ns_of(process->pid) : 0;
	if (is_running && observed->memory.pid)
		memory_observer_complete(&observed->memory, copy);
	else if (copy->record->state != RECORD_LOGGED)
		memory_observer_settle(&observed->memory, &view);
	usage->cpu_ns = MAX(usage->cpu_ns, MAX(cpu_ns, seen->cpu_ns));
	usage->system_ns = MAX(usage->system_ns, seen->system_ns);
	usage->minor_faults = MAX(usage->minor_faults, seen->minor_faults);
	usage->major_faults = MAX(usage->major_faults, seen->major_faults);
	copy->rss_bytes = observed->notes->rss_bytes;
}

/* A window starts with the memory that the last one ended with. */
static void restart_notes(struct record_notes *notes, uint64_t since)
{
	const struct record_history ended = notes->history;
	notes->points = 0;
	notes->peak_rss_bytes = notes->rss_bytes;
	if (ended.since)
		history_note(&notes->history, since, since, ended.last, ended.last);
}

static bool take_copy(struct attached *process, struct record_copy *copy, bool is_alive)
{
	if (!record_copy_take(copy, process->observed.fd))
		return false;
	if (is_alive)
		announce_window(process, copy->at.ticks);
	complete_copy(process, copy, is_alive);
	return true;
}

static void begin_window(struct attached *process, struct record_copy first)
{
	record_copy_deinit(&process->first);
	process->first = first;
	restart_notes(process->observed.notes, first.at.ticks);
	observed_restart(&process->observed, first.at);
}

static bool hold(struct attached *process, uint64_t window_start_ns, GError **error)
{
	struct observed *observed = &process->observed;
	struct record_copy first;
	if (!observed_map(observed))
		return FAIL(
		        error,
		        "its record is damaged, or its library is another build than this command");
	observed->injected_pid = observed->record->identity.is_injected ? process->pid : 0;
	observed_use_proc(observed, observed->shares_proc ? observed->memory.proc : OUR_PROC);
	observed->notes = observed->memory.notes = &process->notes;
	process->notes.has_foreign_proc = !observed->memory.pid;
	if (lease_is_renewed(observed->fd, 0, &process->lease) || !attached_renew(process)) {
		process->lease = 0;
		return FAIL(error, WATCHED_BY_ANOTHER);
	}
	if (observed->record->identity.start_ns >= window_start_ns)
		return true;
	if (!take_copy(process, &first, true))
		return FAIL(error, "its record is damaged, or its disk is full");
	begin_window(process, first);
	return true;
}

struct attached *attached_new(int fd, pid_t pid, const char *proc, uint64_t window_start_ns,
                              GError **error)
{
	struct stat status = {0};
	fstat(fd, &status);
	struct attached *process = g_new(struct attached, 1);
	*process = (struct attached){.observed = observed_of(fd, proc, monotonic_ns()),
	                             .pid = pid,
	                             .device = status.st_dev,
	                             .inode = status.st_ino};
	search_process(pid);
	if (!hold(process, window_start_ns, error))
		g_clear_pointer(&process, attached_free);
	return process;
}

/* Moves a moment back to when the host wrote its log. */
static struct moment moment_of_end(const struct record_copy *copy)
{
	const struct record *record = copy->record;
	const uint64_t ticks =
	        record->end_ticks ? rise_between(record->end_ticks, copy->at.ticks) : 0;
	const uint64_t ns = round_unsigned((double)ticks * record->ns_per_tick);
	return (struct moment){copy->at.ticks - ticks, copy->at.monotonic_ns - ns,
	                       copy->at.real_ns - ns};
}

void attached_end_window(struct attached *process, uint64_t run, bool is_alive, GString *log)
{
	struct observed *observed = &process->observed;
	struct record_copy last = {0};
	const struct window window = {.first = &process->first,
	                              .last = &last,
	                              .notes = observed->notes,
	                              .run = run,
	                              .children_cpu_ns = process->children_cpu_ns,
	                              .has_ended = !is_alive};
	const bool is_copied = take_copy(process, &last, is_alive);
	if (is_copied && !is_alive)
		last.at = moment_of_end(&last);
	g_autoptr(GString) text = g_string_new(NULL);
	if (!is_copied || !window_render(&window, text))
		say("pid %u is missing from this window: its record is damaged, or its disk is "
		    "full",
		    observed->record->identity.pid);
	if (is_copied)
		begin_window(process, last);
	if (is_alive)
		search_process(process->pid);
	append_with_held_symbols(log, text);
}

void attached_free(void *data)
{
	struct attached *process = data;
	struct observed *observed = &process->observed;
	if (process->lease)
		replace_lease(process, 0);
	record_copy_deinit(&process->first);
	observed_deinit(observed);
	g_free(process);
}
