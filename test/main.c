/* tests [DIRECTORY]: the unit suites and test/cases, or only the cases in DIRECTORY.
 * Check's CK_RUN_SUITE and CK_RUN_CASE narrow that down. */
#include "suites.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
	SRunner *runner = srunner_create(NULL);
	if (argc < 2) {
		srunner_add_suite(runner, estimator_suite());
		srunner_add_suite(runner, format_suite());
	}
	add_case_suites(runner, argc < 2 ? "test/cases" : argv[1]);
	srunner_run_all(runner, CK_ENV);
	const int failed = srunner_ntests_failed(runner) || !srunner_ntests_run(runner);
	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
