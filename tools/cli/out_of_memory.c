#include "cli/out_of_memory.h"

#include "cli/terminal.h"

#include <errno.h>
#include <jansson.h>
#include <signal.h>

/* quick_exit() removes a half-written output, and drops what GLib has left in stderr's buffer. */
static void exit_if_out_of_memory(void)
{
	static const char message[] =
	        "wallprof: out of memory: give it fewer logs at a time, or more memory\n";
	if (errno != ENOMEM)
		return;
	(void)!write(STDERR_FILENO, message, sizeof message - 1);
	quick_exit(EXIT_BAD_USAGE);
}

static void on_glib_error(const char *domain, GLogLevelFlags level, const char *text, void *data)
{
	exit_if_out_of_memory();
	g_log_default_handler(domain, level, text, data);
}

/* GLib aborts when its slices run out. With no room to format its error, it overflows the stack. */
static void on_crash(int number)
{
	exit_if_out_of_memory();
	fflush(stderr);
	signal(number, SIG_DFL);
	raise(number);
}

void refuse_when_out_of_memory(void)
{
	static char buffer[BUFSIZ];
	const struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK};
	setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
	json_set_alloc_funcs(g_malloc, g_free);
	g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_glib_error, NULL);
	sigaction(SIGABRT, &action, NULL);
#ifndef __SANITIZE_ADDRESS__
	static char stack[64 << 10];
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
	sigaction(SIGSEGV, &action, NULL);
#endif
}
