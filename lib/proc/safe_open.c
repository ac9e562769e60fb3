#include "proc/safe_open.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_regular(int directory, const char *path, int flags)
{
	struct stat status;
	if (fstatat(directory, path, &status, flags) != 0)
		return false;
	errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
	return S_ISREG(status.st_mode);
}

/* The name may change hands between the test and the open, so the descriptor is tested too. */
int open_regular(int directory, const char *path, int flags)
{
	if (!is_regular(directory, path, flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0))
		return -1;
	const int fd = openat(directory, path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || is_regular(fd, "", AT_EMPTY_PATH))
		return fd;
	close(fd);
	return -1;
}

char *read_regular(const char *path)
{
	const int fd = open_regular(AT_FDCWD, path, O_RDONLY);
	if (fd < 0)
		return NULL;
	GString *text = g_string_new(NULL);
	char bytes[BUFSIZ];
	for (ssize_t count; (count = read(fd, bytes, sizeof bytes)) > 0;)
		g_string_append_len(text, bytes, count);
	close(fd);
	return g_string_free(text, false);
}

int resolve_in_root(int root, const char *path, bool follows_links)
{
	enum { TRIES = 100 };
	const struct open_how how = {
	        .flags = O_PATH | O_CLOEXEC,
	        .resolve = RESOLVE_IN_ROOT |
	                   (follows_links ? RESOLVE_NO_MAGICLINKS : RESOLVE_NO_SYMLINKS)};
	/* Any rename on the machine makes a lookup through ".." fail with EAGAIN. */
	for (int tries = 1;; tries++) {
		const int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
		if (fd >= 0 || errno != EAGAIN || tries == TRIES)
			return fd;
	}
}

char *path_of_descriptor(int fd)
{
	return g_strdup_printf("/proc/self/fd/%d", fd);
}

int reopen_regular(int path_fd, int flags)
{
	if (path_fd < 0)
		return -1;
	g_autofree char *path = path_of_descriptor(path_fd);
	const int fd = open_regular(AT_FDCWD, path, flags);
	close(path_fd);
	return fd;
}

static uintptr_t page_bytes;

static void replace_lost_page(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
	const int saved_errno = errno;
	const bool was_sent = info->si_code <= 0;
	void *const page = (void *)((uintptr_t)info->si_addr & -page_bytes);
	if (!was_sent && (info->si_code != BUS_ADRERR ||
	                  mmap(page, page_bytes, PROT_READ | PROT_WRITE,
	                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED))
		signal(number, SIG_DFL);
	errno = saved_errno;
}

/* A fault kills a process that blocks its signal, as the observer does. */
void survive_truncated_files(void)
{
	const struct sigaction action = {.sa_sigaction = replace_lost_page,
	                                 .sa_flags = SA_SIGINFO | SA_RESTART};
	sigset_t only;
	page_bytes = (uintptr_t)getpagesize();
	sigaction(SIGBUS, &action, NULL);
	sigemptyset(&only);
	sigaddset(&only, SIGBUS);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
}
