#include "analysis/symbols.h"

#include "analysis/packages.h"
#include "log/writer.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <libiberty/demangle.h>
#include <string.h>
#include <sys/stat.h>

enum { NESTING_LIMIT = 64, BUILD_TEXT_BYTES = 160 };

/* The addresses of an ELF symbol, a unit or a function. An index is a sorted array of these. */
struct range {
	uint64_t start, end;
	uint64_t furthest_end; /* among this range and those before it in the index */
	uint32_t rank;         /* of the ranges that hold an address, the lowest rank is chosen */
	const char *name;      /* of an ELF symbol */
	Dwarf_Die die;         /* of a unit or a function */
};

/* It has its own indexes since libdw scans the symbols for every address, and finds units through
 * .debug_aranges, which clang does not write. */
struct binary {
	Dwfl *dwfl;
	const char *problem; /* null if the file can be trusted */
	Dwarf_Addr bias;
	GArray *units, *elf_symbols;
	GHashTable *functions; /* a unit's offset -> its index, made on first use */
};

static int starts_earlier(const void *left, const void *right)
{
	return COMPARE(((const struct range *)left)->start, ((const struct range *)right)->start);
}

static void index_sort(GArray *index)
{
	g_array_sort(index, starts_earlier);
	uint64_t furthest_end = 0;
	EACH_VALUE (struct range, range, index) {
		furthest_end = MAX(furthest_end, range->end);
		range->furthest_end = furthest_end;
	}
}

static struct range *index_find(const GArray *index, uint64_t address)
{
	struct range *ranges = (void *)index->data, *best = NULL;
	guint low = 0, high = index->len;
	while (low < high) {
		const guint middle = low + (high - low) / 2;
		if (ranges[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* Ranges may overlap, so the nearest one is not the only one that can hold the address. */
	for (guint i = low; i-- && ranges[i].furthest_end > address;)
		if (address < ranges[i].end && (!best || ranges[i].rank < best->rank))
			best = &ranges[i];
	return best;
}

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
	for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
		GElf_Sym entry;
		struct range range = {0};
		range.name =
		        dwfl_module_getsym_info(module, i, &entry, &range.start, NULL, NULL, NULL);
		if (!range.name || !*range.name || !entry.st_size || entry.st_shndx == SHN_UNDEF ||
		    GELF_ST_TYPE(entry.st_info) == STT_TLS)
			continue;
		range.end = add_saturating(range.start, entry.st_size);
		/* Among aliases the first global one is chosen, or else the last one. */
		const bool is_global = GELF_ST_BIND(entry.st_info) == STB_GLOBAL;
		range.rank = is_global ? index->len : UINT32_MAX - index->len;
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

static bool is_build(Dwfl_Module *module, const char *path, const char *build)
{
	char found[BUILD_TEXT_BYTES];
	struct writer out = WRITER(found);
	const unsigned char *bytes;
	GElf_Addr address;
	struct stat status;
	const int size = dwfl_module_build_id(module, &bytes, &address);
	for (int i = 0; i < size; i++) {
		put_hex(&out, bytes[i] >> 4);
		put_hex(&out, bytes[i] & 0xf);
	}
	if (size <= 0 && stat(path, &status) == 0)
		put_file_stamp(&out, &status);
	return strcmp(writer_string(&out), build) == 0;
}

/* Returns null, or what is wrong with the file. */
static const char *load_file(struct binary *binary, const char *path, const char *build)
{
	static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
	                                         .find_debuginfo = dwfl_standard_find_debuginfo};
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return "is missing";
	dwfl_end(binary->dwfl);
	binary->dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_elf(binary->dwfl, path, path, -1, 0, true);
	dwfl_report_end(binary->dwfl, NULL, NULL);
	if (!module)
		return "is missing";
	if (!is_build(module, path, build))
		return "has been rebuilt since the run";
	binary->units = g_array_new(false, false, sizeof(struct range));
	binary->elf_symbols = g_array_new(false, false, sizeof(struct range));
	binary->functions = g_hash_table_new(NULL, NULL);
	for (Dwarf_Die *unit = dwfl_module_nextcu(module, NULL, &binary->bias); unit;
	     unit = dwfl_module_nextcu(module, unit, &binary->bias))
		add_ranges(binary->units, unit);
	add_elf_symbols(binary->elf_symbols, module);
	index_sort(binary->units);
	index_sort(binary->elf_symbols);
	return NULL;
}

static struct binary *binary_of(const struct module *module)
{
	static GHashTable *binaries; /* build id and path -> struct binary */
	if (!binaries) {
		g_unsetenv("DEBUGINFOD_URLS"); /* A summary must not wait for the network. */
		binaries = g_hash_table_new(g_str_hash, g_str_equal);
	}
	g_autofree char *key = g_strconcat(module->build, " ", module->path, NULL);
	struct binary *binary = g_hash_table_lookup(binaries, key);
	if (binary)
		return binary;
	binary = g_new0(struct binary, 1);
	g_hash_table_insert(binaries, g_steal_pointer(&key), binary);
	binary->problem = load_file(binary, module->path, module->build);
	if (binary->problem && strlen(module->build) > 2) {
		g_autofree char *debug = g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug",
		                                         module->build, module->build + 2);
		if (!load_file(binary, debug, module->build))
			binary->problem = NULL;
	}
	return binary;
}

static struct range *function_at(struct binary *binary, Dwarf_Die *unit, Dwarf_Addr address)
{
	void *const key = GSIZE_TO_POINTER(dwarf_dieoffset(unit));
	GArray *index = g_hash_table_lookup(binary->functions, key);
	if (!index) {
		index = g_array_new(false, false, sizeof(struct range));
		add_functions(index, unit, 0);
		index_sort(index);
		g_hash_table_insert(binary->functions, key, index);
	}
	return index_find(index, address);
}

/* Moves to the call that is inlined directly in `die` at the address, if there is one. */
static bool enter_inlined_call(Dwarf_Die *die, Dwarf_Addr address)
{
	Dwarf_Die child;
	int status = dwarf_child(die, &child);
	while (status == 0) {
		const int tag = dwarf_tag(&child);
		if (tag == DW_TAG_subprogram || dwarf_haspc(&child, address) != 1) {
			status = dwarf_siblingof(&child, &child);
		} else if (tag == DW_TAG_inlined_subroutine) {
			*die = child;
			return true;
		} else {
			status = dwarf_child(&child, &child);
		}
	}
	return false;
}

/* Drops parameters, Rust's hash, a symbol version, and the suffix of a compiler's clone. */
static const char *readable_name(struct profile *profile, const char *symbol)
{
	const char *suffix_marks = g_str_has_prefix(symbol, "_Z") ? "@" : "@.";
	g_autofree char *bare = g_strndup(symbol, strcspn(symbol, suffix_marks));
	g_autofree char *demangled = cplus_demangle(bare, DMGL_AUTO);
	const size_t alias_prefix = g_str_has_prefix(bare, "__GI_") ? strlen("__GI_") : 0;
	return profile_string(profile, demangled ? demangled : bare + alias_prefix);
}

static const char *name_of(Dwarf_Die *die)
{
	Dwarf_Attribute value;
	const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &value));
	return name ? name : dwarf_diename(die);
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;
	dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
	return value;
}

