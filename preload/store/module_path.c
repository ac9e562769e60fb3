#include "store/module_path.h"

#include "base/elf_module.h"
#include "base/system.h"
#include "log/text.h"
#include "log/writer.h"
#include "store/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>

/* The kernel then ran the loader as the program, and so gave it no loader of its own. */
static bool was_started_by_loader(const struct link_map *map)
{
	return map == elf_program() && !getauxval(AT_BASE);
}

const char *module_given_path(const struct link_map *map)
{
	if (map->l_name && *map->l_name)
		return map->l_name;
	return was_started_by_loader(map) ? (const char *)getauxval(AT_EXECFN) : identity.exe;
}

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Any other path depends on the process's directory or its descriptors at the time. */
static bool is_lasting(const char *path)
{
	return *path == '/' && !starts_with(path, "/proc/") && !starts_with(path, "/dev/fd/");
}

/* The kernel has a link for each mapping, named by its exact addresses. Unlike the list in
 * /proc/self/maps, a link can be read without taking a descriptor. */
static bool read_mapped_path(const struct link_map *map, char *path)
{
	const uintptr_t page = system_page_size();
	size_t count;
	for (const ElfW(Phdr) *segment = elf_segments(map, &count); count--; segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		const uintptr_t start = map->l_addr + segment->p_vaddr;
		char link[64];
		struct writer out = WRITER(link);
		put_text(&out, "/proc/self/map_files/");
		put_hex(&out, start & -page);
		put_text(&out, "-");
		put_hex(&out, system_round_up_to_page(start + segment->p_filesz));
		const long length =
		        sys(readlinkat, AT_FDCWD, writer_string(&out), path, RECORD_PATH_BYTES - 1);
		if (length > 0) {
			path[length] = '\0';
			return true;
		}
	}
	return false;
}

static void complete_path(const char *given, char *path)
{
	struct writer out = {.buffer = path, .size = RECORD_PATH_BYTES};
	if (*given != '/' && strchr(given, '/') && sys(getcwd, path, RECORD_PATH_BYTES) > 0) {
		out.used = strlen(path);
		put_text(&out, "/");
	}
	put_text(&out, given);
	writer_string(&out);
}

void module_path(const struct link_map *map, char *path)
{
	const char *given = module_given_path(map);
	/* Before glibc 2.36, a program that the loader started is given the loader's own path. */
	const bool is_trusted = is_lasting(given) && !was_started_by_loader(map);
	if (is_trusted || !read_mapped_path(map, path))
		complete_path(given, path);
	remove_deleted_mark(path);
}

long module_file_status(const struct link_map *map, const char *path, struct stat *status)
{
	static char mapped[RECORD_PATH_BYTES];
	if (!read_mapped_path(map, mapped) || !remove_deleted_mark(mapped))
		return sys(newfstatat, AT_FDCWD, path, status);
	const bool is_program = map == elf_program() && !was_started_by_loader(map);
	return is_program ? sys(newfstatat, AT_FDCWD, "/proc/self/exe", status) : -ENOENT;
}
