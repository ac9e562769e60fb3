/* Runs the shell cases, which drive real processes as a user would. See prelude.sh. */
#include "profile/profile.h"
#include "reader/directory.h"
#include "suites.h"

#include <string.h>

enum { TIMEOUT_S = 240 };

/* Each case's file, then its function. */
static GPtrArray *cases;

/* Runs a case in a scratch directory. It prints the case's reasons for skipping, if it gave any,
 * and the end of the case's output if it failed. */
static const char script[] =
        "SCRATCH=$(mktemp -d) && cd \"$SCRATCH\" && export SCRATCH || exit\n"
        "sh -ec '. \"$ROOT/test/prelude.sh\"; . \"$ROOT/$0\"; $1' \"$0\" \"$1\" \\\n"
        "    >.trace 2>&1 </dev/null\n"
        "status=$?\n"
        "if [ -e .sanitizer ]; then cat .sanitizer >>.trace; status=1; fi\n"
        "[ $status = 0 ] || { echo \"$1:\"; tail -n 25 .trace | cut -c -400; } >&2\n"
        "[ ! -e .skipped ] || paste -sd , .skipped | sed 's/,/, /g'\n"
        "rm -rf \"$SCRATCH\"; exit $status";

START_TEST(shell_case)
{
	char *const file = cases->pdata[_i], *const function = cases->pdata[_i + 1];
	g_autofree char *reasons = NULL;
	int status = -1;
	g_spawn_sync(NULL, (char *[]){"sh", "-c", (char *)script, file, function, NULL}, NULL,
	             G_SPAWN_SEARCH_PATH, NULL, NULL, &reasons, NULL, &status, NULL);
	ck_assert_msg(status == 0, "see its output above");
	ck_assert_msg(!*reasons, SKIP_PREFIX "%s", g_strchomp(reasons));
}
END_TEST

void each_case_suite(const char *directory, void (*run)(const char *name, Suite *suite))
{
	g_autoptr(GPtrArray) files = list_directory(directory, NULL);
	cases = g_ptr_array_new();
	EACH (const char, file, files) {
		g_autofree char *text = NULL;
		if (!g_str_has_suffix(file, ".sh") || !g_file_get_contents(file, &text, NULL, NULL))
			continue;
		const char *const name = strrchr(file, '/') + 1;
		Suite *suite = suite_create(name);
		for (const char *at = text; (at = strstr(at, "\ntest_")); at++) {
			g_ptr_array_add(cases, g_strdup(file));
			g_ptr_array_add(cases, g_strndup(at + 1, strcspn(at + 1, "(")));
			TCase *one = tcase_create(cases->pdata[cases->len - 1]);
			tcase_set_timeout(one, TIMEOUT_S);
			tcase_add_loop_test(one, shell_case, (int)cases->len - 2,
			                    (int)cases->len - 1);
			suite_add_tcase(suite, one);
		}
		run(name, suite);
	}
}
