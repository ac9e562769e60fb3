#pragma once

#include <check.h>

/* Check has no skips, so a skipped case ends as a failure whose message starts with this. */
#define SKIP_PREFIX "skipped: "

Suite *estimator_suite(void);
Suite *format_suite(void);
Suite *merge_suite(void);
Suite *names_suite(void);
Suite *proc_suite(void);
Suite *race_suite(void);
/* Makes a suite of each shell file in the directory, and gives it to `run`. */
void each_case_suite(const char *directory, void (*run)(const char *name, Suite *suite));
