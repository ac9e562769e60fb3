/* tests [DIRECTORY]: the unit suites and test/cases, or only the cases in DIRECTORY.
 * Check's CK_RUN_SUITE and CK_RUN_CASE narrow that down. TEST_JOBS suites run at once. */
#include "suites.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each suite runs in a process of its own, and they all share this. */
static struct totals {
	atomic_int passed, failed, skipped;
	atomic_size_t length;
	char skips[1 << 16]; /* Each starts with a comma. */
} * totals;

static int jobs, running;

static void note_failure(TestResult *result)
{
	const char *const name = tr_tcname(result), *const message = tr_msg(result);
	if (!g_str_has_prefix(message, SKIP_PREFIX)) {
		printf("%s:%d: %s failed: %s\n", tr_lfile(result), tr_lno(result), name, message);
		totals->failed++;
		return;
	}
	g_autofree char *skip = g_strdup_printf(", %s (%s)", name, message + strlen(SKIP_PREFIX));
	const size_t length = strlen(skip), start = atomic_fetch_add(&totals->length, length);
	if (start + length < sizeof totals->skips)
		memcpy(totals->skips + start, skip, length);
	totals->skipped++;
}

/* Prints each failure, and then a line for the suite if any of its cases ran. */
static void run_suite(const char *name, SRunner *runner)
{
	const gint64 start_us = g_get_monotonic_time();
	srunner_run_all(runner, CK_SILENT);
	const int run = srunner_ntests_run(runner), not_passed = srunner_ntests_failed(runner);
	TestResult **results = srunner_failures(runner);
	for (int i = 0; i < not_passed; i++)
		note_failure(results[i]);
	totals->passed += run - not_passed;
	if (run)
		printf("%-16s %3d of %3d in %3.0f s\n", name, run - not_passed, run,
		       (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC);
	free(results);
}

static void wait_for_suite(void)
{
	int status = -1;
	if (wait(&status) < 0 || status != 0) {
		fprintf(stderr, "a suite did not run to its end\n");
		totals->failed++;
	}
	running--;
}

static void start_suite(const char *name, Suite *suite)
{
	SRunner *runner = srunner_create(suite);
	if (running >= jobs)
		wait_for_suite();
	if (fork() == 0) {
		run_suite(name, runner);
		exit(EXIT_SUCCESS);
	}
	running++;
	srunner_free(runner);
}

int main(int argc, char **argv)
{
	const char *const wanted = getenv("TEST_JOBS");
	jobs = wanted ? MAX((int)strtol(wanted, NULL, 10), 1) : (int)MIN(g_get_num_processors(), 2);
	totals = mmap(NULL, sizeof *totals, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
	              0);
	g_assert(totals != MAP_FAILED);
	if (argc < 2) {
		start_suite("estimator", estimator_suite());
		start_suite("format", format_suite());
		start_suite("merge", merge_suite());
		start_suite("names", names_suite());
		start_suite("proc", proc_suite());
		start_suite("race", race_suite());
	}
	each_case_suite(argc < 2 ? "test/cases" : argv[1], start_suite);
	while (running)
		wait_for_suite();
	if (totals->skipped)
		*totals->skips = ':';
	printf("%d passed, %d failed, %d skipped%s\n", totals->passed, totals->failed,
	       totals->skipped, totals->skips);
	return totals->passed + totals->skipped > 0 && !totals->failed ? EXIT_SUCCESS
	                                                               : EXIT_FAILURE;
}
