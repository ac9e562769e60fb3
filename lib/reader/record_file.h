/* Records on disk: of processes that are running, or that ended without writing a log. */
#pragma once

#include "profile/profile.h"

typedef struct leftover {
	struct record_identity identity;
	bool alive;
	GString *log; /* null if the process has written its own */
} Leftover;

/* Fails if the record is damaged. */
bool leftover_load(const char *path, struct leftover *leftover, GError **error);
/* The same for a copy in memory, which is changed. */
bool leftover_render(void *bytes, size_t size, struct leftover *leftover, GError **error);
void leftover_clear(struct leftover *leftover);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Leftover, leftover_clear)

/* The present moment on a record's clock. */
uint64_t record_now(const struct record *record);
/* Whether the process still has the open record mapped. */
bool record_is_alive(int fd);
/* Adds the records in the private directory whose logs were meant for `directory`. */
void leftovers_bound_for(const char *directory, GPtrArray *paths);
