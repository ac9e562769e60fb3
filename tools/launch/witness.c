#include "launch/witness.h"

#include "proc/process.h"
#include "proc/safe_open.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define NAME "signal-witness"

enum {
	GRACE_NS = 1000000, /* for a sender that goes through the processes one by one */
	CHECK_STOPPED_MS = 10,
};

static void replace_command_line(void)
{
	g_autofree char *stat = read_regular(OUR_STAT);
	if (!stat)
		return;
	const uintptr_t start = stat_number(stat, STAT_ARGUMENTS_FROM),
	                end = stat_number(stat, STAT_ARGUMENTS_TO);
	const uintptr_t first_argument = (uintptr_t)program_invocation_name;
	if (first_argument < start || first_argument >= end) /* An emulator may make them up. */
		return;
	memset((char *)start, 0, end - start);
	g_strlcpy((char *)start, NAME, end - start);
}

/* A tool that signals wallprof by name must miss this process, or it would seem to signal the
 * group. */
static void change_name(void)
{
	prctl(PR_SET_NAME, NAME);
	replace_command_line();
	prctl(PR_SET_DUMPABLE, 0L); /* This hides /proc/PID/exe, which pidof reads. */
}

static void answer_questions(int fd, G_GNUC_UNUSED void *context)
{
	change_name();
	for (unsigned char number; read(fd, &number, 1) == 1;) {
		sigset_t only;
		siginfo_t info;
		sigemptyset(&only);
		sigaddset(&only, number);
		const bool seen =
		        sigtimedwait(&only, &info, &(struct timespec){.tv_nsec = GRACE_NS}) > 0 &&
		        info.si_pid != getppid();
		send(fd, &seen, 1, MSG_NOSIGNAL);
	}
}

struct sidecar witness_start(void)
{
	return sidecar_start(answer_questions, NULL);
}

bool witness_saw(struct sidecar witness, int number)
{
	if (!witness.pid ||
	    send(witness.fd, &(unsigned char){(unsigned char)number}, 1, MSG_NOSIGNAL) != 1)
		return false;
	/* SIGSTOP to the group and SIGCONT to the launcher alone leave the witness stopped. */
	do {
		if (stop_signal_of(witness.pid))
			sidecar_signal(witness, SIGCONT);
	} while (poll(&(struct pollfd){.fd = witness.fd, .events = POLLIN}, 1, CHECK_STOPPED_MS) ==
	         0);
	bool seen;
	return read(witness.fd, &seen, 1) == 1 && seen;
}
