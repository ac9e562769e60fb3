#include "symbols/binary.h"

#include "log/text.h"
#include "log/writer.h"
#include "proc/safe_open.h"
#include "symbols/file_search.h"
#include "symbols/perf_map.h"
#include "symbols/range_index.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { NESTING_LIMIT = 64 };

static bool is_special_file(const char *path)
{
	return g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* libdw opens whatever has a debug file's name near the binary, and a pipe would block it. */
static int find_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                          const char *file, const char *link, GElf_Word crc, char **found)
{
	g_autofree char *real = file ? realpath(file, NULL) : NULL;
	const char *const binaries[] = {file, real};
	for (size_t i = 0; i < COUNT_OF(binaries) && binaries[i]; i++) {
		g_autofree char *folder = g_path_get_dirname(binaries[i]);
		g_autofree char *usual = g_strconcat(base_name(binaries[i]), ".debug", NULL);
		const char *const names[] = {link ? link : usual, base_name(binaries[i])};
		for (size_t j = 0; j < COUNT_OF(names); j++) {
			g_autofree char *beside = g_canonicalize_filename(names[j], folder);
			g_autofree char *below = g_build_filename(folder, ".debug", names[j], NULL);
			if (is_special_file(beside) || is_special_file(below))
				return dwfl_build_id_find_debuginfo(module, data, name, base, file,
				                                    link, crc, found);
		}
	}
	return dwfl_standard_find_debuginfo(module, data, name, base, file, link, crc, found);
}

static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                         .find_debuginfo = find_debuginfo};

static void add_ranges(GArray *index, Dwarf_Die *die)
{
	struct range range = {.rank = index->len, .die = *die};
	Dwarf_Addr base;
	for (ptrdiff_t at = dwarf_ranges(die, 0, &base, &range.start, &range.end); at > 0;
	     at = dwarf_ranges(die, at, &base, &range.start, &range.end))
		if (range.start) /* Code that the linker discarded is left at 0. */
			g_array_append_val(index, range);
}

static void add_elf_symbols(GArray *index, Dwfl_Module *module)
{
	const char *file = "";
	for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
		GElf_Sym entry;
		const char *name = dwfl_module_getsym_info(module, i, &entry, &(GElf_Addr){0}, NULL,
		                                           NULL, NULL);
		/* A file's local symbols follow the symbol that names it. */
		if (name && GELF_ST_TYPE(entry.st_info) == STT_FILE)
			file = name;
		if (!name || !*name || !entry.st_size || entry.st_shndx == SHN_UNDEF ||
		    GELF_ST_TYPE(entry.st_info) == STT_TLS)
			continue;
		const int binding = GELF_ST_BIND(entry.st_info);
		/* Among aliases the first global one is chosen, or else the last one. */
		const struct range range = {.start = entry.st_value,
		                            .end = add_saturating(entry.st_value, entry.st_size),
		                            .rank = binding == STB_GLOBAL ? index->len
		                                                          : UINT32_MAX - index->len,
		                            .name = name,
		                            .file = binding == STB_LOCAL ? file : NULL};
		g_array_append_val(index, range);
	}
}

static void add_functions(GArray *index, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;
	for (int status = dwarf_child(parent, &die); status == 0 && depth < NESTING_LIMIT;
	     status = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			add_ranges(index, &die);
		if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
			add_functions(index, &die, depth + 1);
	}
}

/* With no file to start from, libdw can still look in the system's folder and ask debuginfod.
 * Returns a descriptor of the debug file, or -1. */
static int open_by_build_id(const struct module *module, char **path)
{
	g_autoptr(GByteArray) id = g_byte_array_new();
	for (const char *at = module->build; *at; at += 2) {
		const int high = g_ascii_xdigit_value(at[0]), low = g_ascii_xdigit_value(at[1]);
		if (high < 0 || low < 0)
			return -1;
		g_byte_array_append(id, &(uint8_t){(uint8_t)(high << 4 | low)}, 1);
	}
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *unknown = dwfl_report_module(dwfl, "", 0, 1);
	int fd = -1;
	if (id->len && dwfl_module_report_build_id(unknown, id->data, id->len, 0) == 0)
		fd = find_debuginfo(unknown, NULL, "", 0, module->path, NULL, 0, path);
	dwfl_end(dwfl);
	return fd;
}

static Dwfl_Module *open_module(struct binary *binary, const struct module *module)
{
	g_autofree char *path = find_build(module->path, module->build);
	const int fd = path ? -1 : open_by_build_id(module, &path);
	/* libdw does not say where a download went, but it is in the cache now. */
	if (fd >= 0) {
		close(fd);
		if (!path)
			path = find_build(module->path, module->build);
	}
	if (!path)
		return NULL;
	binary->dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *opened = dwfl_report_elf(binary->dwfl, path, path, -1, 0, true);
	dwfl_report_end(binary->dwfl, NULL, NULL);
	return opened;
}

