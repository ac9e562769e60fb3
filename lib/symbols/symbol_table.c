#include "symbols/symbol_table.h"

static Elf_Data *table_of(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return elf_getdata(section, NULL);
	return NULL;
}

GArray *listed_functions(Elf *elf)
{
	GArray *functions = g_array_new(false, false, sizeof(struct listed_function));
	GElf_Shdr header = {0};
	Elf_Data *table = table_of(elf, SHT_SYMTAB, &header);
	if (!table)
		table = table_of(elf, SHT_DYNSYM, &header);
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
		const struct listed_function function = {
		        elf_strptr(elf, header.sh_link, symbol.st_name), symbol.st_value,
		        symbol.st_size};
		if (function.name && symbol.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			g_array_append_val(functions, function);
	}
	return functions;
}

bool has_dynamic_symbol(Elf *elf, const char *name)
{
	GElf_Shdr header = {0};
	Elf_Data *table = table_of(elf, SHT_DYNSYM, &header);
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(table, i, &symbol); i++)
		if (g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), name) == 0)
			return true;
	return false;
}
