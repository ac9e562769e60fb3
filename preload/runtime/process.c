#include "runtime/process.h"

#include "alloc/real_allocator.h"
#include "alloc/site_sampler.h"
#include "base/block_filter.h"
#include "base/config.h"
#include "base/elf_module.h"
#include "base/side_stack.h"
#include "base/system.h"
#include "base/warn.h"
#include "log/text.h"
#include "log/writer.h"
#include "memory/regions.h"
#include "python/python.h"
#include "runtime/log_file.h"
#include "runtime/long_jump.h"
#include "runtime/memory.h"
#include "runtime/threads.h"
#include "sample/budget.h"
#include "sample/calibration.h"
#include "scopes/context.h"
#include "scopes/hook_costs.h"
#include "scopes/spike.h"
#include "stacks/sites.h"
#include "state/categories.h"
#include "state/wrap_patterns.h"
#include "store/modules.h"
#include "store/paths.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/utsname.h>

int __cxa_atexit(void (*function)(void *, int), void *argument, void *module);
int __cxa_at_quick_exit(void (*function)(void *, int), void *module);
int __register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void),
                      void *module);

static enum { NOT_STARTED, STARTING, ON, OFF } phase;

static bool is_paused;

static void note_settings(void)
{
	struct writer out = WRITER(identity.settings);
	for (char *const *variable = environ; variable && *variable; variable++) {
		const size_t name_length = strcspn(*variable, "=");
		const bool is_setting =
		        memmem(*variable, name_length, "MALLOC_", strlen("MALLOC_")) ||
		        strstr(*variable, "GLIBC_TUNABLES=") == *variable;
		if (is_setting && out.used + strlen(*variable) + 2 < out.size)
			put_text(&out, out.used ? " " : "", *variable);
	}
	writer_string(&out);
}

static void identify_program(void)
{
	note_settings();
	struct utsname system;
	if (sys(uname, &system) == 0)
		copy_text(identity.host, sizeof identity.host, system.nodename);
	if (sys(readlinkat, AT_FDCWD, "/proc/self/exe", identity.exe, sizeof identity.exe - 1) <= 0)
		copy_text(identity.exe, sizeof identity.exe, (const char *)getauxval(AT_EXECFN));
	remove_deleted_mark(identity.exe);
	elf_build_id(elf_program(), identity.build_id, sizeof identity.build_id);
	copy_text(identity.allocator, sizeof identity.allocator, real_allocator.name);
	identity.ppid = (uint32_t)sys(getppid, 0);
	identity.mode = (uint8_t)config.mode;
	identity.stacks = (uint8_t)config.stacks;
	identity.has_cpu_ticks = host_clock.source == CLOCK_SOURCE_TICKS;
	identity.period = config.period;
	identity.run = config.run;
	identity.is_injected = config.is_injected;
	identity.bypassed = real_allocator.is_bypassed;
	copy_text(identity.bypassed_by, sizeof identity.bypassed_by, real_allocator.bypassed_by);
	identity.page_bytes = (uint32_t)system_page_size();
	identity.start_ticks = host_clock.first_ticks;
	identity.start_monotonic_ns = host_clock.first_ns;
}

static bool begin_record(struct record_calibration calibration)
{
	if (!mapping_open())
		return false;
	filter_clear();
	fork_page.owns_state = true;
	struct stat proc = {0};
	sys(newfstatat, AT_FDCWD, "/proc", &proc);
	identity.proc_device = proc.st_dev;
	identity.inode = mapping_inode();
	identity.pid = (uint32_t)sys(getpid, 0);
	/* start_ns orders a process's images, so a preemption here must never make it early. */
	const uint64_t age_ns =
	        identity.start_monotonic_ns ? monotonic_ns() - identity.start_monotonic_ns : 0;
	identity.start_ns = system_clock_ns(CLOCK_REALTIME) - age_ns;
	paths_log(identity.log_path, &identity);
	record->identity = identity;
	record->since = identity.start_ticks;

	cpu_set_t cores = {0};
	sys(sched_getaffinity, 0, sizeof cores, &cores);
	record->cores = (uint32_t)CPU_COUNT(&cores);
	if (config.run)
		record->notes = offset_of(store_take(sizeof(struct record_notes)));
	jiffy_find();
	record->jiffy_ns = jiffy.ns;
	calibration_begin(calibration);
	memory_begin_record();
	wrap_patterns_record();
	const bool attached = threads_attach(identity.start_ticks);
	record_seal(record);
	return attached;
}

static bool runs_under_sanitizer(void)
{
	static const char *const symbols[] = {"__asan_init", "__tsan_init", "__msan_init",
	                                      "__lsan_init"};
	for (size_t i = 0; i < COUNT_OF(symbols); i++)
		if (elf_definer(elf_program(), symbols[i]))
			return true;
	return false;
}

/* glibc passes the status to these handlers too. */
static void at_exit(void *unused, int status)
{
	(void)unused;
	process_exit(status);
}

static bool start(void)
{
	system_init(config.is_injected);
	real_allocator_find();
	real_allocator_start_glibc();
	config_read();
	if (config.mode == MODE_OFF)
		return false;
	if (runs_under_sanitizer()) {
		warn("off, because this program runs under ASan or another sanitizer");
		return false;
	}
	fork_page_init();
	clock_init();
	paths_init();
	identify_program();
	memory_init();
	if (!threads_init() || !begin_record((struct record_calibration){0})) {
		warn("off, because there is no memory for its tables");
		return false;
	}
	regions_note_static_data();
	real_allocator_prepare();
	/* Handlers run in reverse order, so these come after every destructor. */
	__cxa_atexit(at_exit, NULL, NULL);
	__cxa_at_quick_exit(at_exit, NULL);
	__register_atfork(memory_before_fork, NULL, process_after_fork, NULL);
	return true;
}

