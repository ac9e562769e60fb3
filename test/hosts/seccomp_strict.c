/* Strict mode allows four system calls, and on x86 makes reading the time stamp counter a fault.
 * Marked: 100 x 4099 bytes. Exits 77 where seccomp is unavailable. */
#include "host.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <wallprof.h>

int main(void)
{
	marked(1);
	{
		WALLPROF_SCOPE("open across the change");
		if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT))
			return 77;
		WALLPROF_STAGE("confined");
		marked(99);
	}
	syscall(SYS_exit, write(1, "seccomp_strict ok\n", 18) != 18);
}
