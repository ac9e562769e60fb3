/* Opens files whose names a host can control. Such a name may lead to a pipe or a device, which can
 * block this command or act on being opened, or through a link to a file that is not the host's.
 *
 * The functions that return a descriptor return -1 and set errno if they fail. */
#pragma once

#include <stdbool.h>

/* As openat(), for a regular file only. */
int open_regular(int directory, const char *path, int flags);
/* Returns the text of a regular file, or null. */
char *read_regular(const char *path);
/* Returns an O_PATH descriptor of what a process with this root finds at the path. */
int resolve_in_root(int root, const char *path, bool follows_links);
/* Opens the regular file behind an O_PATH descriptor, and closes that. */
int reopen_regular(int path_fd, int flags);
/* Returns a path that leads to the open file, whatever becomes of its name. */
char *path_of_descriptor(int fd);
/* From now on, a mapped page whose file was cut short reads as zeros and raises no SIGBUS. */
void survive_truncated_files(void);
