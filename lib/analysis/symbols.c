#include "analysis/symbols.h"

#include "log/writer.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <libiberty/demangle.h>
#include <string.h>
#include <sys/stat.h>

/* Code, and the unit or function that it belongs to. */
struct span {
	Dwarf_Addr start, end;
	Dwarf_Die die;
};

struct elf_symbol {
	GElf_Addr start, size;
	int binding;
	const char *name;
};

struct binary {
	Dwfl *dwfl;
	Dwfl_Module *module; /* null if the file cannot be trusted */
	const char *problem;
	Dwarf_Addr bias;
	GArray *units;         /* of struct span: clang writes no .debug_aranges for libdw to use */
	GArray *elf_symbols;   /* libdw would parse them again for every address */
	GHashTable *functions; /* a unit's offset -> GArray of struct span */
};

struct symbolizer {
	GHashTable *binaries; /* build id and path -> struct binary */
};

static void binary_free(void *data)
{
	struct binary *binary = data;
	dwfl_end(binary->dwfl);
	g_array_unref(binary->units);
	g_array_unref(binary->elf_symbols);
	g_hash_table_unref(binary->functions);
	g_free(binary);
}

struct symbolizer *symbolizer_new(void)
{
	struct symbolizer *symbolizer = g_new(struct symbolizer, 1);
	g_unsetenv("DEBUGINFOD_URLS"); /* a summary must not wait for the network */
	symbolizer->binaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, binary_free);
	return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	g_hash_table_unref(symbolizer->binaries);
	g_free(symbolizer);
}

static void add_spans(GArray *spans, Dwarf_Die *die)
{
	struct span span = {.die = *die};
	Dwarf_Addr base;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &span.start, &span.end)) > 0;)
		if (span.start) /* code that the linker discarded is left at 0 */
			g_array_append_val(spans, span);
}

static Dwarf_Die *span_at(const GArray *spans, Dwarf_Addr address)
{
	EACH_VALUE (struct span, span, spans)
		if (address >= span->start && address < span->end)
			return &span->die;
	return NULL;
}

static bool is_build(Dwfl_Module *module, const char *path, const char *build)
{
	char found[160];
	struct line_writer out = LINE_WRITER(found);
	const unsigned char *bytes;
	GElf_Addr address;
	struct stat status;
	const int size = dwfl_module_build_id(module, &bytes, &address);
	for (int i = 0; i < size; i++) {
		put_hex(&out, bytes[i] / 16);
		put_hex(&out, bytes[i] % 16);
	}
	if (size <= 0 && stat(path, &status) == 0)
		put_file_stamp(&out, &status);
	return strcmp(line_string(&out), build) == 0;
}

static const char *try_file(struct binary *binary, const char *path, const char *build)
{
	static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
	                                         .find_debuginfo = dwfl_standard_find_debuginfo};
	dwfl_end(binary->dwfl);
	binary->dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module = g_file_test(path, G_FILE_TEST_IS_REGULAR)
	                              ? dwfl_report_elf(binary->dwfl, path, path, -1, 0, true)
	                              : NULL;
	dwfl_report_end(binary->dwfl, NULL, NULL);
	if (!module)
		return "is missing";
	if (!is_build(module, path, build))
		return "has been rebuilt since the run";
	binary->module = module;
	return NULL;
}

static void read_elf_symbols(struct binary *binary)
{
	for (int i = 1, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
		GElf_Sym entry;
		GElf_Addr start;
		const char *name = dwfl_module_getsym_info(binary->module, i, &entry, &start, NULL,
		                                           NULL, NULL);
		if (name && *name && entry.st_size && entry.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(entry.st_info) != STT_TLS)
			g_array_append_vals(binary->elf_symbols,
			                    &(struct elf_symbol){start, entry.st_size,
			                                         GELF_ST_BIND(entry.st_info), name},
			                    1);
	}
}

static struct binary *binary_of(struct symbolizer *symbolizer, const struct module *module)
{
	g_autofree char *key = g_strconcat(module->build, " ", module->path, NULL);
	struct binary *binary = g_hash_table_lookup(symbolizer->binaries, key);
	if (binary)
		return binary;
	binary = g_new0(struct binary, 1);
	binary->units = g_array_new(false, false, sizeof(struct span));
	binary->elf_symbols = g_array_new(false, false, sizeof(struct elf_symbol));
	binary->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_hash_table_insert(symbolizer->binaries, g_steal_pointer(&key), binary);

	binary->problem = try_file(binary, module->path, module->build);
	if (binary->problem && strlen(module->build) > 2) {
		g_autofree char *debug = g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug",
		                                         module->build, module->build + 2);
		try_file(binary, debug, module->build);
	}
	for (Dwarf_Die *unit = NULL;
	     binary->module && (unit = dwfl_module_nextcu(binary->module, unit, &binary->bias));)
		add_spans(binary->units, unit);
	read_elf_symbols(binary);
	return binary;
}

static void collect_functions(GArray *spans, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;
	for (int status = dwarf_child(parent, &die); status == 0 && depth < 64;
	     status = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			add_spans(spans, &die);
		if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
			collect_functions(spans, &die, depth + 1);
	}
}

