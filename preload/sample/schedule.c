#include "sample/schedule.h"

#include "base/clock.h"
#include "base/system.h"
#include "sample/budget.h"
#include "sample/calibration.h"
#include "sample/jiffy.h"
#include "store/store.h"

/* This is the calling thread's CPUCLOCK_PROF. The kernel adds one period to it for each jiffy that
 * finds the thread on a CPU, less the time that a hypervisor took. */
enum { CLOCK_THREAD_CHARGED = -4 };

/* The kernel sums this over all threads, so they share one reading a jiffy. A torn copy is off by
 * no more than that. */
static struct process_reading process;

static struct process_reading read_process(void)
{
	return (struct process_reading){clock_now(), system_clock_ns(CLOCK_PROCESS_CPUTIME_ID)};
}

static struct schedule read_totals(void)
{
	struct rusage usage = {0};
	struct schedule now = {.coarse_ns = system_clock_ns(CLOCK_MONOTONIC_COARSE),
	                       .charged_ns = system_clock_ns(CLOCK_THREAD_CHARGED)};
	sys(getrusage, RUSAGE_THREAD, &usage);
	now.sleeps = (uint64_t)usage.ru_nvcsw;
	now.preemptions = (uint64_t)usage.ru_nivcsw;
	/* Reading the CPU clock makes the kernel notice that a time slice is over. That absence
	 * must fall into the next stretch, so the clock comes last. */
	now.at = clock_now();
	now.cpu_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (clock_ns(now.at - process.at) > (double)jiffy.ns / 2)
		process = read_process();
	now.process = process;
	return now;
}

void schedule_begin(struct schedule *schedule)
{
	*schedule = read_totals();
}

struct stretch schedule_read(struct schedule *schedule, struct record_thread *shared)
{
	const struct schedule then = *schedule, now = read_totals();
	const uint64_t cpu_ns = rise_between(then.cpu_ns, now.cpu_ns);
	const uint64_t charged_ns = rise_between(then.charged_ns, now.charged_ns);
	const double elapsed_ns = clock_ns(now.at - then.at);
	*schedule = now;
	shared->alive_at = now.at;
	shared->cpu_ns += cpu_ns;
	shared->charged_ns += jiffy.is_found ? charged_ns : 0;
	/* A sandbox may forbid the CPU clock. */
	budget_earn(now.cpu_ns ? (double)cpu_ns : elapsed_ns);
	calibration_refresh(now.at);
	return (struct stretch){
	        .elapsed_ns = elapsed_ns,
	        .away_ns = GREATER(elapsed_ns - (double)cpu_ns, 0),
	        .running_ns = (double)charged_ns,
	        .absent_ns = (double)rise_between(then.coarse_ns + charged_ns, now.coarse_ns),
	        .has_slept = now.sleeps > then.sleeps,
	        .was_preempted = now.preemptions > then.preemptions,
	        .process_before = then.process};
}

/* The kernel counts a stop as a sleep. But whoever holds a lock for long is running meanwhile, and
 * in a stopped process nobody is. And while every core is in use, a sleep only makes room. */
double schedule_sleep_share(const struct stretch *stretch)
{
	if (!stretch->has_slept || stretch->was_preempted || stretch->away_ns <= 0)
		return 0;
	const struct process_reading then = stretch->process_before, now = read_process();
	const double process_ns = (double)rise_between(then.cpu_ns, now.cpu_ns);
	const double others_ns = process_ns - (stretch->elapsed_ns - stretch->away_ns);
	const double idle_ns = clock_ns(now.at - then.at) * record->cores - process_ns;
	const bool is_long = stretch->absent_ns > 1.5 * (double)jiffy.ns;
	if (is_long && others_ns < stretch->absent_ns / 2)
		return 0;
	return LESSER(GREATER(idle_ns, 0) / stretch->away_ns, 1);
}

void schedule_after_fork(void)
{
	process = (struct process_reading){0};
}
