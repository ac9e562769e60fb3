#include "store/paths.h"

#include "base/config.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* The log's path is `directory` + `pattern`, and only the latter is expanded. */
static char directory[RECORD_PATH_BYTES];
static const char *pattern = "wallprof.%e.%p.log";
static bool holds_records;

static struct line_writer path_writer(char *path)
{
	return (struct line_writer){.buffer = path, .size = RECORD_PATH_BYTES};
}

static void make_directories(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		sys(mkdirat, AT_FDCWD, path, 0777);
		*slash = '/';
	}
}

void paths_init(void)
{
	const char *out = config.out ? config.out : pattern;
	if (strcmp(out, "stderr") == 0 || strcmp(out, "/dev/stderr") == 0) {
		pattern = NULL;
		return;
	}
	struct line_writer path = path_writer(directory);
	if (*out != '/' && sys(getcwd, directory, sizeof directory) > 0) {
		path.used = strlen(directory);
		put_text(&path, path.used > 1 ? "/" : "");
	}
	struct stat status;
	const bool exists = config.out && sys(newfstatat, AT_FDCWD, out, &status) == 0 &&
	                    S_ISDIR(status.st_mode);
	const bool slashed = out[strlen(out) - 1] == '/';
	holds_records = exists || slashed;
	if (holds_records) {
		put_text(&path, out);
		put_text(&path, slashed ? "" : "/");
	} else {
		pattern = out;
	}
	line_string(&path);
	if (holds_records && !exists)
		make_directories(directory);
}

void paths_log(char *path, const struct record_identity *identity)
{
	struct line_writer out = path_writer(path);
	put_text(&out, directory);
	for (const char *at = pattern; at && *at; at++) {
		const char code = (char)(*at == '%' && at[1] && strchr("peh%", at[1]) ? *++at : 0);
		if (code == 'p')
			put_unsigned(&out, identity->pid);
		else if (code == 'e')
			put_bytes(&out, base_name(identity->exe),
			          strnlen(base_name(identity->exe), 128));
		else if (code == 'h')
			put_escaped(&out, identity->host, true);
		else
			put_bytes(&out, at, 1);
	}
	line_string(&out);
}

/* Others can write to the temporary directory, so this one must be the user's own. */
static long put_private_directory(struct line_writer *out)
{
	const char *parent = config.temporary_directory;
	const long user = sys(geteuid, 0);
	struct stat status;
	put_text(out, parent && *parent == '/' ? parent : "/tmp");
	put_text(out, "/wallprof-");
	put_unsigned(out, (uint64_t)user);
	const char *path = line_string(out);
	long error = sys(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
	if (error == -ENOENT &&
	    ((error = sys(mkdirat, AT_FDCWD, path, 0700)) == 0 || error == -EEXIST))
		error = sys(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
	if (!error && (!S_ISDIR(status.st_mode) || status.st_uid != user || status.st_mode & 077))
		error = -EPERM;
	put_text(out, "/");
	return error;
}

long paths_record(char *path, uint32_t attempt)
{
	struct line_writer out = path_writer(path);
	const long error = holds_records ? 0 : put_private_directory(&out);
	put_text(&out, holds_records ? directory : "");
	put_text(&out, "wallprof.");
	put_unsigned(&out, (uint64_t)sys(getpid, 0));
	put_text(&out, ".");
	put_unsigned(&out, attempt);
	put_text(&out, RECORD_SUFFIX);
	line_string(&out);
	return out.used == out.size ? -ENAMETOOLONG : error;
}
