/* Reads a record from disk as a log. It is that of a process that is still running, or of one that
 * ended without writing its log. */
#pragma once

#include "profile/profile.h"
#include "record/record.h"

typedef struct record_file {
	bool takes_injected; /* The caller sets this to get a log of a process that was attached to.
	                      */
	struct record_identity identity;
	uid_t owner;
	bool alive;
	bool has_exited; /* The process ended by its own will. */
	GString *log;    /* It is null if the process has written its own, or has no profile yet. */
} RecordFile;

/* These fail if the record is damaged. They take a path, an open file and a copy in memory. */
bool record_file_load(const char *path, struct record_file *file, GError **error);
bool record_file_read(int fd, struct record_file *file, GError **error);
bool record_file_render(void *bytes, size_t size, struct record_file *file, GError **error);
void record_file_deinit(struct record_file *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RecordFile, record_file_deinit)

/* Returns false if the file does not start with a sealed header. */
bool record_read_header(int fd, struct record *header);
/* Tells whether a process still has the open record mapped. */
bool record_is_alive(int fd);
/* As record_is_alive(), but also safe for a record that its host is still setting up. */
bool record_is_in_use(int fd);
/* Returns the present moment on a record's clock. */
uint64_t record_now(const struct record *record);
/* Adds the records in this user's private directories whose logs were meant for `directory`. With a
 * `run` other than 0, it adds those of that run instead, whichever user they belong to. */
void add_records_meant_for(const char *directory, uint64_t run, GPtrArray *paths);
/* Returns the value of a number in the header of a log, or 0. */
uint64_t log_header_number(const char *path, const char *key);
/* Returns the number of the `wallprof run` that made a record or a log, or 0. */
uint64_t run_of_file(const char *path);
