/* Learns from the host's seccomp filters which system calls would now kill it, so that wallprof
 * makes none of them. A filter is run for each call number, with the arguments unknown. */
#pragma once

#include <linux/filter.h>

/* Call this before the filter is installed, since other threads may be bound by it at once. A null
 * program stands for strict mode. */
void seccomp_prepare_for(const struct sock_fprog *program);
/* Call this before the host switches the time stamp counter off, as strict mode does. */
void seccomp_stop_clock(void);
