#pragma once

#include <check.h>

/* Check has no skips, so a skipped case ends as a failure whose message starts with this. */
#define SKIP_PREFIX "skipped: "

Suite *estimator_suite(void);
Suite *format_suite(void);
Suite *merge_suite(void);
Suite *proc_suite(void);
Suite *race_suite(void);
/* One suite for each shell file in the directory. */
void add_case_suites(SRunner *runner, const char *directory);
