/* Finds a process's record and its descendants, through /proc. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct found_record {
	int fd;           /* It is -1 if there is none. */
	char *path;       /* It leads to the record from here, even if that is in a container. */
	bool has_library; /* Where there is no record, this says that libwallprof.so is loaded. */
	bool is_injected; /* `wallprof attach` did that. Between windows there is then no record. */
} FoundRecord;

/* Fails if the process is out of reach, or has the library and no record that can be opened. */
bool find_record_of(pid_t pid, struct found_record *found, GError **error);
void found_record_deinit(struct found_record *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FoundRecord, found_record_deinit)

/* Returns an array of pid_t: the descendants of those in `roots`, apart from this process. */
GArray *find_descendants(const GArray *roots);
/* A zombie is not. */
bool process_is_running(pid_t pid);
