/* What the kernel's files say of a process's memory. The host reads its own with raw system calls,
 * and an observer reads them from outside, so each gives its way to reach them. */
#pragma once

#include "record/record.h"

enum { PROCESS_FILE_BYTES = 4096 };

struct process_files {
	/* `name` is a file in the process's directory of /proc, or a path. A failure is negative.
	 */
	int (*open)(const struct process_files *files, const char *name);
	long (*read_at)(int fd, void *bytes, size_t size, uint64_t offset);
	void (*close)(int fd);
};

/* These are in bytes. `file` leaves out `shared`, and `stack` is the main thread's. */
struct rss_reading {
	uint64_t rss, peak, file, shared, swap, stack;
};

/* Each gives zeros where it cannot read. */
struct rss_reading read_rss(const struct process_files *files);
uint64_t read_huge_bytes(const struct process_files *files);
/* This much of its anonymous memory falls to other processes, if shared pages are split evenly. */
uint64_t read_others_share(const struct process_files *files);
/* The first gives the text that names the process's cgroups, which the second takes. */
const char *read_cgroups(const struct process_files *files, char text[PROCESS_FILE_BYTES]);
struct record_limit read_limit(const struct process_files *files, const char *cgroups);

static inline uint64_t rss_private_bytes(struct rss_reading reading)
{
	return rise_between(reading.file + reading.shared, reading.rss);
}

/* Returns the level of a history: RSS with what is in swap, and without files. */
static inline uint64_t rss_level(struct rss_reading reading)
{
	return rise_between(reading.file, reading.rss) + reading.swap;
}
