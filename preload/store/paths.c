#include "store/paths.h"

#include "base/config.h"
#include "base/system.h"
#include "record/injection.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* The log's path is `directory` and then `pattern`, and only the pattern is expanded. */
static char directory[RECORD_PATH_BYTES];
static const char *pattern = "wallprof.%e.%p.log";
static bool directory_was_named;

static void make_directories(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		sys(mkdirat, AT_FDCWD, path, 0777);
		*slash = '/';
	}
}

void paths_init(void)
{
	const char *out = config.out ? config.out : pattern;
	if (strcmp(out, "stderr") == 0 || strcmp(out, "/dev/stderr") == 0) {
		pattern = "";
		return;
	}
	struct writer path = WRITER(directory);
	if (*out != '/' && sys(getcwd, directory, sizeof directory) > 0) {
		path.used = strlen(directory);
		put_text(&path, path.used > 1 ? "/" : "");
	}
	struct stat status;
	const bool exists = config.out && sys(newfstatat, AT_FDCWD, out, &status) == 0 &&
	                    S_ISDIR(status.st_mode);
	const bool ends_in_slash = out[strlen(out) - 1] == '/';
	directory_was_named = exists || ends_in_slash;
	if (directory_was_named)
		put_text(&path, out, ends_in_slash ? "" : "/");
	else
		pattern = out;
	writer_string(&path);
	if (directory_was_named && !exists)
		make_directories(directory);
}

void paths_log(char *path, const struct record_identity *identity)
{
	enum { PROGRAM_NAME_LIMIT = 128 };
	const char *program = base_name(identity->exe);
	struct writer out = {.buffer = path, .size = RECORD_PATH_BYTES};
	put_text(&out, directory);
	for (const char *at = pattern; *at; at++) {
		const bool is_code = *at == '%' && at[1] && strchr("peh%", at[1]);
		if (is_code)
			at++;
		if (!is_code || *at == '%')
			put_bytes(&out, at, 1);
		else if (*at == 'p')
			put_unsigned(&out, identity->pid);
		else if (*at == 'e')
			put_bytes(&out, program, strnlen(program, PROGRAM_NAME_LIMIT));
		else
			put_encoded(&out, identity->host, " =%/");
	}
	writer_string(&out);
}

bool paths_log_is_forbidden(void)
{
	return directory_was_named && sys(faccessat, AT_FDCWD, directory, W_OK) == -EACCES;
}

/* Others can write to the temporary directory, so this one must be the user's own. */
static long put_private_directory(struct writer *out, const char *parent)
{
	if (!parent || *parent != '/')
		return -ENOENT;
	const long user = sys(geteuid, 0);
	put_text(out, parent, "/wallprof-");
	put_unsigned(out, (uint64_t)user);
	const char *path = writer_string(out);
	struct stat status;
	if (sys(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) < 0) {
		const long made = sys(mkdirat, AT_FDCWD, path, 0700);
		if (sys(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
			return made < 0 ? made : -ENOENT;
	}
	put_text(out, "/");
	return S_ISDIR(status.st_mode) && status.st_uid == user && !(status.st_mode & 077) ? 0
	                                                                                   : -EPERM;
}

void paths_put_record_name(struct writer *out, uint32_t pid, uint32_t attempt)
{
	put_text(out, "wallprof.");
	put_unsigned(out, pid);
	put_text(out, ".");
	put_unsigned(out, attempt);
	put_text(out, config.is_injected ? INJECTED_SUFFIX : "", RECORD_SUFFIX);
}

long paths_record(char *path, uint32_t place, uint32_t attempt)
{
	struct writer out = {.buffer = path, .size = RECORD_PATH_BYTES};
	const char *const parents[RECORD_PLACES] = {NULL, config.temporary_directory,
	                                            SPARE_DIRECTORIES};
	const bool is_beside_log = place == 0 && directory_was_named;
	const long error = is_beside_log ? 0 : put_private_directory(&out, parents[place]);
	if (error)
		return error;
	put_text(&out, is_beside_log ? directory : "");
	paths_put_record_name(&out, (uint32_t)sys(getpid, 0), attempt);
	writer_string(&out);
	return out.used == out.size ? -ENAMETOOLONG : 0;
}
