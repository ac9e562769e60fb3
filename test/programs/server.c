/* A server for `wallprof attach`. It takes one command a line, such as "churn 100", and answers
 * each with a dot. Between commands it allocates nothing, so a window's counts are known exactly.
 */
#include "scenario.h"

#include "blocks.h"
#include "filter.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/rseq.h>
#include <sys/wait.h>

enum { MOST_WORKERS = 32, LINE_BYTES = 64 };

static struct worker {
	int commands, answers;
} workers[MOST_WORKERS];
static int worker_count;

static void serve(int commands, int answers);

__attribute__((noinline)) static void churn_blocks(long count)
{
	churn(count, 100);
}

__attribute__((noinline)) static void keep_blocks(long mebibytes)
{
	while (mebibytes-- > 0)
		touched(MIB);
}

static void overwrite_table(void)
{
	static char *volatile table;
	if (!table)
		table = malloc(64 * MIB);
	memset(table, 1, 64 * MIB);
}

static pthread_barrier_t mappers;

/* Two threads do this together. */
__attribute__((noinline)) static void *map_without_allocating(void *unused)
{
	pthread_barrier_wait(&mappers);
	void *const pages =
	        mmap(NULL, 16 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(pages != MAP_FAILED);
	memset(pages, 1, 16 * MIB);
	pthread_barrier_wait(&mappers);
	return unused;
}

static void start_mapper(void)
{
	pthread_barrier_init(&mappers, NULL, 2);
	CHECK(pthread_create(&(pthread_t){0}, NULL, map_without_allocating, NULL) == 0);
}

__attribute__((noinline)) static void release_buffer(void *buffer)
{
	free(buffer);
	__asm__ volatile("");
}

static void slow_request(long mebibytes)
{
	WALLPROF_SPIKE("request", 100);
	churn(10, 100);
	release_buffer(touched((size_t)mebibytes * MIB));
}

static void start_worker(void)
{
	int commands[2], answers[2];
	CHECK(worker_count < MOST_WORKERS && pipe(commands) == 0 && pipe(answers) == 0);
	if (fork() == 0) {
		close(commands[1]);
		churn(1, 100);
		serve(commands[0], answers[1]);
		exit(0);
	}
	close(commands[0]);
	close(answers[1]);
	workers[worker_count++] = (struct worker){commands[1], answers[0]};
	CHECK(read(answers[0], &(char){0}, 1) == 1);
}

/* Each child makes 1000 requests and is gone. So is its own child, which nobody waits for. */
static void fork_brief_children(long count)
{
	int ended[2];
	CHECK(pipe(ended) == 0);
	while (count-- > 0)
		if (fork() == 0) {
			CHECK(fork() >= 0);
			churn(1000, 100);
			_exit(0);
		}
	close(ended[1]);
	CHECK(read(ended[0], &(char){0}, 1) == 0);
	close(ended[0]);
}

/* Runs this program's scenario `churn`, after a fork or else as posix_spawn() does. */
static void run_child(pid_t (*start)(void), const char *count)
{
	char *const arguments[] = {"server", "churn", (char *)count, NULL};
	pid_t child = start ? start() : 0;
	if (start && !child)
		_exit(execv("/proc/self/exe", arguments));
	CHECK(child || posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ) == 0);
	CHECK(waitpid(child, NULL, 0) == child);
}

static void tell_workers(const char *command)
{
	for (int i = 0; i < worker_count; i++)
		CHECK(write(workers[i].commands, command, strlen(command)) > 0 &&
		      read(workers[i].answers, &(char){0}, 1) == 1);
}

/* Each call makes and frees one block inside the library. */
static void use_library(long calls)
{
	void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
	void *(*new_block)(size_t) = (void *(*)(size_t))dlsym(library, "_Znwm");
	void (*delete_block)(void *) = (void (*)(void *))dlsym(library, "_ZdlPv");
	while (calls-- > 0)
		delete_block(new_block(100));
}

static void ignore_signal(int signal)
{
	(void)signal;
}

