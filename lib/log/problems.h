/* What can be wrong with a profile. Programs go by a problem's code, which a log keeps for ever.
 * Its text is for people, and may change. */
#pragma once

enum problem {
	/* The record counts these, and each has one text. */
	PROBLEM_MISSING_END,
	PROBLEM_EXTRA_END,
	PROBLEM_REENTERED,
	PROBLEM_TOO_DEEP,
	PROBLEM_NODES,
	PROBLEM_NAMES,
	PROBLEM_COUNTERS,
	PROBLEM_SITES,
	PROBLEM_THREADS,
	PROBLEM_RECORD_FULL,
	PROBLEM_HEAP,
	PROBLEM_WRAP_FULL,
	PROBLEM_CHILD_LOG,
	PROBLEM_FOREIGN_PROC,
	PROBLEM_RAW_EXIT,
	COUNTED_PROBLEMS,

	/* The texts of these name their subjects. */
	PROBLEM_BYPASSED = COUNTED_PROBLEMS,
	PROBLEM_UNROUTED,
	PROBLEM_LINKED, /* The calls of an allocator that is linked into a module were not seen. */
	PROBLEM_UNCHECKED, /* A module may have such an allocator. */
	PROBLEM_INJECTED,
	PROBLEM_SANDBOX,
	PROBLEM_CLOCK,
	PROBLEM_SETTING,
	PROBLEM_PYTHON,      /* Its frames or its small objects were not measured. */
	PROBLEM_LEFT_OUT,    /* A window lacks a process that `wallprof attach` could not hold. */
	PROBLEM_DESCRIPTORS, /* It lacks one for want of a file descriptor. */
	PROBLEM_MISSED_CHILDREN, /* It may lack short-lived ones. */
	PROBLEM_NOT_LOADED,      /* A descendant runs a program that wallprof is not in. */
	PROBLEM_FAILED,          /* The process that was attached to exited with an error. */
	PROBLEM_INPUT,           /* A log could not be read whole. */
	PROBLEM_REPEAT,          /* A log was given twice, and counts once. */
	PROBLEM_OTHER,           /* It is from a log without codes, and spoils no figure. */
	PROBLEM_NEWER,           /* Its code is from a later release, so it may spoil any. */
	PROBLEM_DERIVED,         /* It follows from the estimates, and is never logged. */
	PROBLEMS
};

/* The host and the tool both say this after "MODULE has ALLOCATOR", and before the reason. */
#define LINKED_TEXT "linked in, and calls to it are not seen: "

extern const char *const problem_codes[PROBLEMS];
extern const char *const problem_texts[COUNTED_PROBLEMS];
