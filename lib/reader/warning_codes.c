#include "reader/warning_codes.h"

#include <string.h>

/* These are parts of the texts that releases without codes wrote. They must never change. */
static const char *const old_texts[PROBLEMS] = {
        [PROBLEM_NODES] = "node table overflow",
        [PROBLEM_NAMES] = "name table overflow",
        [PROBLEM_COUNTERS] = "counter table overflow",
        [PROBLEM_SITES] = "site table overflow",
        [PROBLEM_THREADS] = "threads that found no room in the record",
        [PROBLEM_RECORD_FULL] = "the record is full",
        [PROBLEM_HEAP] = "sampled blocks could not be followed",
        [PROBLEM_CHILD_LOG] = "a child had no permission to write its log",
        [PROBLEM_FOREIGN_PROC] = "the process has another /proc",
        [PROBLEM_RAW_EXIT] = "the process ran no exit handlers",
        [PROBLEM_BYPASSED] = "calls are not seen",
        [PROBLEM_UNROUTED] = "calls could not be routed",
        [PROBLEM_CLOCK] = "switched the time stamp counter off",
        [PROBLEM_INJECTED] = "started without wallprof",
        [PROBLEM_REPEAT] = "a log of a process that was already read",
};

enum problem warning_problem(const struct log_warning *line)
{
	if (*line->code) {
		const int problem = word_index(problem_codes, PROBLEM_DERIVED, line->code);
		return problem < 0 ? PROBLEM_NEWER : (enum problem)problem;
	}
	for (enum problem problem = 0; problem < PROBLEMS; problem++)
		if (old_texts[problem] && strstr(line->text, old_texts[problem]))
			return problem;
	return line->input ? PROBLEM_INPUT : PROBLEM_OTHER;
}
