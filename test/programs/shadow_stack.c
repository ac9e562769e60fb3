/* Fakes the kernel's answer that there is a shadow stack, since few machines that run tests have
 * one. */
#include <dlfcn.h>
#include <sys/syscall.h>

long syscall(long number, long a, long *b, long c, long d, long e, long f)
{
	static __typeof__(syscall) *real;
	if (number == SYS_arch_prctl && a == 0x5005) {
		*b = 1;
		return 0;
	}
	if (!real)
		real = (__typeof__(real))dlsym(RTLD_NEXT, "syscall");
	return real(number, a, b, c, d, e, f);
}
