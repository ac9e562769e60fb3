#include "inject/host.h"

#include "log/text.h"
#include "proc/mappings.h"
#include "proc/process.h"
#include "proc/status.h"
#include "profile/profile.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { ROOM_ALIGNMENT = 16 };

struct gap {
	uint64_t from, to;
	uint32_t flags;
};

/* libdw reads the vDSO and a deleted module from memory. */
static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                    char **file, Elf **elf)
{
	const struct host *host = *data;
	if (*name != '/' || g_str_has_suffix(name, " (deleted)"))
		return dwfl_linux_proc_find_elf(module, data, name, base, file, elf);
	EACH_VALUE (const struct mapping, mapping, host->mappings)
		if (mapping->from == base)
			return open_mapped_file(host->tid, mapping, O_RDONLY);
	return -1;
}

static int find_no_debuginfo(G_GNUC_UNUSED Dwfl_Module *module, G_GNUC_UNUSED void **data,
                             G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                             G_GNUC_UNUSED const char *file, G_GNUC_UNUSED const char *link,
                             G_GNUC_UNUSED GElf_Word crc, G_GNUC_UNUSED char **found)
{
	return -1;
}

uint64_t exported_symbol(Dwfl_Module *module, const char *name, uint64_t *size)
{
	const size_t length = strlen(name);
	const int count = dwfl_module_getsymtab(module);
	for (int i = dwfl_module_getsymtab_first_global(module); i >= 0 && i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *found =
		        dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
		/* A full symbol table has the version in the name. */
		if (!found || strncmp(found, name, length) != 0 ||
		    (found[length] && found[length] != '@') || symbol.st_shndx == SHN_UNDEF)
			continue;
		if (size)
			*size = symbol.st_size;
		return address;
	}
	return 0;
}

/* Each module's own data is the host, for find_elf(). */
static int list_module(Dwfl_Module *module, void **data, G_GNUC_UNUSED const char *name,
                       G_GNUC_UNUSED Dwarf_Addr base, void *context)
{
	struct host *host = context;
	*data = host;
	g_ptr_array_add(host->modules, module);
	return DWARF_CB_OK;
}

static bool has_sanitizer(Dwfl_Module *module)
{
	return exported_symbol(module, "__sanitizer_set_report_path", NULL);
}

static bool sort_module(struct host *host, Dwfl_Module *module, GError **error)
{
	const char *name = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
	if (has_sanitizer(module))
		return FAIL(error, "it runs under a sanitizer");
	if (!exported_symbol(module, "malloc", NULL))
		return true;
	if (module == host->program)
		return FAIL(error,
		            "the program has its own malloc, whose calls wallprof cannot route");
	const bool is_libc = exported_symbol(module, "gnu_get_libc_version", NULL);
	if (is_libc && host->libc)
		return FAIL(error, "it has loaded the C library twice");
	if (is_libc)
		host->libc = module;
	else if (g_str_has_prefix(base_name(name), "libwallprof.so"))
		host->wallprof = module;
	else
		g_ptr_array_add(host->allocators, module);
	return true;
}

/* Stripping a Go program leaves this section. */
bool is_go_program(pid_t tid)
{
	elf_version(EV_CURRENT);
	const int fd = open_process_file(OUR_PROC, tid, "exe", O_RDONLY);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	size_t names = 0;
	elf_getshdrstrndx(elf, &names);
	bool is_go = false;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; !is_go && (section = elf_nextscn(elf, section));)
		is_go = gelf_getshdr(section, &header) &&
		        g_strcmp0(elf_strptr(elf, names, header.sh_name), ".go.buildinfo") == 0;
	elf_end(elf);
	close(fd);
	return is_go;
}

static bool is_x86_64(pid_t tid)
{
	Elf64_Ehdr header = {0};
	const int fd = open_process_file(OUR_PROC, tid, "exe", O_RDONLY);
	const bool is_read = read(fd, &header, sizeof header) == sizeof header;
	close(fd);
	return is_read && header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_X86_64;
}

