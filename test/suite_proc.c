/* What lib/proc reads is compared with what system calls say. */
#include "suites.h"

#include "proc/process.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

START_TEST(a_name_cannot_shift_the_fields)
{
	prctl(PR_SET_NAME, ") 1\nPPid: 2 (");
	g_autofree char *stat = read_thread_file(getpid(), "stat"),
	                *status = read_thread_file(getpid(), "status");
	ck_assert_uint_eq(stat_number(stat, STAT_PARENT), (uint64_t)getppid());
	ck_assert_uint_eq(status_number(status, "PPid"), (uint64_t)getppid());
	ck_assert_uint_eq(status_number(status, "Pid"), (uint64_t)getpid());
	ck_assert_uint_eq(auxiliary_value(getpid(), AT_PHDR), getauxval(AT_PHDR));
}
END_TEST

START_TEST(sizes_are_in_bytes)
{
	const char *const text = "Rss:      12 kB\nPss_Anon:  1 kB\nSwapPss:  2 kB\nPss:  3 kB\n";
	ck_assert_uint_eq(status_number(text, "Rss"), 12288);
	ck_assert_uint_eq(status_number(text, "Pss"), 3072);
	ck_assert_uint_eq(status_number(text, "Swap"), 0);
}
END_TEST

static void *answer_then_wait(void *pipes)
{
	const int *fds = pipes;
	while (live_thread_of(OUR_PROC, getpid()) == getpid())
		g_usleep(1000);
	(void)!write(fds[0], &(pid_t){gettid()}, sizeof(pid_t));
	_exit((int)read(fds[1], &(char){0}, 1));
}

START_TEST(a_process_outlives_its_first_thread)
{
	static int fds[2];
	int answer[2], end[2];
	ck_assert(pipe(answer) == 0 && pipe(end) == 0);
	const pid_t child = fork();
	if (!child) {
		close(end[1]);
		fds[0] = answer[1];
		fds[1] = end[0];
		pthread_create(&(pthread_t){0}, NULL, answer_then_wait, fds);
		pthread_exit(NULL);
	}
	pid_t tid;
	ck_assert(read(answer[0], &tid, sizeof tid) == sizeof tid);
	g_autofree char *status = read_process_file(OUR_PROC, child, "status");
	g_autoptr(GArray) threads = list_threads(child), family = pids_of(getpid());
	add_descendants(family);
	ck_assert_uint_gt(status_number(status, "VmRSS"), 0);
	ck_assert(threads->len == 1 && g_array_index(threads, pid_t, 0) == tid);
	ck_assert(family->len == 2 && g_array_index(family, pid_t, 1) == child);
	close(end[1]);
	waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
	ck_assert(!process_is_running(child));
}
END_TEST

Suite *proc_suite(void)
{
	Suite *suite = suite_create("proc");
	TCase *cases = tcase_create("proc");
	tcase_add_test(cases, a_name_cannot_shift_the_fields);
	tcase_add_test(cases, sizes_are_in_bytes);
	tcase_add_test(cases, a_process_outlives_its_first_thread);
	suite_add_tcase(suite, cases);
	return suite;
}
