#include "launch/raw_exit.h"

#include "proc/safe_open.h"
#include "reader/directory.h"
#include "reader/record_file.h"

#include <fcntl.h>
#include <unistd.h>

static void complete_if_of_child(const char *path, uint64_t run, pid_t child)
{
	const int fd = open_regular(AT_FDCWD, path, O_RDWR | O_NOFOLLOW);
	if (fd < 0)
		return;
	struct record header;
	const struct record_identity *identity = &header.identity;
	/* The child's number alone could be that of a process in another PID namespace. */
	if (record_read_header(fd, &header) && header.state == RECORD_RUNNING &&
	    identity->run == run && identity->pid == (uint32_t)child &&
	    identity->ppid == (uint32_t)getpid()) {
		header.state = RECORD_EXITED;
		header.problems[PROBLEM_RAW_EXIT] = 1;
		(void)!pwrite(fd, &header, sizeof header, 0);
	}
	close(fd);
}

void note_raw_exit(const char *directory, uint64_t run, pid_t child)
{
	g_autoptr(GPtrArray) paths = list_directory(directory, NULL);
	if (!paths)
		return;
	add_records_meant_for(directory, run, paths);
	EACH (const char, path, paths)
		if (g_str_has_suffix(path, RECORD_SUFFIX))
			complete_if_of_child(path, run, child);
}
