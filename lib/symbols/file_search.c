#include "symbols/file_search.h"

#include "log/writer.h"
#include "proc/mappings.h"
#include "proc/process.h"
#include "proc/safe_open.h"
#include "profile/profile.h"
#include "reader/directory.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fts.h>
#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COMPRESSED_BY_ZSTD = 2 }; /* Older headers lack ELFCOMPRESS_ZSTD. */

static GPtrArray *log_folders, *given_folders;
static GHashTable *held_files; /* build -> the path of a descriptor */

static void add_once(GPtrArray **folders, const char *folder)
{
	if (!*folders)
		*folders = g_ptr_array_new();
	if (!g_ptr_array_find_with_equal_func(*folders, folder, g_str_equal, NULL))
		g_ptr_array_add(*folders, g_strdup(folder));
}

void search_beside(const char *log_path)
{
	g_autofree char *parent = g_path_get_dirname(log_path);
	add_once(&log_folders, g_file_test(log_path, G_FILE_TEST_IS_DIR) ? log_path : parent);
}

void search_below(const char *folder)
{
	add_once(&given_folders, folder);
}

static void read_sections(Elf *elf, struct file_facts *facts)
{
	size_t names = 0;
	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section)) {
		GElf_Shdr header;
		GElf_Chdr compression;
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
			continue;
		const char *name = elf_strptr(elf, names, header.sh_name);
		if (header.sh_type == SHT_SYMTAB)
			facts->content = MAX(facts->content, CONTENT_SYMBOLS);
		/* Some linkers write .zdebug_str and the like. */
		if (name &&
		    (g_str_has_suffix(name, "debug_info") || g_str_has_suffix(name, "debug_str")))
			facts->content = CONTENT_DWARF;
		if (gelf_getchdr(section, &compression))
			facts->has_zstd |= compression.ch_type == COMPRESSED_BY_ZSTD;
	}
}

struct file_facts file_facts_of(const char *path)
{
	struct file_facts facts = {0};
	struct stat status;
	/* A log may name any path, and merely opening a device or a pipe has effects. */
	const int fd = path ? open_regular(AT_FDCWD, path, O_RDONLY) : -1;
	if (fd < 0)
		return facts;
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf_kind(elf) == ELF_K_ELF && fstat(fd, &status) == 0) {
		struct writer out = WRITER(facts.build), stamp = WRITER(facts.stamp);
		put_file_stamp(&stamp, &status);
		writer_string(&stamp);
		const void *id;
		const ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
		if (size > 0)
			put_hex_bytes(&out, id, (size_t)size);
		else
			put_text(&out, facts.stamp);
		writer_string(&out);
		read_sections(elf, &facts);
	}
	elf_end(elf);
	close(fd);
	return facts;
}

bool is_any_build_held(void)
{
	return held_files != NULL;
}

bool is_build_held(const char *build)
{
	return held_files && g_hash_table_contains(held_files, build);
}

static void hold_unless_reachable(pid_t tid, const struct mapping *mapping)
{
	const int fd = open_mapped_file(tid, mapping, O_RDONLY);
	if (fd < 0)
		return;
	g_autofree char *path = path_of_descriptor(fd);
	const struct file_facts facts =
	        is_same_file(path, mapping->path) ? (struct file_facts){0} : file_facts_of(path);
	if (!*facts.build || is_build_held(facts.build) ||
	    g_str_equal(facts.build, file_facts_of(mapping->path).build)) {
		close(fd);
		return;
	}
	held_files = held_files ? held_files : g_hash_table_new(g_str_hash, g_str_equal);
	g_hash_table_insert(held_files, g_strdup(facts.build), g_steal_pointer(&path));
}

void search_process(pid_t pid)
{
	static GHashTable *seen;
	seen = seen ? seen : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const pid_t tid = live_thread_of(OUR_PROC, pid);
	g_autoptr(GArray) mappings = tid ? read_mappings(tid) : NULL;
	EACH_VALUE (const struct mapping, mapping, mappings)
		if (mapping->is_executable &&
		    g_hash_table_add(seen, g_strdup_printf("%" PRIu64 " %d %s", mapping->inode,
		                                           mapping->is_deleted, mapping->path)))
			hold_unless_reachable(tid, mapping);
}

static void index_folder(GHashTable *best_files, char *folder)
{
	FTS *walk = fts_open((char *[]){folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	if (!walk)
		return;
	for (const FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
		const struct file_facts facts = file_facts_of(entry->fts_path);
		const char *rival = g_hash_table_lookup(best_files, facts.build);
		if (*facts.build && (!rival || facts.content > file_facts_of(rival).content))
			g_hash_table_insert(best_files, g_strdup(facts.build),
			                    g_strdup(entry->fts_path));
	}
	fts_close(walk);
}

static const char *in_given_folders(const char *build)
{
	static GHashTable *best_files; /* build -> path */
	if (!best_files) {
		best_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		for (guint i = 0; given_folders && i < given_folders->len; i++)
			index_folder(best_files, given_folders->pdata[i]);
	}
	return g_hash_table_lookup(best_files, build);
}

static void add_namesakes(GPtrArray *paths, const GPtrArray *folders, const char *path)
{
	for (guint i = 0; folders && i < folders->len; i++) {
		char *namesake = g_build_filename(folders->pdata[i], base_name(path), NULL);
		g_ptr_array_add(paths, namesake);
		g_ptr_array_add(paths, g_strconcat(namesake, ".debug", NULL));
	}
}

static GPtrArray *paths_by_name(const char *path)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(paths, g_strdup(path));
	add_namesakes(paths, log_folders, path);
	add_namesakes(paths, given_folders, path);
	return paths;
}

/* libdw looks here only while a server is set. The place is in debuginfod-client-config(7). */
static char *debuginfod_cache(void)
{
	const char *chosen = g_getenv("DEBUGINFOD_CACHE_PATH");
	if (chosen)
		return g_strdup(chosen);
	g_autofree char *old = g_build_filename(g_get_home_dir(), ".debuginfod_client_cache", NULL);
	if (g_file_test(old, G_FILE_TEST_IS_DIR))
		return g_steal_pointer(&old);
	return g_build_filename(g_get_user_cache_dir(), "debuginfod_client", NULL);
}

char *find_build(const char *path, const char *build)
{
	g_autoptr(GPtrArray) paths = paths_by_name(path);
	if (is_build_held(build))
		g_ptr_array_add(paths, g_strdup(g_hash_table_lookup(held_files, build)));
	if (in_given_folders(build))
		g_ptr_array_add(paths, g_strdup(in_given_folders(build)));
	g_autofree char *cache = debuginfod_cache();
	g_ptr_array_add(paths, g_build_filename(cache, build, "debuginfo", NULL));
	g_ptr_array_add(paths, g_build_filename(cache, build, "executable", NULL));
	const char *best = NULL;
	enum file_content most = CONTENT_EXPORTS;
	EACH (const char, candidate, paths) {
		const struct file_facts facts = file_facts_of(candidate);
		const bool matches =
		        g_str_equal(facts.build, build) || g_str_equal(facts.stamp, build);
		if (*build && matches && (!best || facts.content > most)) {
			best = candidate;
			most = facts.content;
		}
	}
	return g_strdup(best);
}

char *find_by_name(const char *path)
{
	g_autoptr(GPtrArray) paths = paths_by_name(path);
	/* A copy that was kept with the logs goes before whatever has taken the path since. */
	for (guint i = paths->len; i--;)
		if (g_file_test(paths->pdata[i], G_FILE_TEST_IS_REGULAR))
			return g_strdup(paths->pdata[i]);
	return NULL;
}
