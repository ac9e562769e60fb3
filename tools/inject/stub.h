/* The stub is the code that a borrowed thread runs in the host. These are the layouts that it
 * shares with this command. */
#pragma once

/* A frame lies on the thread's stack, under its red zone. */
#define RED_ZONE_BYTES 128
#define FRAME_REQUEST 0
#define FRAME_INTERRUPTION 8
#define FRAME_MASK 16
#define FRAME_RAX 24
#define FRAME_RIP 32

/* These are the bits of a request. */
#define REQUEST_ROUTE_ON 1
#define REQUEST_THREAD 2

/* These say which signal handlers would have made the thread's system call fail with EINTR. */
#define INTERRUPTED_BY_NONE 0
#define INTERRUPTED_UNLESS_RESTART 1
#define INTERRUPTED_BY_ANY 2

/* The plan has the addresses that the stub needs, and the names that it passes to the loader. */
#define PLAN_ERRNO_LOCATION 0
#define PLAN_PTHREAD_CREATE 8
#define PLAN_PTHREAD_DETACH 16
#define PLAN_REGISTER_ATFORK 24
#define PLAN_DLOPEN 32
#define PLAN_DLSYM 40
#define PLAN_DLERROR 48
#define PLAN_STRDUP 56
#define PLAN_FUNCTIONS 8
#define PLAN_MAILBOX 64
#define PLAN_DLERROR_OFFSET 72
#define PLAN_BLOCKED 80
#define PLAN_SYMBOL 88
#define PLAN_PATH 104

#define MAILBOX_HAS_HANDLERS 0
#define MAILBOX_FORKS 4
#define MAILBOX_BUSY 8
#define MAILBOX_ANSWERS 12
#define MAILBOX_PROBLEM 24

#ifndef __ASSEMBLER__

#include <stddef.h>
#include <stdint.h>

struct stub_frame {
	uint64_t request, interruption;
	uint64_t mask, rax, rip; /* The thread goes on with these. */
};

struct stub_plan {
	uint64_t functions[PLAN_FUNCTIONS];
	uint64_t mailbox;
	uint64_t dlerror_offset; /* A thread's pending dlerror is this far from its errno. */
	uint64_t blocked;
	char symbol[PLAN_PATH - PLAN_SYMBOL];
	char path[];
};

struct stub_mailbox {
	uint32_t has_handlers, forks; /* This many forks are under way. */
	uint32_t busy, answers;
	/* Only commands write this: before they ask for routing, and after it has been undone. */
	uint32_t may_be_routed;
	uint64_t problem; /* This is the address of a text, or 0. */
};

_Static_assert(offsetof(struct stub_frame, rip) == FRAME_RIP &&
                       offsetof(struct stub_plan, path) == PLAN_PATH &&
                       offsetof(struct stub_mailbox, problem) == MAILBOX_PROBLEM,
               "the stub has these offsets");

/* The last word of the code is for the plan's address. */
extern const char stub_code[];
extern const uint64_t stub_size;

#endif
