/* System calls and seccomp filters that wallprof is not told of, as those of a runtime that
 * bypasses libc, or of a sandbox around the process. Include this after scenario.h. */
#pragma once

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { CANNOT_RUN_HERE = 77, ANY_ARGUMENT = -1 };

typedef long system_call(long number, ...);

/* This is libc's own syscall(), and not the one that is interposed. */
static inline system_call *unseen_syscall(void)
{
	return (system_call *)dlsym(dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD), "syscall");
}

/* Answers call `number` with `action`, if its third argument is `third`. */
static inline void install_filter(system_call *call, uint32_t number, int third, uint32_t action)
{
	struct sock_filter rules[] = {
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, third == ANY_ARGUMENT ? 2 : 0, 3),
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)third, 0, 1),
	        BPF_STMT(BPF_RET | BPF_K, action),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
	    call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) != 0)
		_exit(CANNOT_RUN_HERE);
}
