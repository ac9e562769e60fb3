#pragma once

#include <check.h>

Suite *estimator_suite(void);
Suite *format_suite(void);
/* One suite for each shell file in the directory. */
void add_case_suites(SRunner *runner, const char *directory);