/* dwz moves what several debug files share into one more, which may have been moved with them. */
static bool find_shared_debug_file(Dwarf *dwarf)
{
	const char *name;
	const void *id;
	const ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);
	if (size <= 0 || dwarf_getalt(dwarf))
		return true;
	char build[sizeof(struct file_facts)];
	struct writer out = WRITER(build);
	put_hex_bytes(&out, id, (size_t)size);
	g_autofree char *path = find_build(name, writer_string(&out));
	if (path)
		dwarf_setalt(dwarf,
		             dwarf_begin(open_regular(AT_FDCWD, path, O_RDONLY), DWARF_C_READ));
	return path;
}

/* A log's offsets are the addresses that the linker gave, as are those in the file. So libdw's bias
 * is left out: it guesses that from the segments, which patchelf changes without moving any code.
 */
static enum binary_problem index_module(struct binary *binary, Dwfl_Module *module)
{
	Dwarf *dwarf = dwfl_module_getdwarf(module, &(Dwarf_Addr){0});
	const bool lacks_dwz = dwarf && !find_shared_debug_file(dwarf);
	Dwarf_Die die;
	for (Dwarf_CU *unit = NULL;
	     dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
		add_ranges(binary->units, &die);
	add_elf_symbols(binary->symbols, module);

	const char *main_path, *debug_path;
	dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, &main_path, &debug_path);
	if (!binary->units->len &&
	    (file_facts_of(main_path).has_zstd || file_facts_of(debug_path).has_zstd))
		return BINARY_HAS_ZSTD;
	return lacks_dwz ? BINARY_LACKS_DWZ : BINARY_SOUND;
}

static enum binary_problem read_file(struct binary *binary, const struct module *module)
{
	if (is_perf_map(module))
		return read_perf_map(module->path, binary->symbols) ? BINARY_SOUND : BINARY_MISSING;
	Dwfl_Module *opened = open_module(binary, module);
	if (opened)
		return index_module(binary, opened);
	return *file_facts_of(module->path).build ? BINARY_REBUILT : BINARY_MISSING;
}

static void load(struct binary *binary, const struct module *module)
{
	binary->problem = read_file(binary, module);
	index_sort(binary->units);
	index_sort(binary->symbols);
}

struct binary *binary_of(const struct module *module)
{
	static GHashTable *binaries; /* build id and path -> struct binary */
	if (!binaries)
		binaries = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree char *key = g_strconcat(module->build, " ", module->path, NULL);
	struct binary *binary = g_hash_table_lookup(binaries, key);
	if (binary)
		return binary;
	binary = g_new(struct binary, 1);
	*binary = (struct binary){.name = g_strdup(module_name(module)),
	                          .is_generated = is_perf_map(module),
	                          .units = index_new(),
	                          .symbols = index_new(),
	                          .functions = g_hash_table_new(NULL, NULL)};
	g_hash_table_insert(binaries, g_steal_pointer(&key), binary);
	load(binary, module);
	return binary;
}

/* A pid may be another process's by now, but only a file of the right build is used. */
void binary_search_processes(struct binary *binary, const struct module *module,
                             const struct profile *profile)
{
	if (binary_was_found(binary) || !*module->build || binary->has_searched_processes)
		return;
	binary->has_searched_processes = true;
	EACH (const struct log_process, process, profile->processes)
		if (!is_build_held(module->build) && g_str_equal(process->host, g_get_host_name()))
			search_process((pid_t)process->pid);
	if (is_build_held(module->build))
		load(binary, module);
}

/* Under -gsplit-dwarf a unit is only a skeleton, and its functions are in a .dwo file. */
static GArray *index_functions(struct binary *binary, Dwarf_Die *unit)
{
	GArray *index = index_new();
	uint8_t type = 0;
	Dwarf_Die split = {0};
	dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	if (type != DW_UT_skeleton)
		add_functions(index, unit, 0);
	else if (split.cu)
		add_functions(index, &split, 0);
	else
		binary->problem = BINARY_LACKS_DWO;
	index_sort(index);
	return index;
}

Dwarf_Die *binary_function_at(struct binary *binary, Dwarf_Die *unit, uint64_t address)
{
	if (!g_hash_table_contains(binary->functions, unit->cu))
		g_hash_table_insert(binary->functions, unit->cu, index_functions(binary, unit));
	struct range *function =
	        index_find(g_hash_table_lookup(binary->functions, unit->cu), address);
	return function ? &function->die : NULL;
}
