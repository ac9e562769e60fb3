/* The launcher's child processes, none of which outlives it. */
#pragma once

#include <sys/types.h>

/* A process that runs beside the program, and our end of a socket to it. Its pid is 0 if it could
 * not start. */
struct sidecar {
	pid_t pid;
	int fd;
};

/* As fork(), but the child is killed when its parent ends. */
pid_t fork_child(void);
/* Returns the signal by which a child is stopped now, or 0. */
int stop_signal_of(pid_t child);

/* Calls `run` in a new process, with the other end of the socket. A failure leaves errno set. */
struct sidecar sidecar_start(void (*run)(int fd, void *context), void *context);
void sidecar_signal(struct sidecar sidecar, int number);
/* Shuts the socket, which tells `run` to return, and waits until it has. */
void sidecar_finish(struct sidecar sidecar);
