/* tests [DIRECTORY]: the unit suites and test/cases, or only the cases in DIRECTORY.
 * Check's CK_RUN_SUITE and CK_RUN_CASE narrow that down. */
#include "suites.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Prints each failure, and then the totals with the names of the skipped cases. Returns whether
 * some cases ran and none failed. */
static gboolean report(SRunner *runner)
{
	const int run = srunner_ntests_run(runner), not_passed = srunner_ntests_failed(runner);
	TestResult **results = srunner_failures(runner);
	g_autoptr(GString) skips = g_string_new("");
	int skipped = 0;
	for (int i = 0; i < not_passed; i++) {
		const char *const name = tr_tcname(results[i]), *const message = tr_msg(results[i]);
		if (g_str_has_prefix(message, SKIP_PREFIX))
			g_string_append_printf(skips, "%s %s (%s)", skipped++ ? "," : ":", name,
			                       message + strlen(SKIP_PREFIX));
		else
			printf("%s:%d: %s failed: %s\n", tr_lfile(results[i]), tr_lno(results[i]),
			       name, message);
	}
	free(results);
	printf("%d passed, %d failed, %d skipped%s\n", run - not_passed, not_passed - skipped,
	       skipped, skips->str);
	return run > 0 && not_passed == skipped;
}

int main(int argc, char **argv)
{
	SRunner *runner = srunner_create(NULL);
	if (argc < 2) {
		srunner_add_suite(runner, estimator_suite());
		srunner_add_suite(runner, format_suite());
		srunner_add_suite(runner, merge_suite());
		srunner_add_suite(runner, proc_suite());
		srunner_add_suite(runner, race_suite());
	}
	add_case_suites(runner, argc < 2 ? "test/cases" : argv[1]);
	srunner_run_all(runner, CK_SILENT);
	const gboolean passed = report(runner);
	srunner_free(runner);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