/* The signal then comes in the midst of loading wallprof. */
static void signal_when_library_is_read(int flags)
{
	const int events = inotify_init();
	sigaction(SIGIO, &(struct sigaction){.sa_handler = ignore_signal, .sa_flags = flags}, NULL);
	CHECK(inotify_add_watch(events, "libwallprof.so", IN_ACCESS | IN_ONESHOT) >= 0);
	CHECK(fcntl(events, F_SETOWN, getpid()) == 0 && fcntl(events, F_SETFL, O_ASYNC) == 0);
}

static volatile sig_atomic_t was_signalled;

static void note_signal(int signal)
{
	was_signalled = signal;
}

/* Spins in a restartable sequence until SIGUSR1. A loop can end only by an abort, unless the thread
 * is put back into it after the kernel has disarmed it. */
static void spin_in_sequence(void)
{
#ifdef __x86_64__
	struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
	signal(SIGUSR1, note_signal);
	CHECK(write(1, __rseq_size ? "s" : "-", 1) == 1);
	while (__rseq_size && !was_signalled)
		__asm__ volatile(".pushsection .data\n"
		                 ".balign 32\n"
		                 "0: .quad 0, 1f, 2f - 1f, 3f\n"
		                 ".popsection\n"
		                 "lea 0b(%%rip), %%rax\n"
		                 "mov %%rax, %0\n"
		                 "1: cmp %%rax, %0\n"
		                 "je 1b\n"
		                 "2: ud2\n"
		                 ".long %c1\n"
		                 "3:"
		                 : "+m"(area->rseq_cs)
		                 : "i"(RSEQ_SIG)
		                 : "rax", "cc");
#endif
}

static void leak(void *block)
{
	(void)block;
}

static void hook_import(long offset)
{
	Dl_info program;
	CHECK(dladdr((void *)leak, &program));
	*(void **)((char *)program.dli_fbase + offset) = (void *)leak;
}

static void obey(const char *line)
{
	const char *rest = line + strcspn(line, " ");
	const long number = strtol(rest, NULL, 10);
	if (strstr(line, "churn") == line)
		churn_blocks(number);
	else if (strstr(line, "keep") == line)
		keep_blocks(number);
	else if (strstr(line, "overwrite") == line)
		overwrite_table();
	else if (strstr(line, "mapper") == line)
		start_mapper();
	else if (strstr(line, "map") == line)
		map_without_allocating(NULL);
	else if (strstr(line, "request") == line)
		slow_request(number);
	else if (strstr(line, "fork") == line)
		start_worker();
	else if (strstr(line, "brief") == line)
		fork_brief_children(number);
	else if (strstr(line, "run") == line)
		run_child(fork, rest);
	else if (strstr(line, "spawn") == line)
		run_child(NULL, rest);
	else if (strstr(line, "workers") == line)
		tell_workers(rest + 1);
	else if (strstr(line, "load") == line)
		use_library(number);
	else if (strstr(line, "filter") == line)
		install_filter(syscall, SYS_mincore, ANY_ARGUMENT, SECCOMP_RET_KILL_PROCESS);
	else if (strstr(line, "watch") == line)
		signal_when_library_is_read(number ? SA_RESTART : 0);
	else if (strstr(line, "sequence") == line)
		spin_in_sequence();
	else if (strstr(line, "hook") == line)
		hook_import(number);
	else if (strstr(line, "deep") == line)
		CHECK(dlopen("./deep.so", RTLD_NOW | RTLD_DEEPBIND));
	else if (strstr(line, "exec") == line)
		execl("/proc/self/exe", "server", "serve", NULL);
	else
		exit((int)number);
}

static void serve(int commands, int answers)
{
	while (write(answers, ".", 1) == 1) {
		char line[LINE_BYTES] = "";
		for (char *at = line; !strchr(line, '\n'); at++)
			if (at == line + LINE_BYTES - 1 || read(commands, at, 1) != 1)
				return;
		obey(line);
	}
}

SCENARIO(churn)
{
	churn_blocks(strtol(argument, NULL, 10));
}

SCENARIO(serve)
{
	serve(0, 1);
	/* A worker writes its log as it ends, which must not be after the test has cleaned up. */
	for (int i = 0; i < worker_count; i++)
		close(workers[i].commands);
	while (wait(NULL) > 0)
		continue;
}
