/* Lists the files that a command's paths stand for, in the order to read them.
 *
 * A merged log's rows cannot be told apart, so it comes before any log that it may hold, and the
 * larger of two comes first. The rotations of a log are one source, with the oldest first. */
#pragma once

#include "profile/profile.h"
#include "reader/rotation.h"

struct source_file {
	char *path;
	struct rotation rotation;
};

struct source {
	GArray *files;   /* It holds struct source_file. */
	size_t argument; /* It is the index of the path that gave the source. */
	bool in_directory;
	uint64_t rank; /* The highest is read first. */
};

/* Returns struct source, or null if a directory cannot be listed. */
GPtrArray *list_sources(char *const *paths, GError **error);
