#include "runtime/process.h"

#include "alloc/heap.h"
#include "base/config.h"
#include "base/elf_module.h"
#include "base/side_stack.h"
#include "base/warn.h"
#include "entry/fast_path.h"
#include "hooks/wrap.h"
#include "runtime/calibration.h"
#include "runtime/log_file.h"
#include "scopes/context.h"
#include "scopes/spike.h"
#include "stacks/walker.h"
#include "state/categories.h"
#include "store/modules.h"
#include "store/paths.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

int __cxa_atexit(void (*function)(void *), void *argument, void *module);
int __cxa_at_quick_exit(void (*function)(void *), void *module);

static enum { NOT_STARTED, RESOLVING, STARTING, ON, OFF } phase;

/* The part of a record's identity that a child of fork shares. */
static struct record_identity program;

static void identify_program(void)
{
	struct utsname system;
	if (sys(uname, &system) == 0)
		copy_text(program.host, sizeof program.host, system.nodename);
	if (sys(readlinkat, AT_FDCWD, "/proc/self/exe", program.exe, sizeof program.exe - 1) <= 0)
		copy_text(program.exe, sizeof program.exe, (const char *)getauxval(AT_EXECFN));
	dynamic_build_id(dynamic_first(), program.build_id, sizeof program.build_id);
	copy_text(program.allocator, sizeof program.allocator, next.name);
	program.mode = (uint8_t)config.mode;
	program.stacks = (uint8_t)config.stacks;
	program.period = config.period;
	program.bypassed = next.bypassed;
}

static bool begin_record(uint64_t start_ticks, uint64_t start_ns, uint64_t start_rss_bytes)
{
	if (!store_open())
		return false;
	struct record_identity *id = &record->identity;
	program.base = id->base;
	*id = program;
	id->pid = (uint32_t)sys(getpid, 0);
	id->ppid = program.pid ? program.pid : (uint32_t)sys(getppid, 0);
	id->start_ns = system_clock_ns(CLOCK_REALTIME);
	id->start_ticks = record->since = start_ticks;
	id->start_monotonic_ns = start_ns;
	id->start_rss_bytes = start_rss_bytes;
	program.pid = id->pid;
	paths_log(id->log_path, id);

	cpu_set_t cores = {0};
	sys(sched_getaffinity, 0, sizeof cores, &cores);
	record->cores = (uint32_t)CPU_COUNT(&cores);
	clock_note_in_record();
	record->cpu_baseline_ns = record->cpu_ns;
	if (config.observed)
		record->timeline =
		        offset_of(store_take(RECORD_TIMELINE_POINTS * sizeof(struct record_point)));
	calibrate_record();
	walker_record();
	wrap_record();
	record_seal(record);
	return true;
}

static void at_exit(void *unused)
{
	(void)unused;
	process_end(RECORD_EXITED);
}

static bool start(void)
{
	system_init();
	config_read();
	if (config.mode == MODE_OFF)
		return false;
	if (next.sanitized) {
		warn("off, because this program runs under ASan or another sanitizer");
		return false;
	}
	clock_init();
	paths_init();
	identify_program();
	if (!threads_init() || !begin_record(host_clock.first_ticks, host_clock.first_ns, 0)) {
		warn("off, because there is no memory for its tables");
		return false;
	}
	heap_watch(NULL); /* free(NULL) is no call */
	next_attach();
	/* Handlers run in reverse, so these come after every destructor. */
	__cxa_atexit(at_exit, NULL, NULL);
	__cxa_at_quick_exit(at_exit, NULL);
	pthread_atfork(NULL, NULL, process_after_fork);
	return true;
}

static void turn_off(void)
{
	phase = OFF;
	thread_detach();
	allocator_turn_off();
}

bool process_start(void)
{
	if (likely(phase != NOT_STARTED))
		return phase == ON;
	/* There is one thread: pthread_create comes through here too. */
	HOLD_FLOATS;
	const int before = errno;
	phase = RESOLVING;
	next_resolve();
	phase = STARTING;
	if (start()) {
		phase = ON;
		thread_attach(record->since);
	} else {
		turn_off();
	}
	operators_route(phase == ON);
	errno = before;
	return phase == ON;
}

bool process_is_off(void)
{
	return phase == OFF;
}

/* The start files of every module call this before its constructors. That starts wallprof early,
 * and tells it of each dlopen without wrapping it, which would break $ORIGIN. */
EXPORT void __gmon_start__(void);
void __gmon_start__(void)
{
	if (environ && process_start())
		wrap_new_modules();
}

__attribute__((constructor)) static void construct(void)
{
	if (!process_start())
		return;
	wrap_new_modules();
	walker_load();
}

/* ASan refuses to start behind a preload unless it is told not to mind. */
EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

bool process_owns_record(void)
{
	if (!process_start())
		return false;
	const long pid = sys(getpid, 0);
	return pid < 0 || pid == record->identity.pid;
}

void process_end(enum record_state state)
{
	if (!process_owns_record() || record->state != RECORD_RUNNING)
		return;
	HOLD_FLOATS;
	const int before = errno;
	categories_check();
	calibrate_again();
	logfile_write(state);
	if (state == RECORD_EXITED && record->state == RECORD_LOGGED)
		store_remove();
	errno = before;
}

void process_after_fork(void)
{
	if (phase != ON)
		return;
	HOLD_FLOATS;
	const int before = errno;
	const uintptr_t busy = self.busy;
	const bool in_hook = busy; /* a signal handler forked, and the frames may be half-written */
	self.busy = arch_stack_pointer();
	const wallprof_context open =
	        self.thread && !in_hook ? context_of_frames(self.thread) : NULL;
	const struct path *const followed = self.thread ? self.thread->followed : NULL;
	const uint64_t now = clock_now();

	store_disown();
	logfile_after_fork();
	sidestack_after_fork();
	heap_after_fork();
	sites_after_fork();
	modules_after_fork();
	spikes_after_fork();
	threads_after_fork();
	if (begin_record(now, host_clock.source == CLOCK_SOURCE_STOPPED ? 0 : monotonic_ns(),
	                 system_rss_bytes()) &&
	    thread_attach(now)) {
		self.thread->followed = followed;
		context_install(self.thread, open);
	} else {
		turn_off();
	}
	self.busy = busy;
	errno = before;
}

void process_dump(void)
{
	if (!process_owns_record() || record->state != RECORD_RUNNING)
		return;
	HOLD_FLOATS;
	const uint64_t start = clock_now();
	logfile_write(RECORD_RUNNING);
	struct thread *thread = thread_enter();
	if (thread) {
		thread_charge_probe(thread, clock_now() - start);
		thread_leave();
	}
}
