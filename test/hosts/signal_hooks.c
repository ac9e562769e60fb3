/* A timer's handler uses hooks while the program does, and at last leaves by _exit on a small
 * alternate stack. Marked: 100 x 4099 bytes. */
#include "host.h"

#include <signal.h>
#include <sys/time.h>
#include <wallprof.h>

static volatile sig_atomic_t ticks;

static void use_hooks(void)
{
	WALLPROF_SCOPE("scope");
	WALLPROF_LEAF("leaf");
	WALLPROF_COUNT("count", 1);
	wallprof_scope_begin("by name");
	wallprof_scope_end();
}

static void on_tick(int number)
{
	(void)number;
	use_hooks();
	if (++ticks == 2000)
		_exit(write(1, "signal_hooks ok\n", 16) != 16);
}

int main(void)
{
	static char stack[16384];
	marked(100);
	CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
	CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_ONSTACK},
	                NULL) == 0);
	CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL) == 0);
	for (;;) {
		WALLPROF_SPIKE("outer", 1);
		use_hooks();
	}
}
