#include "advice/linked_allocator.h"

#include "log/text.h"
#include "profile/warnings.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

/* A prefix may come before the function's name. A stripped program still has the text. */
static const struct signature {
	const char *allocator, *function, *text;
} signatures[] = {
        {"jemalloc", "mallocx", "<jemalloc>: Invalid"},
        {"mimalloc", "mi_malloc", "mimalloc: error: "},
        {"mimalloc", "mi_malloc_aligned", NULL},
        {"tcmalloc", "tc_malloc", "TCMALLOC_RELEASE_RATE"},
        {"rpmalloc", "rpmalloc", NULL},
        {"snmalloc", "sn_rust_alloc", NULL},
        {"Go's allocator", "runtime.mallocgc", "runtime.mallocgc"},
};

static const char *allocator_in_symbols(Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
		if (!name || symbol.st_shndx == SHN_UNDEF ||
		    GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
			continue;
		for (size_t j = 0; j < COUNT_OF(signatures); j++) {
			const char *function = signatures[j].function;
			if (g_str_has_suffix(name, function) &&
			    (g_str_equal(name, function) ||
			     name[strlen(name) - strlen(function) - 1] == '_'))
				return signatures[j].allocator;
		}
	}
	return NULL;
}

static const char *allocator_in(Elf *elf)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			return allocator_in_symbols(elf, section, &header);
	size_t size;
	const char *bytes = elf_rawfile(elf, &size);
	for (size_t i = 0; bytes && i < COUNT_OF(signatures); i++)
		if (signatures[i].text &&
		    memmem(bytes, size, signatures[i].text, strlen(signatures[i].text)))
			return signatures[i].allocator;
	return NULL;
}

void note_linked_allocator(struct profile *profile)
{
	const double small_share = 0.05;
	const struct log_process *process = profile_main_process(profile);
	if (!process || process->bypassed || !g_str_equal(process->host, g_get_host_name()) ||
	    !g_file_test(process->exe, G_FILE_TEST_IS_REGULAR))
		return;
	const int fd = open(process->exe, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return;
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const char *allocator = elf_kind(elf) == ELF_K_ELF ? allocator_in(elf) : NULL;
	elf_end(elf);
	close(fd);
	if (allocator)
		profile_add_blind_spot(
		        profile, profile->headline.share.value < small_share,
		        "%s has %s linked in under other names than malloc, and calls to "
		        "it are not seen",
		        base_name(process->exe), allocator);
}
