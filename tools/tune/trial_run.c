#include "tune/trial_run.h"

#include "advice/linked_allocator.h"
#include "cli/terminal.h"
#include "launch/preload.h"
#include "observe/observer.h"
#include "proc/process.h"
#include "reader/load.h"
#include "record/record.h"
#include "recover/recovery.h"
#include "recover/scratch.h"
#include "tune/replay.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

static void run_timed(struct launch what, struct trial *trial)
{
	const struct replay input = replay_start();
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	what.streams = (const int[]){input.fd, null, null};
	what.launched = &trial->program;
	const uint64_t start_ns = monotonic_ns();
	trial->status = launch(&what);
	trial->wall_ns = (double)(monotonic_ns() - start_ns);
	close(null);
	replay_finish(input);
}

static void die_if_interrupted(const struct trial *trial)
{
	const int number = WIFSIGNALED(trial->status) ? WTERMSIG(trial->status) : 0;
	if (trial->program.interrupted || number == SIGINT || number == SIGTERM)
		die("interrupted");
}

static struct profile *load_and_remove(char *directory)
{
	const struct read_options reading = {.lenient = true};
	struct profile *profile = profile_load((char *[]){directory, NULL}, reading, NULL);
	scratch_remove(directory);
	if (profile)
		note_linked_allocator(profile);
	return profile;
}

static void run_observed(char **command, char **environment, const char *directory,
                         struct trial *trial)
{
	const uint64_t run = (uint64_t)g_random_int() << 20 ^ (uint64_t)getpid();
	g_autofree char *number = g_strdup_printf("%" PRIu64, run);
	g_auto(GStrv) observed =
	        g_environ_setenv(g_strdupv(environment), "WALLPROF_OBSERVED_", number, true);
	struct observer *observer = observer_new(directory, run);
	run_timed((struct launch){.command = command,
	                          .environment = observed,
	                          .companion = observer_run,
	                          .context = observer,
	                          .plans = &(struct plan_options){.run = run}},
	          trial);
	observer_free(observer);
	recover_run(directory, run);
}

struct profile *run_profiled(char **command, const char *allocator_path, enum profile_depth depth,
                             struct trial *trial)
{
	g_autofree char *directory = scratch_make();
	g_auto(GStrv) environment = preload_environment(directory, allocator_path);
	const char *stacks = depth == PROFILE_CAUSES ? "sampled" : "off";
	environment = g_environ_setenv(environment, "WALLPROF_STACKS", stacks, true);
	environment = g_environ_setenv(environment, "WALLPROF_MODE", "sampled", true);
	if (depth == PROFILE_CAUSES)
		run_observed(command, environment, directory, trial);
	else
		run_timed((struct launch){.command = command, .environment = environment}, trial);
	struct profile *profile = load_and_remove(directory);
	die_if_interrupted(trial);
	return profile;
}

/* The program shares our process group, so its descendants have to be found one by one. */
static void kill_with_descendants(pid_t pid)
{
	g_autoptr(GArray) pids = pids_of(pid);
	/* None must start another while its children are listed. */
	for (guint stopped = 0; stopped < pids->len; add_descendants(pids))
		while (stopped < pids->len)
			kill(g_array_index(pids, pid_t, stopped++), SIGSTOP);
	EACH_VALUE (const pid_t, member, pids)
		kill(*member, SIGKILL);
}

struct watch {
	const struct launched *program;
	double limit_ns;
	double *final_rss_bytes; /* It is shared with the launcher. */
};

struct look {
	double at_ns, rss_bytes;
};

static double largest_rss(pid_t pid)
{
	g_autoptr(GArray) pids = pids_of(pid);
	add_descendants(pids);
	uint64_t largest = 0;
	EACH_VALUE (const pid_t, member, pids) {
		g_autofree char *status = read_process_file(OUR_PROC, *member, "status");
		const uint64_t bytes = status_number(status, "VmRSS");
		largest = MAX(largest, bytes);
	}
	return (double)largest;
}

/* The last look alone would count what a program frees on its way out. */
static double final_rss(const GArray *looks, double end_ns)
{
	const double last_part = 0.1;
	double highest = 0, highest_late = 0;
	EACH_VALUE (const struct look, look, looks) {
		highest = fmax(highest, look->rss_bytes);
		if (look->at_ns >= (1 - last_part) * end_ns)
			highest_late = fmax(highest_late, look->rss_bytes);
	}
	return highest_late < highest ? highest_late : 0;
}

/* Follows RSS, and kills at the limit. Time is counted in steps, so that a pause by Ctrl-Z is only
 * one of them. */
static void watch_run(int stop_fd, void *context)
{
	const double shortest_step_ms = 5, longest_step_ms = 250, steps_in_run = 50;
	const struct watch *watch = context;
	g_autoptr(GArray) looks = g_array_new(false, false, sizeof(struct look));
	for (struct look look = {0}; look.at_ns < watch->limit_ns;
	     g_array_append_val(looks, look)) {
		const int step_ms = (int)CLAMP(look.at_ns / 1e6 / steps_in_run, shortest_step_ms,
		                               longest_step_ms);
		look.at_ns += step_ms * 1e6;
		if (poll(&(struct pollfd){.fd = stop_fd, .events = POLLIN}, 1, step_ms) > 0) {
			*watch->final_rss_bytes = final_rss(looks, look.at_ns);
			return;
		}
		look.rss_bytes = largest_rss(watch->program->pid);
	}
	kill_with_descendants(watch->program->pid);
}

void run_unprofiled(char **command, char **environment, double limit_ns, struct trial *trial)
{
	double *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE,
	                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		die("out of memory");
	struct watch watch = {
	        .program = &trial->program, .limit_ns = limit_ns, .final_rss_bytes = shared};
	run_timed((struct launch){.command = command,
	                          .environment = environment,
	                          .companion = watch_run,
	                          .context = &watch},
	          trial);
	trial->final_rss_bytes = *shared;
	munmap(shared, sizeof *shared);
	die_if_interrupted(trial);
}

char *status_text(int status)
{
	if (WIFEXITED(status))
		return g_strdup_printf("exit status %d", WEXITSTATUS(status));
	return g_strdup_printf("signal %d", WTERMSIG(status));
}

void require_success(const struct trial *trial)
{
	if (trial->status)
		die("the command failed (%s); run it by itself to see why",
		    status_text(trial->status));
}