/* Of writable segments only the last will do, since an earlier one may have been made read-only.
 * The loader allocates from the rest of its own. */
static void add_gaps(struct host *host, Dwfl_Module *module)
{
	const uint64_t page = (uint64_t)getpagesize();
	GElf_Addr bias = 0;
	Elf *elf = dwfl_module_getelf(module, &bias);
	struct gap writable = {0};
	GElf_Phdr segment;
	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
		const uint64_t end = bias + segment.p_vaddr + segment.p_memsz;
		const struct gap gap = {(end + ROOM_ALIGNMENT - 1) & -(uint64_t)ROOM_ALIGNMENT,
		                        (end + page - 1) & -page, segment.p_flags};
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_W)
			writable = gap;
		else if (segment.p_type == PT_LOAD)
			g_array_append_val(host->gaps, gap);
	}
	if (module != host->loader)
		g_array_append_val(host->gaps, writable);
}

bool host_open(struct host *host, pid_t pid, pid_t tid, GError **error)
{
	static const Dwfl_Callbacks callbacks = {.find_elf = find_elf,
	                                         .find_debuginfo = find_no_debuginfo};
	*host = (struct host){.pid = pid,
	                      .tid = tid,
	                      .dwfl = dwfl_begin(&callbacks),
	                      .modules = g_ptr_array_new(),
	                      .allocators = g_ptr_array_new(),
	                      .mappings = read_mappings(tid),
	                      .gaps = g_array_new(false, false, sizeof(struct gap))};
	host->memory_fd = open_process_file(OUR_PROC, tid, "mem", O_RDWR);
	if (host->memory_fd < 0)
		return explain_denial(tid, errno, error);
	if (!is_x86_64(tid))
		return FAIL(error, "it is not an x86-64 program. Start it with the preload");
	const uint64_t loader = auxiliary_value(tid, AT_BASE);
	if (!loader)
		return FAIL(error, "it is statically linked, or was started through ld.so by name");
	if (dwfl_linux_proc_report(host->dwfl, tid) != 0 ||
	    dwfl_report_end(host->dwfl, NULL, NULL) != 0 ||
	    dwfl_getmodules(host->dwfl, list_module, host, 0) != 0 ||
	    dwfl_linux_proc_attach(host->dwfl, tid, true) != 0)
		return FAIL(error, "cannot read its modules");
	host->program = dwfl_addrmodule(host->dwfl, auxiliary_value(tid, AT_PHDR));
	host->loader = dwfl_addrmodule(host->dwfl, loader);
	EACH (Dwfl_Module, module, host->modules)
		if (!sort_module(host, module, error))
			return false;
	if (!host->libc || !host->loader || !host->program ||
	    !exported_symbol(host->libc, "_dl_find_object", NULL))
		return FAIL(error, "its C library is not glibc 2.35 or later");
	add_gaps(host, host->libc);
	add_gaps(host, host->loader);
	add_gaps(host, host->program);
	return true;
}

void host_deinit(struct host *host)
{
	if (host->memory_fd >= 0)
		close(host->memory_fd);
	dwfl_end(host->dwfl);
	g_ptr_array_unref(host->modules);
	g_ptr_array_unref(host->allocators);
	g_array_unref(host->gaps);
	g_clear_pointer(&host->mappings, g_array_unref);
}

uint64_t host_take_room(struct host *host, size_t size, uint32_t flag)
{
	const uint64_t rounded = (size + ROOM_ALIGNMENT - 1) & -(uint64_t)ROOM_ALIGNMENT;
	EACH_VALUE (struct gap, gap, host->gaps) {
		if (!(gap->flags & flag) || gap->from + rounded > gap->to)
			continue;
		gap->from += rounded;
		return gap->from - rounded;
	}
	return 0;
}

bool host_read(const struct host *host, uint64_t address, void *bytes, size_t size)
{
	return pread(host->memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}

bool host_write(const struct host *host, uint64_t address, const void *bytes, size_t size)
{
	return pwrite(host->memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}
