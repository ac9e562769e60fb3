#include "record/process_files.h"

#include "log/text.h"
#include "log/writer.h"

#include <string.h>

/* The text starts with a newline, so that every key follows one. Of a long file it has the part
 * from the line with `key`. */
static const char *read_from(const struct process_files *files, const char *name, const char *key,
                             char *text)
{
	enum { ROOM = PROCESS_FILE_BYTES - 2, OVERLAP = 32 };
	const int fd = files->open(files, name);
	text[0] = '\n';
	for (uint64_t offset = 0, skipped = 1; skipped; offset += skipped) {
		const long size = fd < 0 ? 0 : files->read_at(fd, text + 1, ROOM, offset);
		text[1 + GREATER(size, 0)] = '\0';
		const char *const found = strstr(text, key);
		skipped = size < ROOM ? 0 : found ? (uint64_t)(found - text) : ROOM - OVERLAP;
	}
	if (fd >= 0)
		files->close(fd);
	return text;
}

static const char *read_text(const struct process_files *files, const char *name, char *text)
{
	return read_from(files, name, "", text);
}

static uint64_t number_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);
	if (!at)
		return 0;
	at += strlen(key);
	at += strspn(at, " \t");
	return parse_digits(&at);
}

struct rss_reading read_rss(const struct process_files *files)
{
	char text[PROCESS_FILE_BYTES];
	read_from(files, "status", "\nVmHWM:", text);
	return (struct rss_reading){.rss = number_after(text, "\nVmRSS:") << 10,
	                            .peak = number_after(text, "\nVmHWM:") << 10,
	                            .file = number_after(text, "\nRssFile:") << 10,
	                            .shared = number_after(text, "\nRssShmem:") << 10,
	                            .swap = number_after(text, "\nVmSwap:") << 10,
	                            .stack = number_after(text, "\nVmStk:") << 10};
}

uint64_t read_huge_bytes(const struct process_files *files)
{
	char text[PROCESS_FILE_BYTES];
	return number_after(read_text(files, "smaps_rollup", text), "\nAnonHugePages:") << 10;
}

uint64_t read_others_share(const struct process_files *files)
{
	char text[PROCESS_FILE_BYTES];
	read_text(files, "smaps_rollup", text);
	const uint64_t own = number_after(text, "\nPss_Anon:");
	return own ? rise_between(own, number_after(text, "\nAnonymous:")) << 10 : 0;
}

/* A cgroup is in the memory controller's own tree under version 1, and in the one tree under 2. */
static const struct hierarchy {
	const char *mark, *root, *limit, *events;
} hierarchies[] = {
        {":memory:", "/sys/fs/cgroup/memory", "/memory.limit_in_bytes", "/memory.oom_control"},
        {"\n0::", "/sys/fs/cgroup", "/memory.max", "/memory.events"}};

static const char *read_in(const struct process_files *files, const char *root, const char *group,
                           const char *name, char *text)
{
	char path[RECORD_PATH_BYTES];
	struct writer out = WRITER(path);
	put_text(&out, root, group, name);
	return read_text(files, writer_string(&out), text);
}

/* Any group above the process's may have the limit. A container sees only the top one's files. */
static struct record_limit limit_in(const struct process_files *files, const struct hierarchy *tree,
                                    char *group)
{
	const uint64_t no_limit = UINT64_C(1) << 60;
	struct record_limit limit = {0};
	char text[PROCESS_FILE_BYTES];
	for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
		*end = '\0';
		const uint64_t bytes =
		        number_after(read_in(files, tree->root, group, tree->limit, text), "\n");
		if (!bytes || bytes >= (limit.bytes ? limit.bytes : no_limit))
			continue;
		read_in(files, tree->root, group, tree->events, text);
		limit = (struct record_limit){bytes,
		                              {(int64_t)number_after(text, "\noom_kill "),
		                               strstr(text, "\noom_kill ") != NULL}};
	}
	return limit;
}

const char *read_cgroups(const struct process_files *files, char text[PROCESS_FILE_BYTES])
{
	return read_text(files, "cgroup", text);
}

struct record_limit read_limit(const struct process_files *files, const char *cgroups)
{
	char group[RECORD_PATH_BYTES];
	for (const struct hierarchy *tree = hierarchies; tree < hierarchies + COUNT_OF(hierarchies);
	     tree++) {
		const char *const mark = strstr(cgroups, tree->mark);
		if (!mark)
			continue;
		copy_text(group, sizeof group, mark + strlen(tree->mark));
		return limit_in(files, tree, group);
	}
	return (struct record_limit){0};
}
