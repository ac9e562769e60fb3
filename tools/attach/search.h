/* Finds a process's record among its mappings. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct found_record {
	pid_t tid;            /* This thread has not exited. */
	int fd, directory_fd; /* They are -1 if there is none. The second is for O_PATH. */
	uint64_t address;     /* The record is mapped here, even if its file is gone. */
	bool has_library; /* Where there is no record, this says that libwallprof.so is loaded. */
	bool is_injected; /* `wallprof attach` did that. Between windows there is then no file. */
} FoundRecord;

/* Fails if the process is out of reach, or has the library and no record that can be opened. */
bool find_record_of(pid_t pid, struct found_record *found, GError **error);
void found_record_deinit(struct found_record *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FoundRecord, found_record_deinit)
