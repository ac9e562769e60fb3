#include "attach/window_files.h"

#include "cli/terminal.h"
#include "proc/process.h"
#include "reader/directory.h"

#include <errno.h>
#include <signal.h>

#define MARK ".window-"

char *window_file_write(const char *directory, const char *program, pid_t pid, const GString *log)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%S");
	char *path = g_strdup_printf("%s/wallprof.%.128s.%d" MARK "%s.%03dZ.log", directory,
	                             program, pid, time, g_date_time_get_microsecond(now) / 1000);
	if (g_file_test(path, G_FILE_TEST_EXISTS)) {
		g_free(path);
		return window_file_write(directory, program, pid, log);
	}
	/* The host's user may be able to plant a link at the path, which a rename does not follow.
	 */
	g_autofree char *temporary = g_strdup_printf("%s/.wallprof.window.%d", directory, getpid());
	g_autoptr(GError) error = NULL;
	signal(SIGXFSZ, SIG_IGN);
	if (!g_file_set_contents(temporary, log->str, (gssize)log->len, &error) ||
	    rename(temporary, path) != 0)
		die("cannot write %s: %s", path, error ? error->message : g_strerror(errno));
	return path;
}

static int later_first(const void *a, const void *b)
{
	return strcmp(g_strrstr(*(char *const *)b, MARK), g_strrstr(*(char *const *)a, MARK));
}

void window_files_prune(const char *directory, const char *program, pid_t pid, guint keep)
{
	g_autofree char *start = g_strdup_printf("/wallprof.%.128s.", program);
	g_autoptr(GPtrArray) paths = list_directory(directory, NULL), windows = g_ptr_array_new();
	for (guint i = 0; paths && i < paths->len; i++) {
		const char *name = strrchr(paths->pdata[i], '/');
		if (!g_str_has_prefix(name, start) || !g_str_has_suffix(name, "Z.log"))
			continue;
		char *rest;
		const pid_t owner = (pid_t)g_ascii_strtoll(name + strlen(start), &rest, 10);
		if (g_str_has_prefix(rest, MARK) && (owner == pid || !process_is_running(owner)))
			g_ptr_array_add(windows, paths->pdata[i]);
	}
	g_ptr_array_sort(windows, later_first);
	for (guint i = keep; i < windows->len; i++)
		unlink(windows->pdata[i]);
}
