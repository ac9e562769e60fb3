/* These ways to end an image or to start a process run no handler, so they are interposed. */
#include "base/system.h"
#include "runtime/log_file.h"
#include "runtime/process.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

EXPORT void _exit(int status)
{
	process_exit(status);
	real_libc._exit(status);
	__builtin_unreachable();
}

EXPORT void _Exit(int status)
{
	_exit(status);
}

EXPORT pid_t _Fork(void)
{
	process_start();
	const pid_t child = real_libc._Fork();
	if (child == 0)
		process_after_fork();
	return child;
}

struct clone_start {
	int (*function)(void *);
	void *argument;
};

/* libc ends the child with a raw exit when its function returns. */
static int run_cloned(void *data)
{
	const struct clone_start start = *(const struct clone_start *)data;
	process_after_fork();
	const int status = start.function(start.argument);
	process_exit(status);
	return status;
}

EXPORT int clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
{
	va_list rest;
	va_start(rest, argument);
	pid_t *const parent_id = va_arg(rest, pid_t *);
	void *const storage = va_arg(rest, void *);
	pid_t *const child_id = va_arg(rest, pid_t *);
	va_end(rest);
	struct clone_start start = {function, argument};
	const bool is_like_fork =
	        process_start() && function && !(flags & (CLONE_VM | CLONE_SETTLS | CLONE_FILES));
	return real_libc.clone(is_like_fork ? run_cloned : function, stack, flags,
	                       is_like_fork ? &start : argument, parent_id, storage, child_id);
}

static bool keeps_preload(char *const *environment)
{
	for (; environment && *environment; environment++)
		if (strncmp(*environment, "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0 &&
		    strstr(*environment, "wallprof"))
			return true;
	return false;
}

/* A search of PATH tries many names. Those that are sure to fail need no log. */
static bool is_missing(const char *path)
{
	return sys(faccessat, AT_FDCWD, path, F_OK) == -ENOENT;
}

static void before_exec(const char *path, char *const *environment)
{
	process_end(RECORD_EXECED);
	/* The record stays in case the exec fails, and the next image clears it away. If that one
	 * will not have the preload, and the exec is likely to work, the record goes now. */
	if (process_owns_record() && record->state == RECORD_LOGGED &&
	    !keeps_preload(environment) && path && strchr(path, '/') &&
	    sys(faccessat, AT_FDCWD, path, X_OK) == 0)
		mapping_give_up_file();
}

static int after_exec_returned(int result)
{
	if (process_owns_record() && record->state != RECORD_RUNNING)
		log_file_retract();
	return result;
}

/* The parent leaves by libc's internal _exit, which cannot be interposed. */
EXPORT int daemon(int keep_directory, int keep_descriptors)
{
	process_end(RECORD_EXITED);
	return after_exec_returned(real_libc.daemon(keep_directory, keep_descriptors));
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
	if (process_start() && !is_missing(path))
		before_exec(path, environment);
	return after_exec_returned(real_libc.execve(path, arguments, environment));
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
	before_exec(file, environment);
	return after_exec_returned(real_libc.execvpe(file, arguments, environment));
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
	before_exec(NULL, environment);
	return after_exec_returned(real_libc.fexecve(fd, arguments, environment));
}

EXPORT int execveat(int directory, const char *path, char *const arguments[],
                    char *const environment[], int flags)
{
	before_exec(NULL, environment);
	return after_exec_returned(
	        real_libc.execveat(directory, path, arguments, environment, flags));
}

EXPORT int execv(const char *path, char *const arguments[])
{
	return execve(path, arguments, environ);
}

EXPORT int execvp(const char *file, char *const arguments[])
{
	return execvpe(file, arguments, environ);
}

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list *rest,
                     bool has_environment)
{
	size_t count = 1;
	va_list copy;
	va_copy(copy, *rest);
	for (const char *argument = first; argument; count++)
		argument = va_arg(copy, char *);
	va_end(copy);

	char *arguments[count];
	arguments[0] = (char *)first;
	for (size_t i = 1; i < count; i++)
		arguments[i] = va_arg(*rest, char *);
	return exec(path, arguments, has_environment ? va_arg(*rest, char **) : environ);
}

#define EXEC_LIST(name, exec, has_environment)                                                     \
	EXPORT int name(const char *path, const char *first, ...)                                  \
	{                                                                                          \
		va_list rest;                                                                      \
		va_start(rest, first);                                                             \
		const int result = exec_list(exec, path, first, &rest, has_environment);           \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}
EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)