static void prepend(GArray *symbols, struct profile *profile, const char *name, const char *file,
                    uint64_t line)
{
	const struct symbol symbol = {.function = readable_name(profile, name ? name : "?"),
	                              .file = profile_string(profile, file ? file : ""),
	                              .line = line};
	g_array_prepend_val(symbols, symbol);
}

static GArray *look_up(struct binary *binary, struct profile *profile, uint64_t offset)
{
	GArray *symbols = g_array_new(false, false, sizeof(struct symbol));
	const Dwarf_Addr address = offset - binary->bias;
	struct range *unit = index_find(binary->units, address);
	struct range *function = unit ? function_at(binary, &unit->die, address) : NULL;
	const struct range *elf_symbol = index_find(binary->elf_symbols, offset);
	const char *name = elf_symbol ? elf_symbol->name : NULL;
	/* gcc gives a static C++ function its qualified name only in the symbol table. */
	if (function && name_of(&function->die) && !(name && g_str_has_prefix(name, "_Z")))
		name = name_of(&function->die);
	Dwarf_Files *files = NULL;
	if (function && dwarf_getsrcfiles(&unit->die, &files, NULL) == 0) {
		Dwarf_Die call = function->die;
		while (symbols->len < NESTING_LIMIT && enter_inlined_call(&call, address)) {
			const Dwarf_Word file = number_of(&call, DW_AT_call_file);
			prepend(symbols, profile, name, dwarf_filesrc(files, file, NULL, NULL),
			        number_of(&call, DW_AT_call_line));
			name = name_of(&call);
		}
	}
	Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
	int line = 0;
	dwarf_lineno(row, &line);
	if (name || symbols->len)
		prepend(symbols, profile, name, dwarf_linesrc(row, NULL, NULL), (uint64_t)line);
	else /* An empty symbol lets a symbolized log say that there is no name. */
		g_array_append_vals(symbols, &(struct symbol){.function = "", .file = ""}, 1);
	return symbols;
}

const GArray *symbolize(struct profile *profile, struct address address)
{
	const struct module *module = address.module;
	if (!module)
		return NULL;
	GArray *symbols = g_hash_table_lookup(module->symbols, GSIZE_TO_POINTER(address.offset));
	if (!symbols) {
		struct binary *binary = binary_of(module);
		if (binary->problem && g_path_is_absolute(module->path))
			profile_warn(profile, 0, WARNING_DERIVED,
			             "%s %s: its frames are shown as module+offset", module->path,
			             binary->problem);
		if (binary->problem)
			return NULL;
		/* The call is the instruction before the return address. */
		symbols = look_up(binary, profile, address.offset - 1);
		g_hash_table_insert(module->symbols, GSIZE_TO_POINTER(address.offset), symbols);
	}
	return symbols->len && *g_array_index(symbols, struct symbol, 0).function ? symbols : NULL;
}

const char *symbolize_function(struct profile *profile, struct address address)
{
	address.offset++; /* It is an entry point, and not a return address. */
	const GArray *symbols = symbolize(profile, address);
	if (!symbols)
		return NULL;
	const struct symbol *function = &g_array_index(symbols, struct symbol, symbols->len - 1);
	struct name *name = profile_name(profile, function->function);
	if (!name->source.file) {
		g_autofree char *module = g_path_get_basename(address.module->path);
		name->source.category = "general";
		name->source.module = profile_string(profile, module);
		name->source.file = function->file;
		name->source.line = function->line;
	}
	return name->text;
}

char *missing_names_hint(const struct module *module)
{
	if (!module)
		return NULL;
	const struct binary *binary = binary_of(module);
	const char *name = base_name(module->path);
	if (binary->problem)
		return g_strdup_printf("Give --binaries DIR with the build of %.24s that ran.",
		                       name);
	if (binary->units->len)
		return NULL;
	if (!is_in_system_folder(module->path))
		return g_strdup_printf("Build %.24s with -g, or give --binaries DIR.", name);
	g_autofree char *package = debug_package_of(module->path);
	return g_strdup_printf("Install %.40s, or set DEBUGINFOD_URLS.",
	                       package ? package : "its debug package");
}
