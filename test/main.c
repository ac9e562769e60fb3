/* tests [DIRECTORY]: the unit suites and test/cases, or only the cases in DIRECTORY.
 * Check's CK_RUN_SUITE and CK_RUN_CASE narrow that down. */
#include "suites.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int passed, failed, skipped;
static GString *skips;

static void note_failure(TestResult *result)
{
	const char *const name = tr_tcname(result), *const message = tr_msg(result);
	if (g_str_has_prefix(message, SKIP_PREFIX)) {
		g_string_append_printf(skips, "%s %s (%s)", skipped++ ? "," : ":", name,
		                       message + strlen(SKIP_PREFIX));
	} else {
		printf("%s:%d: %s failed: %s\n", tr_lfile(result), tr_lno(result), name, message);
		failed++;
	}
}

/* Prints each failure, and then a line for the suite if any of its cases ran. Suites run one at a
 * time, since some cases need every core. */
static void run_suite(const char *name, Suite *suite)
{
	const gint64 start_us = g_get_monotonic_time();
	SRunner *runner = srunner_create(suite);
	srunner_run_all(runner, CK_SILENT);
	const int run = srunner_ntests_run(runner), not_passed = srunner_ntests_failed(runner);
	TestResult **results = srunner_failures(runner);
	for (int i = 0; i < not_passed; i++)
		note_failure(results[i]);
	passed += run - not_passed;
	if (run)
		printf("%-16s %3d of %3d in %3.0f s\n", name, run - not_passed, run,
		       (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC);
	fflush(stdout);
	free(results);
	srunner_free(runner);
}

int main(int argc, char **argv)
{
	skips = g_string_new(NULL);
	if (argc < 2) {
		run_suite("estimator", estimator_suite());
		run_suite("format", format_suite());
		run_suite("merge", merge_suite());
		run_suite("names", names_suite());
		run_suite("proc", proc_suite());
		run_suite("race", race_suite());
	}
	each_case_suite(argc < 2 ? "test/cases" : argv[1], run_suite);
	printf("%d passed, %d failed, %d skipped%s\n", passed, failed, skipped, skips->str);
	return passed + skipped > 0 && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
