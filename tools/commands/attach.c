/* `wallprof attach` observes a running process for a window of time, or for one after another. */
#include "advice/linked_allocator.h"
#include "attach/family.h"
#include "attach/window_files.h"
#include "cli/command.h"
#include "cli/units.h"
#include "formats/verdict.h"
#include "observe/observer.h"
#include "proc/process.h"
#include "proc/safe_open.h"
#include "recover/scratch.h"
#include "symbols/symbols.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

enum { WINDOWS_IN_VERDICT = 100, TEMPORARY_WINDOWS_KEPT = 1440 };

static char *output;
static double duration = NAN, every = NAN;
static int keep = INT_MAX;
static gboolean quiet;
static struct family *held_family;

static const GOptionEntry options[] = {
        {"for", 0, 0, G_OPTION_ARG_DOUBLE, &duration, "Stop after this long (default: at Ctrl-C)",
         "SECONDS"},
        {"every", 0, 0, G_OPTION_ARG_DOUBLE, &every, "Write a log for each window of this length",
         "SECONDS"},
        {"keep", 0, 0, G_OPTION_ARG_INT, &keep, "Remove all but the latest N windows", "N"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Keep the logs in DIR (default: a new temporary directory)", "DIR"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print no verdict", NULL},
        {0},
};

/* Returns infinity for an option that was not given. */
static double nanoseconds_of(const char *option, double seconds)
{
	const double shortest = 0.001, longest = 1e9;
	if (seconds < shortest || seconds > longest)
		die("%s takes a number of seconds from 0.001 up", option);
	return isnan(seconds) ? INFINITY : seconds * NS_PER_SECOND;
}

static int catch_stop_signals(void)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* Under nohup, a hang-up must not end the windows. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

/* Each process of the family takes a descriptor. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Returns false if there is to be no further window. */
static bool observe_until(struct family *family, double end_ns, int stop_fd)
{
	struct pollfd events[] = {{.fd = stop_fd, .events = POLLIN},
	                          {.fd = inbox_descriptor(family->inbox), .events = POLLIN}};
	for (uint64_t now; (double)(now = monotonic_ns()) < end_ns && !events[0].revents;) {
		if (!family_look(family))
			return false;
		struct timespec gap = observer_gap(family->members, now);
		gap.tv_nsec =
		        (long)fmin((double)gap.tv_nsec, fmax(end_ns - (double)monotonic_ns(), 0));
		ppoll(events, COUNT_OF(events), &gap, NULL);
	}
	return !events[0].revents;
}

static void give_verdict(GPtrArray *paths, char *directory)
{
	const struct read_options reading = {.name_function = symbolize_function, .lenient = true};
	g_autoptr(GError) error = NULL;
	g_ptr_array_add(paths, NULL);
	g_autoptr(Profile) profile = profile_load((char **)paths->pdata, reading, &error);
	if (!profile || !profile->processes->len)
		die("%s", profile ? "no window was written" : error->message);
	note_linked_allocator(profile);
	/* A folder that the user has named may hold other logs. */
	char *const logs = output && isnan(every) ? paths->pdata[0] : directory;
	print_verdict(profile, &(struct subject){.logs = (char *[]){logs, NULL}}, stderr);
}

/* A failure must not leave the host routed, so this also runs when the command dies. */
static void let_go(void)
{
	g_clear_pointer(&held_family, family_free);
}

static int attach(char **operands)
{
	guint64 number;
	if (g_strv_length(operands) != 1 ||
	    !g_ascii_string_to_unsigned(operands[0], 10, 1, INT32_MAX, &number, NULL))
		die("attach takes one process id");
	const pid_t pid = (pid_t)number;
	const double duration_ns = nanoseconds_of("--for", duration),
	             window_ns = nanoseconds_of("--every", every);
	if (keep < 1)
		die("--keep takes a number from 1 up");
	if (output &&
	    (g_mkdir_with_parents(output, ACCESSPERMS) != 0 || access(output, W_OK | X_OK) != 0))
		die("cannot write to %s: %s", output, g_strerror(errno));

	raise_descriptor_limit();
	survive_truncated_files();
	const int stop_fd = catch_stop_signals();
	g_autoptr(GError) error = NULL;
	struct family *family = held_family = family_new(pid);
	at_quick_exit(let_go);
	if (!family_attach(family, &error))
		die("cannot attach to %d: %s", pid, error->message);
	const double start_ns = (double)monotonic_ns();
	g_autofree char *directory = output ? g_strdup(output) : scratch_make();
	if (output)
		scratch_disown(output);
	else if (keep == INT_MAX)
		keep = TEMPORARY_WINDOWS_KEPT;
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	if (!quiet && isinf(duration_ns))
		say("recording %s (pid %d) into %s until Ctrl-C", family->program, pid, directory);
	for (bool goes_on = true; goes_on;) {
		/* Windows keep to their grid, but those that were missed are not made up for. */
		const double windows = floor(((double)monotonic_ns() - start_ns) / window_ns) + 1;
		const bool is_last = !(windows * window_ns < duration_ns - 1);
		goes_on = observe_until(family,
		                        start_ns + (is_last ? duration_ns : windows * window_ns),
		                        stop_fd) &&
		          !is_last;
		g_autoptr(GString) log = family_end_window(family);
		if (log->len)
			g_ptr_array_add(paths,
			                window_file_write(directory, family->program, pid, log));
		if (paths->len > (guint)MIN(keep, WINDOWS_IN_VERDICT))
			g_ptr_array_remove_index(paths, 0);
		if (keep != INT_MAX)
			window_files_prune(directory, family->program, pid, (guint)keep);
	}
	if (!family->members->len)
		say("pid %d %s, so the window ends there", pid,
		    process_is_running(pid) ? "has become a program that wallprof is not in"
		                            : "has ended");
	else if (!output)
		scratch_mark_ordinary(directory);
	let_go();
	scratch_tidy();
	if (!quiet)
		give_verdict(paths, directory);
	return 0;
}

const struct command attach_command = {
        .name = "attach",
        .operands = "PID",
        .summary = "Profile a running process and its children for a window of time",
        .example = "--for 30 4242",
        .options = options,
        .run = attach};
