/* Allows itself only what glibc's allocator and its own ending need, then allocates for long enough
 * to be sampled. Marked: 100 x 4099 bytes. Exits 77 where seccomp is unavailable. */
#include "host.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define ALLOW(call)                                                                                \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                     \
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

int main(void)
{
	struct sock_filter rules[] = {
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
	        ALLOW(brk),
	        ALLOW(getrandom),
	        ALLOW(write),
	        ALLOW(exit_group),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	const struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program))
		return 77;
	marked(100);
	for (int i = 0; i < 2000000; i++) {
		void *volatile p = malloc(32);
		free(p);
	}
	return write(1, "seccomp_allowlist ok\n", 21) != 21;
}