static Dwarf_Die *function_at(struct binary *binary, Dwarf_Die *unit, Dwarf_Addr address)
{
	void *const key = GSIZE_TO_POINTER(dwarf_dieoffset(unit));
	GArray *spans = g_hash_table_lookup(binary->functions, key);
	if (!spans) {
		g_hash_table_insert(binary->functions, key,
		                    spans = g_array_new(false, false, sizeof(struct span)));
		collect_functions(spans, unit, 0);
	}
	return span_at(spans, address);
}

/* Moves to the call that is inlined directly in `die` at the address, if there is one. */
static bool step_inwards(Dwarf_Die *die, Dwarf_Addr address)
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

/* Without parameters, Rust's hash, a symbol version, or the suffix of a compiler's clone. */
static const char *readable(struct profile *profile, const char *symbol)
{
	g_autofree char *bare =
	        g_strndup(symbol, strcspn(symbol, g_str_has_prefix(symbol, "_Z") ? "@" : "@."));
	g_autofree char *demangled = cplus_demangle(bare, DMGL_AUTO);
	return profile_string(profile, demangled                         ? demangled
	                               : g_str_has_prefix(bare, "__GI_") ? bare + strlen("__GI_")
	                                                                 : bare);
}

/* One that holds the address, since the nearest is not good enough; of aliases, a global one. */
static const char *elf_symbol_at(const struct binary *binary, uint64_t address)
{
	const struct elf_symbol *best = NULL;
	EACH_VALUE (const struct elf_symbol, symbol, binary->elf_symbols)
		if (address - symbol->start < symbol->size &&
		    (!best || best->binding != STB_GLOBAL))
			best = symbol;
	return best ? best->name : NULL;
}

static const char *name_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name =
	        dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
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
	const struct symbol symbol = {readable(profile, name ? name : "?"),
	                              profile_string(profile, file ? file : ""), line};
	g_array_prepend_val(symbols, symbol);
}

static void look_up(struct binary *binary, struct profile *profile, uint64_t offset,
                    GArray *symbols)
{
	const Dwarf_Addr address = offset - binary->bias;
	Dwarf_Die *unit = span_at(binary->units, address),
	          *outermost = unit ? function_at(binary, unit, address) : NULL;
	const char *name = elf_symbol_at(binary, offset);
	Dwarf_Files *files = NULL;
	/* gcc gives a static C++ function its qualified name only in the symbol table. */
	if (outermost && name_of(outermost) && !(name && g_str_has_prefix(name, "_Z")))
		name = name_of(outermost);
	if (outermost && dwarf_getsrcfiles(unit, &files, NULL) == 0) {
		for (Dwarf_Die die = *outermost; symbols->len < 64 && step_inwards(&die, address);
		     name = name_of(&die))
			prepend(symbols, profile, name,
			        dwarf_filesrc(files, number_of(&die, DW_AT_call_file), NULL, NULL),
			        number_of(&die, DW_AT_call_line));
	}
	Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address) : NULL;
	int line = 0;
	dwarf_lineno(row, &line);
	if (name || symbols->len)
		prepend(symbols, profile, name, dwarf_linesrc(row, NULL, NULL), (uint64_t)line);
}

const GArray *symbolize(struct symbolizer *symbolizer, struct profile *profile,
                        struct address address)
{
	if (!address.module)
		return NULL;
	GArray *symbols =
	        g_hash_table_lookup(address.module->symbols, GSIZE_TO_POINTER(address.offset));
	if (!symbols) {
		struct binary *binary = binary_of(symbolizer, address.module);
		if (!binary->module) {
			if (*address.module->path == '/')
				profile_warn(profile, 0, WARNING_DERIVED,
				             "%s %s: its frames are shown as module+offset",
				             address.module->path, binary->problem);
			return NULL;
		}
		symbols = g_array_new(false, false, sizeof(struct symbol));
		g_hash_table_insert(address.module->symbols, GSIZE_TO_POINTER(address.offset),
		                    symbols);
		look_up(binary, profile, address.offset - 1, symbols);
		if (!symbols->len) /* kept, so that a symbolized log knows that there is no name */
			g_array_append_vals(symbols, &(struct symbol){"", "", 0}, 1);
	}
	return symbols->len && *g_array_index(symbols, struct symbol, 0).function ? symbols : NULL;
}

const char *symbolize_function(struct symbolizer *symbolizer, struct profile *profile,
                               struct address address)
{
	address.offset++; /* it is an entry point, not a return address */
	const GArray *symbols = symbolize(symbolizer, profile, address);
	if (!symbols)
		return NULL;
	const struct symbol *function = &g_array_index(symbols, struct symbol, symbols->len - 1);
	struct name *name = profile_name(profile, function->function);
	if (!name->file) {
		g_autofree char *module = g_path_get_basename(address.module->path);
		name->category = "general";
		name->module = profile_string(profile, module);
		name->file = function->file;
		name->line = function->line;
	}
	return name->text;
}
