#include "launch/preload.h"

#include "cli/terminal.h"
#include "proc/process.h"
#include "reader/directory.h"
#include "symbols/file_search.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>

#define LIBRARY "libwallprof.so"

/* It is beside the program in a build tree, or in an installed tree, which may have been moved. */
char *find_library(void)
{
	g_autofree char *self = g_file_read_link(OUR_PROGRAM, NULL);
	g_autofree char *home = g_path_get_dirname(self ? self : ".");
	const char *const places[] = {".", "../lib", WALLPROF_LIBDIR};
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *directory = g_canonicalize_filename(places[i], home);
		g_autofree char *path = g_build_filename(directory, LIBRARY, NULL);
		if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return g_steal_pointer(&path);
	}
	die("cannot find " LIBRARY " in %s, %s/../lib or %s", home, home, WALLPROF_LIBDIR);
}

const char *library_build(void)
{
	static struct file_facts facts;
	g_autofree char *path = *facts.build ? NULL : find_library();
	if (path)
		facts = file_facts_of(path);
	return facts.build;
}

/* LD_PRELOAD is split at spaces and colons, so such a path goes through a link. */
static char *preloadable(const char *path)
{
	if (!strpbrk(path, " :"))
		return g_strdup(path);
	g_autofree char *home = private_directory(), *name = g_path_get_basename(path);
	char *link = g_strdup_printf("%s/%x-%s", home ? home : "", g_str_hash(path),
	                             g_strdelimit(name, " :", '_'));
	if (!home || strpbrk(link, " :") || (symlink(path, link) != 0 && errno != EEXIST))
		die("cannot preload %s: its path holds a space or a colon", path);
	return link;
}

char **preload_environment(const char *directory, const char *allocator_path)
{
	char **environment = g_get_environ();
	const char *before = g_environ_getenv(environment, "LD_PRELOAD");
	g_autofree char *found = find_library(), *library = preloadable(found);
	g_autofree char *allocator = preloadable(allocator_path ? allocator_path : "");
	g_autofree char *preload = g_strconcat(library, *allocator ? " " : "", allocator,
	                                       before ? " " : "", before, NULL);
	g_autofree char *absolute = g_canonicalize_filename(directory, NULL);
	g_autofree char *out = g_strconcat(absolute, "/", NULL);
	environment = g_environ_setenv(environment, "LD_PRELOAD", preload, true);
	return g_environ_setenv(environment, "WALLPROF_OUT", out, true);
}

static const char *obstacle_in(int fd)
{
	struct stat status;
	if (fstat(fd, &status) == 0 && ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
	                                (status.st_mode & S_ISGID && status.st_gid != getgid())))
		return "it is setuid or setgid, so the loader ignores LD_PRELOAD";
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const char *obstacle = NULL;
	if (elf_kind(elf) == ELF_K_ELF) {
		obstacle = "it is statically linked, so no library can be preloaded";
		const bool is_64_bit = gelf_getclass(elf) == ELFCLASS64;
		GElf_Phdr segment;
		for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
			if (segment.p_type == PT_INTERP)
				obstacle = is_64_bit ? NULL : "it is a 32-bit program";
	}
	elf_end(elf);
	return obstacle;
}

void warn_if_not_preloadable(const char *program)
{
	g_autofree char *path = g_find_program_in_path(program);
	const int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return;
	const char *obstacle = obstacle_in(fd);
	if (obstacle)
		say("cannot see %s: %s", program, obstacle);
	close(fd);
}
