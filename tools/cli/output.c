#include "cli/output.h"

#include "cli/terminal.h"
#include "reader/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <zlib.h>

enum { MOST_LINKS = 40 }; /* as in the kernel */

/* The file that is being written, and the name that it will get. */
static char temporary[PATH_MAX], *destination;

void refuse_to_overwrite(const char *output, char **inputs)
{
	for (; output && *inputs; inputs++)
		if (is_same_file(output, *inputs))
			die("%s is an input, and would be overwritten", output);
}

static void remove_temporary(void)
{
	if (*temporary)
		unlink(temporary);
}

static void remove_temporary_and_raise(int number)
{
	remove_temporary();
	signal(number, SIG_DFL);
	raise(number);
}

static void remove_temporary_on_failure(void)
{
	static const int fatal[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
	at_quick_exit(remove_temporary);
	for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
		if (signal(fatal[i], remove_temporary_and_raise) == SIG_IGN)
			signal(fatal[i], SIG_IGN);
}

/* Returns the name at the end of the symbolic links, which need not exist. Returns null for a link
 * such as /dev/stdout, which stands for an open descriptor and not for a name. */
static char *follow_links(const char *path)
{
	g_autofree char *name = g_strdup(path);
	for (int depth = 0; depth < MOST_LINKS; depth++) {
		g_autofree char *link = g_file_read_link(name, NULL);
		if (!link)
			return g_steal_pointer(&name);
		g_autofree char *directory = g_path_get_dirname(name);
		struct statfs system;
		if (statfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
			break;
		g_free(name);
		name = g_path_is_absolute(link) ? g_strdup(link)
		                                : g_build_filename(directory, link, NULL);
	}
	return NULL;
}

/* `old` is the file that it will replace, or null. */
static FILE *open_temporary(const struct stat *old)
{
	g_autofree char *directory = g_path_get_dirname(destination);
	remove_temporary_on_failure();
	g_snprintf(temporary, sizeof temporary, "%s/.wallprof-XXXXXX", directory);
	const int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC,
	                              old ? S_IRUSR | S_IWUSR : DEFFILEMODE);
	if (fd < 0) {
		*temporary = '\0';
		return NULL;
	}
	if (old) {
		/* Only root may give a file away, but others may still keep its group. */
		if (fchown(fd, old->st_uid, old->st_gid) != 0)
			(void)!fchown(fd, (uid_t)-1, old->st_gid);
		fchmod(fd, old->st_mode & ALLPERMS);
	}
	return fdopen(fd, "w");
}

static FILE *open_file(const char *path)
{
	struct stat old;
	const bool exists = stat(path, &old) == 0;
	if (!exists && errno != ENOENT)
		return NULL;
	destination = !exists || S_ISREG(old.st_mode) ? follow_links(path) : NULL;
	if (!destination) /* Appending spares a file that the shell opened with >>. */
		return fopen(path, "ae");
	if (exists && access(path, W_OK) != 0) /* A rename would get past a read-only mode. */
		return NULL;
	return open_temporary(exists ? &old : NULL);
}

FILE *open_output(const char *path)
{
	signal(SIGXFSZ, SIG_IGN); /* The write then fails, with a reason to print. */
	FILE *out = !path || strcmp(path, "-") == 0 ? stdout : open_file(path);
	if (!out)
		die("cannot write %s: %s", path, g_strerror(errno));
	return out;
}

static bool close_file(FILE *out)
{
	if (!destination)
		return fclose(out) == 0;
	if (fsync(fileno(out)) != 0 || fclose(out) != 0 || rename(temporary, destination) != 0)
		return false;
	*temporary = '\0';
	g_clear_pointer(&destination, g_free);
	return true;
}

void close_output(FILE *out, const char *path)
{
	if (fflush(out) != 0 || ferror(out) || (out != stdout && !close_file(out)))
		die("cannot write %s: %s", path ? path : "standard output", g_strerror(errno));
}

void write_gzip(FILE *out, const void *bytes, size_t size)
{
	if (isatty(fileno(out)))
		die("the output is binary, and not for a terminal: name a file with -o");
	gzFile file = gzdopen(dup(fileno(out)), "wb");
	if (!file || gzfwrite(bytes, 1, size, file) != size || gzclose(file) != Z_OK)
		die("cannot write the compressed output: %s", g_strerror(errno));
}
