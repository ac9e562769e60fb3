#include "advice/linked_allocator.h"

#include "log/text.h"
#include "proc/safe_open.h"
#include "profile/warnings.h"
#include "symbols/symbol_table.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Those without a variable are never routed. A stripped file still has the text. */
static const struct signature {
	const char *allocator, *function, *companion, *text, *variable;
} signatures[] = {
        {"jemalloc", "mallocx", "malloc", "<jemalloc>: ", "MALLOC_CONF"},
        {"mimalloc", "mi_free", "mi_malloc", "mimalloc: warning: ", "MIMALLOC_"},
        {"tcmalloc", "tc_malloc", "tc_free", "TCMALLOC_RELEASE_RATE", "TCMALLOC_"},
        {"rpmalloc", "rpmalloc", "rpfree", NULL, NULL},
        {"snmalloc", "sn_rust_alloc", "sn_rust_dealloc", NULL, NULL},
        {"Go's allocator", "runtime.mallocgc", "runtime.gopanic", "runtime.mallocgc", NULL},
};

static GElf_Shdr constants_of(Elf *elf, const char **bytes)
{
	size_t names = 0, size = 0;
	const char *file = elf_rawfile(elf, &size);
	GElf_Shdr header;
	*bytes = "";
	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; file && (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_offset <= size &&
		    header.sh_size <= size - header.sh_offset &&
		    g_strcmp0(elf_strptr(elf, names, header.sh_name), ".rodata") == 0) {
			*bytes = file + header.sh_offset;
			return header;
		}
	}
	return (GElf_Shdr){0};
}

static bool has_text(Elf *elf, const char *text)
{
	const char *bytes;
	const size_t size = constants_of(elf, &bytes).sh_size;
	return text && memmem(bytes, size, text, strlen(text));
}

/* jemalloc puts the prefix of its functions before its variable too, in capitals. */
static const char *prefixed_variable(Elf *elf, const char *plain)
{
	const char *bytes;
	const size_t size = constants_of(elf, &bytes).sh_size, length = strlen(plain) + 1;
	for (const char *at = bytes; (at = memmem(at, size - (size_t)(at - bytes), plain, length));
	     at += length) {
		const char *start = at;
		while (start > bytes && (g_ascii_isupper(start[-1]) || g_ascii_isdigit(start[-1]) ||
		                         start[-1] == '_'))
			start--;
		if (start < at && (start == bytes || !start[-1]))
			return start;
	}
	return plain;
}

GArray *linked_allocators_in(Elf *elf)
{
	GArray *found = g_array_new(false, false, sizeof(struct linked_allocator));
	/* All three give memory back by madvise(), which tells them from a file that only mentions
	 * them. CPython carries a mimalloc that its usual builds do not use. */
	if (!has_dynamic_symbol(elf, "madvise"))
		return found;
	const bool is_python =
	        has_dynamic_symbol(elf, "PyMem_SetAllocator") && has_text(elf, "PYTHONMALLOC");
	for (const struct signature *known = signatures; known->variable; known++) {
		if (!has_text(elf, known->text) ||
		    (is_python && g_str_equal(known->allocator, "mimalloc")))
			continue;
		const struct linked_allocator allocator = {
		        known->allocator, known->function,
		        g_str_has_suffix(known->variable, "_")
		                ? known->variable
		                : prefixed_variable(elf, known->variable),
		        has_text(elf, "ARROW_DEFAULT_MEMORY_POOL")
		                ? "ARROW_DEFAULT_MEMORY_POOL=system sends them to malloc"
		                : ""};
		g_array_append_val(found, allocator);
	}
	return found;
}

int prefix_length(const char *symbol, const char *function)
{
	if (!g_str_has_suffix(symbol, function))
		return -1;
	const int length = (int)(strlen(symbol) - strlen(function));
	return !length || symbol[length - 1] == '_' ? length : -1;
}

/* One name may be the program's own, so its companion must be there under the same prefix. */
static bool is_entry_of(const struct signature *known, const char *symbol, const GArray *functions)
{
	const int length = prefix_length(symbol, known->function);
	if (length < 0)
		return false;
	g_autofree char *companion = g_strdup_printf("%.*s%s", length, symbol, known->companion);
	EACH_VALUE (const struct listed_function, function, functions)
		if (g_str_equal(function->name, companion))
			return true;
	return false;
}

static const char *other_allocator_in(Elf *elf)
{
	g_autoptr(GArray) functions = listed_functions(elf);
	for (const struct signature *known = signatures; known < signatures + COUNT_OF(signatures);
	     known++) {
		if (known->variable && has_dynamic_symbol(elf, "madvise"))
			continue; /* linked_allocators_in() has judged it. */
		EACH_VALUE (const struct listed_function, function, functions)
			if (is_entry_of(known, function->name, functions))
				return known->allocator;
		if (!known->variable && has_text(elf, known->text) &&
		    has_text(elf, known->companion))
			return known->allocator;
	}
	return NULL;
}

static void note_file(struct profile *profile, struct log_process *process, const char *path)
{
	const int fd = open_regular(AT_FDCWD, path, O_RDONLY);
	if (fd < 0)
		return;
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const bool is_program = path == process->exe;
	g_autoptr(GArray) found = linked_allocators_in(elf);
	struct linked_allocator first = {.way_out = ""};
	if (found->len)
		first = g_array_index(found, struct linked_allocator, 0);
	else if (is_program)
		first.name = other_allocator_in(elf);
	if (first.variable && is_program) {
		process->allocator = first.name;
		process->variable = profile_string(profile, first.variable);
		process->bypassed = true;
	}
	if (first.name) {
		process->linked++;
		profile_warn(profile, 0, PROBLEM_LINKED, "%s has %s " LINKED_TEXT "%s%s%s",
		             base_name(path), first.name,
		             first.variable ? "only 'wallprof run' routes them, given symbols"
		                            : "wallprof cannot route them",
		             *first.way_out ? ". " : "", first.way_out);
	}
	elf_end(elf);
	close(fd);
}

void note_linked_allocator(struct profile *profile)
{
	struct log_process *process = (struct log_process *)profile_main_process(profile);
	if (!process || process->linked || !g_str_equal(process->host, g_get_host_name()))
		return;
	elf_version(EV_CURRENT);
	note_file(profile, process, process->exe);
	/* A library whose allocator is in use has mapped memory. */
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_hash_table_add(seen, (char *)process->exe);
	EACH (const struct site, site, profile->sites) {
		const struct module *module = site->depth ? site->frames[0].module : NULL;
		if (site->kind == SITE_MMAP && module && !process->bypassed &&
		    g_hash_table_add(seen, (char *)module->path))
			note_file(profile, process, module->path);
	}
	if (process->linked)
		profile_note_unseen_allocator(profile);
}