static void turn_off(void)
{
	phase = OFF;
	thread_become(NULL);
	/* Every free then leaves before the countdown, which detached threads would share. */
	filter_stop_all();
}

/* There is only one thread at the start, because pthread_create comes through here too. */
bool process_start(void)
{
	if (unlikely(!fork_page.owns_state))
		process_after_fork();
	if (likely(phase != NOT_STARTED))
		return phase == ON;
	HOLD_FLOATS;
	const int saved_errno = errno;
	phase = STARTING;
	thread_resume();
	if (start())
		phase = ON;
	else
		turn_off();
	thread_leave();
	errno = saved_errno;
	return phase == ON;
}

bool process_is_off(void)
{
	return phase == OFF;
}

void process_attach_thread(void)
{
	if (self.busy && self.thread)
		long_jump_check();
	if (!self.busy && process_start() && !self.thread && !self.has_no_slot)
		threads_attach(clock_now());
}

bool process_owns_record(void)
{
	if (!process_start())
		return false;
	const long pid = sys(getpid, 0);
	return pid < 0 || pid == identity.pid;
}

static void forget_parent(void)
{
	/* Under `wallprof run` the launcher fetches the child's record instead. */
	if (!config.run && paths_log_is_forbidden())
		store_problem(PROBLEM_CHILD_LOG);
	mapping_disown();
	log_file_after_fork();
	side_stacks_after_fork();
	site_sampler_after_fork();
	sites_after_fork();
	spikes_after_fork();
	threads_after_fork();
	schedule_after_fork();
	budget_reset();
}

/* The child starts a record of its own, with the same scopes open and nothing counted. */
static void start_in_child(void)
{
	HOLD_FLOATS;
	const int saved_errno = errno;
	const uintptr_t was_busy = self.busy;
	thread_resume();
	phase = STARTING;
	/* If a signal handler has forked inside a hook, the frames may be half-written. */
	const wallprof_context open =
	        self.thread && !was_busy ? context_of_frames(self.thread) : NULL;
	const struct path *const followed = self.thread ? self.thread->followed : NULL;
	const struct record_calibration calibration = record->calibration;
	struct inherited_memory memory = memory_before_new_record();
	if (sys(getpid, 0) != identity.pid)
		identity.ppid = identity.pid;
	identity.start_ticks = clock_now();
	identity.start_monotonic_ns =
	        host_clock.source == CLOCK_SOURCE_STOPPED ? 0 : monotonic_ns();

	forget_parent();
	if (begin_record(calibration)) {
		modules_after_fork();
		python_after_fork();
		memory_inherit(self.thread, &memory);
		phase = ON;
		self.thread->followed = followed;
		context_install(self.thread, open);
	} else {
		turn_off();
	}
	self.busy = was_busy;
	errno = saved_errno;
}

void process_after_fork(void)
{
	if (phase != ON || (fork_page.owns_state && sys(getpid, 0) == identity.pid))
		return;
	if (is_paused)
		turn_off();
	else
		start_in_child();
}

/* A host may have copied a pointer to wallprof's malloc, so a call can still arrive. It must not
 * walk a stack through a module that was unloaded, or meet a seccomp filter that was not seen. */
void process_pause(void)
{
	if (phase != ON || is_paused)
		return;
	is_paused = true;
	if (!mapping_is_sound()) {
		mapping_remove_file();
		mapping_disown();
		turn_off();
	}
	record->state = RECORD_LOGGED;
	config.stacks = STACKS_OFF;
	mapping_remove_file();
	system_forbid_calls(true);
}

static void renew_record(void)
{
	if (!mapping_move_to_new_file())
		return;
	struct thread *const thread = process_enter();
	if (thread) {
		memory_forget_blocks(thread);
		thread_leave();
	}
	identity.inode = mapping_inode();
	record->identity = identity;
	record->spilled = false;
	record->end_ticks = 0;
	record->state = RECORD_RUNNING;
	record_seal(record);
}

bool process_resume(void)
{
	if (is_paused) {
		system_forbid_calls(false);
		jiffy_find();
		modules_forget();
		config.stacks = identity.stacks;
	}
	is_paused = false;
	/* Other threads may still point into a record that this process has lost. */
	if (phase == OFF && record && (__libc_single_threaded || sys(getpid, 0) != identity.pid))
		start_in_child();
	else if (process_start() && !mapping_path())
		renew_record();
	return phase == ON && mapping_path();
}

void process_note_unrouted(const char *names)
{
	copy_text(identity.unrouted, sizeof identity.unrouted, names);
	record->identity = identity;
	record_seal(record);
}

void process_dump(void)
{
	if (!process_owns_record() || record->state != RECORD_RUNNING)
		return;
	HOLD_FLOATS;
	const uint64_t start = clock_now();
	log_file_write(RECORD_RUNNING);
	struct thread *thread = process_enter();
	if (thread) {
		thread_charge_probe(thread, clock_now() - start);
		thread_leave();
	}
}

static void finish_thread(void)
{
	thread_read_schedule(self.thread);
	categories_warn_of_unknown();
}

void process_end(enum record_state state)
{
	if (!process_owns_record() || record->state != RECORD_RUNNING)
		return;
	HOLD_FLOATS;
	const int saved_errno = errno;
	process_attach_thread();
	thread_run_aside(finish_thread);
	calibration_end();
	hook_costs_measure_again();
	log_file_write(state);
	if (config.is_injected || (state == RECORD_EXITED && record->state == RECORD_LOGGED))
		mapping_give_up_file();
	errno = saved_errno;
}

void process_exit(int status)
{
	if (process_owns_record())
		record->exit_status = (uint8_t)status;
	process_end(RECORD_EXITED);
}
