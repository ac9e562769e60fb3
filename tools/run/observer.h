/* The observer: a thread of the launcher that samples every profiled thread in proportion to time.
 * It reads the record, so the host needs no signal, thread or privilege for it. */
#pragma once

struct observer;

/* Watches the records that appear in `directory` from now on. */
struct observer *observer_start(const char *directory);
void observer_stop(struct observer *observer);
