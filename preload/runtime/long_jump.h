/* Notices that the host has left a hook by longjmp, as a signal handler or a watcher can. The
 * thread would otherwise stay busy, and so unprofiled, for the rest of its life. */
#pragma once

/* Call this on a thread that is busy. It stops being so if the busy code is no longer running. */
void long_jump_check(void);
