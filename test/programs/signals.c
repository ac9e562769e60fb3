/* Prints each signal that it gets, for jobs.py. Its argument names one way to differ from the rest.
 * Some signals are also orders. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define READ_A_LINE (SIGRTMAX - 1)
#define SIGNAL_PARENT (SIGRTMAX - 2)
#define SIGNAL_GROUP (SIGRTMAX - 3)
#define EXIT (SIGRTMAX - 4)

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	sigset_t caught;
	sigfillset(&caught);
	sigdelset(&caught, SIGTTIN);
	if (strncmp(way, "catch", strlen("catch")) != 0)
		sigdelset(&caught, SIGTSTP);
	sigprocmask(SIG_SETMASK, &caught, NULL);
	if (strcmp(way, "own-group") == 0)
		setpgid(0, 0);
	dprintf(1, "%d\n", getpid());
	for (;;) {
		siginfo_t info;
		char line[64];
		const int number = sigwaitinfo(&caught, &info);
		if (number == READ_A_LINE)
			dprintf(1, "read %s", fgets(line, sizeof line, stdin) ? line : "nothing\n");
		else if (number == SIGNAL_PARENT)
			dprintf(1, "sent %d\n", kill(getppid(), SIGRTMIN));
		else if (number == SIGNAL_GROUP)
			dprintf(1, "sent %d\n", kill(0, SIGRTMIN));
		else if (number == EXIT)
			return 7;
		else if (number > 0)
			dprintf(1, "%d:%d\n", number,
			        info.si_code == SI_QUEUE ? info.si_value.sival_int : 0);
		if (number == SIGTSTP && strcmp(way, "catch-and-stop") == 0)
			raise(SIGSTOP);
	}
}
