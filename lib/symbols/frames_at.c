#include "symbols/frames_at.h"

#include "symbols/function_names.h"
#include "symbols/range_index.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

enum { NESTING_LIMIT = 64 };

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
	dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value);
	return value;
}

/* A relative path is completed, so that one file has one name in every unit. */
static const char *source_path(struct profile *profile, Dwarf_Die *unit, const char *file)
{
	Dwarf_Attribute value;
	const char *folder = dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &value));
	if (!file)
		return "";
	if (!g_path_is_absolute(file) && !(folder && g_path_is_absolute(folder)))
		return profile_string(profile, file);
	g_autofree char *path =
	        g_canonicalize_filename(file, g_path_is_absolute(file) ? "/" : folder);
	return profile_string(profile, path);
}

/* The attribute is a number in the table of the unit that holds it, which may be another. */
static const char *file_of(struct profile *profile, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;
	Dwarf_Files *files;
	if (!dwarf_attr_integrate(die, name, &attribute) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return "";
	return source_path(profile, &unit, dwarf_filesrc(files, number_of(die, name), NULL, NULL));
}

/* Gives the function of a DIE, with the place of its definition as its origin. */
static struct symbol function_of_die(struct profile *profile, Dwarf_Die *die, const char *name)
{
	g_autofree char *readable = demangled_name(name ? name : "?");
	g_autofree char *origin =
	        g_strdup_printf("%s:%" PRIu64, file_of(profile, die, DW_AT_decl_file),
	                        number_of(die, DW_AT_decl_line));
	return (struct symbol){.function = profile_string(profile, readable),
	                       .origin = profile_string(profile, origin)};
}

/* Returns the symbol that a clone such as grow.part.0 was made from, or else the symbol itself. */
static const struct range *original_of(const GArray *symbols, const struct range *clone)
{
	const struct range *original = clone;
	if (!clone->name[length_without_clone_suffix(clone->name)])
		return clone;
	EACH_VALUE (const struct range, other, symbols) {
		if (other->file && other->file != clone->file)
			continue;
		const size_t length = strlen(other->name);
		if (strncmp(other->name, clone->name, length) == 0 && clone->name[length] == '.' &&
		    (length < strlen(original->name) || (other->file && !original->file)))
			original = other;
	}
	return original;
}

/* A global C name is unique in its module. Any other symbol is known by its address, and by its
 * source file where the table gives that. */
static char *origin_of_symbol(const struct binary *binary, const struct range *symbol)
{
	symbol = original_of(binary->symbols, symbol);
	if (!symbol->file && !g_str_has_prefix(symbol->name, "_Z"))
		return g_strdup(binary->name);
	g_autofree char *address = g_strdup_printf("%s+0x%" PRIx64, binary->name, symbol->start);
	return g_build_path("/", address, symbol->file, NULL);
}

static struct symbol function_of_symbol(struct profile *profile, const struct binary *binary,
                                        struct range *symbol)
{
	if (binary->is_generated)
		return (struct symbol){.function = profile_string(profile, symbol->name),
		                       .origin = profile_string(profile, binary->name)};
	if (!symbol->origin)
		symbol->origin = origin_of_symbol(binary, symbol);
	return (struct symbol){.function = symbol_name(profile, symbol->name),
	                       .origin = profile_string(profile, symbol->origin)};
}

const char *symbol_name(struct profile *profile, const char *symbol)
{
	g_autofree char *bare = g_strndup(symbol, length_without_clone_suffix(symbol));
	g_autofree char *readable = demangled_name(bare);
	return profile_string(profile, readable);
}

/* Returns the outermost function at the address. Its name is empty if it is not known. */
static struct symbol outer_function(struct profile *profile, const struct binary *binary,
                                    Dwarf_Die *die, uint64_t address)
{
	struct range *symbol = index_find(binary->symbols, address);
	const char *name = die ? name_of(die) : NULL;
	/* gcc gives a static C++ function its qualified name only in the symbol table. */
	if (name && symbol && g_str_has_prefix(symbol->name, "_Z"))
		return function_of_die(profile, die, symbol->name);
	if (name)
		return function_of_die(profile, die, name);
	if (symbol)
		return function_of_symbol(profile, binary, symbol);
	return (struct symbol){.function = die ? "?" : "",
	                       .origin = profile_string(profile, binary->name)};
}

GArray *frames_at(struct profile *profile, struct binary *binary, uint64_t address)
{
	GArray *frames = g_array_new(false, false, sizeof(struct symbol));
	struct range *unit = index_find(binary->units, address);
	Dwarf_Die *function = unit ? binary_function_at(binary, &unit->die, address) : NULL;
	Dwarf_Die call = function ? *function : (Dwarf_Die){0};
	struct symbol frame = outer_function(profile, binary, function, address);
	while (function && frames->len < NESTING_LIMIT && enter_inlined_call(&call, address)) {
		frame.file = file_of(profile, &call, DW_AT_call_file);
		frame.line = number_of(&call, DW_AT_call_line);
		g_array_prepend_val(frames, frame);
		frame = function_of_die(profile, &call, name_of(&call));
	}
	Dwarf_Line *row = unit && *frame.function ? dwarf_getsrc_die(&unit->die, address) : NULL;
	int line = 0;
	dwarf_lineno(row, &line);
	frame.file = row ? source_path(profile, &unit->die, dwarf_linesrc(row, NULL, NULL)) : "";
	frame.line = (uint64_t)line;
	return g_array_prepend_val(frames, frame);
}
