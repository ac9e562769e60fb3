#include "log/problems.h"

const char *const problem_codes[PROBLEMS] = {
        [PROBLEM_MISSING_END] = "missing-end",
        [PROBLEM_EXTRA_END] = "extra-end",
        [PROBLEM_REENTERED] = "reentered",
        [PROBLEM_TOO_DEEP] = "too-deep",
        [PROBLEM_NODES] = "nodes",
        [PROBLEM_NAMES] = "names",
        [PROBLEM_COUNTERS] = "counters",
        [PROBLEM_SITES] = "sites",
        [PROBLEM_THREADS] = "threads",
        [PROBLEM_RECORD_FULL] = "record-full",
        [PROBLEM_HEAP] = "heap",
        [PROBLEM_WRAP_FULL] = "wrap-full",
        [PROBLEM_CHILD_LOG] = "child-log",
        [PROBLEM_FOREIGN_PROC] = "foreign-proc",
        [PROBLEM_RAW_EXIT] = "raw-exit",
        [PROBLEM_BYPASSED] = "bypassed",
        [PROBLEM_UNROUTED] = "unrouted",
        [PROBLEM_LINKED] = "linked",
        [PROBLEM_UNCHECKED] = "unchecked",
        [PROBLEM_INJECTED] = "injected",
        [PROBLEM_SANDBOX] = "sandbox",
        [PROBLEM_CLOCK] = "clock",
        [PROBLEM_SETTING] = "setting",
        [PROBLEM_PYTHON] = "python",
        [PROBLEM_LEFT_OUT] = "left-out",
        [PROBLEM_DESCRIPTORS] = "descriptors",
        [PROBLEM_MISSED_CHILDREN] = "missed-children",
        [PROBLEM_NOT_LOADED] = "not-loaded",
        [PROBLEM_FAILED] = "failed",
        [PROBLEM_INPUT] = "input",
        [PROBLEM_REPEAT] = "repeat",
        [PROBLEM_OTHER] = "other",
        [PROBLEM_NEWER] = "newer",
        [PROBLEM_DERIVED] = "derived",
};

const char *const problem_texts[COUNTED_PROBLEMS] = {
        [PROBLEM_MISSING_END] =
                "unbalanced hooks: a scope with a missing end (or left by longjmp) was closed late",
        [PROBLEM_EXTRA_END] = "unbalanced hooks: an end with no matching begin was ignored",
        [PROBLEM_REENTERED] = "a hook that interrupted another (in a signal handler) was dropped",
        [PROBLEM_TOO_DEEP] = "scopes nested past the limit of 262144 were charged to their parent",
        [PROBLEM_NODES] = "node table overflow (131072 a thread, 1024 deep): the rest is in the "
                          "(overflow) row",
        [PROBLEM_NAMES] = "name table overflow (262144): the rest is in the (overflow) row",
        [PROBLEM_COUNTERS] =
                "counter table overflow (131072 a thread): the rest is in the (overflow) row",
        [PROBLEM_SITES] = "site table overflow: the rest is in the (overflow) row",
        [PROBLEM_THREADS] = "threads that found no room in the record were not profiled",
        [PROBLEM_RECORD_FULL] =
                "the record is full: detail was dropped or went to an (overflow) row",
        [PROBLEM_HEAP] = "sampled blocks could not be followed: the heap figures are incomplete",
        [PROBLEM_WRAP_FULL] = "WALLPROF_WRAP ran out of room (4096 functions, 8192 call sites): "
                              "calls went untimed",
        [PROBLEM_CHILD_LOG] = "a child had no permission to write its log and is missing here: "
                              "'wallprof recover', run as its user, writes it",
        [PROBLEM_FOREIGN_PROC] = "the process has another /proc than wallprof: its RSS over time "
                                 "was not measured",
        [PROBLEM_RAW_EXIT] = "the process ran no exit handlers, as in Go: its CPU time and memory "
                             "are known only up to its last sample",
};
