#include "symbols/symbols.h"

#include "symbols/frames_at.h"
#include "symbols/packages.h"
#include "symbols/perf_map.h"

#include <string.h>

static void warn_of_problem(struct profile *profile, const struct module *module,
                            enum binary_problem problem)
{
	static const char *const texts[] = {
	        [BINARY_MISSING] = "is missing: its frames are shown as module+offset",
	        [BINARY_REBUILT] =
	                "has been rebuilt since the run: its frames are shown as module+offset",
	        [BINARY_HAS_ZSTD] = "has debug data compressed with zstd, which this libdw cannot "
	                            "read: its frames have no lines",
	        [BINARY_LACKS_DWO] =
	                "has split debug data (-gsplit-dwarf) whose .dwo files were not "
	                "found: its inlined frames are left out",
	        [BINARY_LACKS_DWZ] =
	                "has debug data that needs a shared file from dwz, which was not "
	                "found: its inlined frames have no names"};
	/* The vDSO never had a file, and most JITs write no map. */
	if (problem && g_path_is_absolute(module->path) && !is_perf_map(module))
		profile_warn(profile, 0, PROBLEM_DERIVED, "%s %s", module->path, texts[problem]);
}

/* A host logs the bare exported symbols of a module that has no file. A file would say more. */
static bool is_from_host(const GArray *symbols)
{
	const struct symbol *symbol = (const void *)symbols->data;
	return symbols->len == 1 && *symbol->function && !*symbol->origin && !symbol->line;
}

/* Returns the frames that the module now has at the offset, or null. */
static GArray *look_up(struct profile *profile, struct address address, GArray *logged)
{
	struct binary *binary = binary_of(address.module);
	GArray *symbols = logged;
	binary_search_processes(binary, address.module, profile);
	if (binary_was_found(binary)) {
		/* The call is the instruction before the return address. */
		symbols = frames_at(profile, binary, address.offset - 1);
		g_hash_table_insert(address.module->symbols, GSIZE_TO_POINTER(address.offset),
		                    symbols);
	} else if (logged) {
		struct symbol *symbol = &g_array_index(logged, struct symbol, 0);
		symbol->function = symbol_name(profile, symbol->function);
		symbol->origin = profile_string(profile, binary->name);
		return logged;
	}
	warn_of_problem(profile, address.module, binary->problem);
	return symbols;
}

const GArray *symbolize(struct profile *profile, struct address address)
{
	if (!address.module)
		return NULL;
	GArray *symbols =
	        g_hash_table_lookup(address.module->symbols, GSIZE_TO_POINTER(address.offset));
	if (!symbols || is_from_host(symbols))
		symbols = look_up(profile, address, symbols);
	/* An empty name lets a symbolized log say that there is none. */
	const bool has_name =
	        symbols && symbols->len && *g_array_index(symbols, struct symbol, 0).function;
	return has_name ? symbols : NULL;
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

/* The precisions keep each sentence within its 76 columns. */
char *debug_data_hint(const struct module *module)
{
	const struct binary *binary = binary_of(module);
	if (binary->is_generated)
		return binary_was_found(binary) || g_hash_table_size(module->symbols)
		               ? NULL
		               : g_strdup("To name generated code, have its JIT write "
		                          "/tmp/perf-PID.map.");
	if (!binary_was_found(binary))
		return g_strdup_printf("Give --binaries DIR with the build of %.28s that ran.",
		                       binary->name);
	if (binary->problem == BINARY_HAS_ZSTD)
		return g_strdup_printf("Use objcopy --decompress-debug-sections on %.28s.",
		                       binary->name);
	if (!is_in_system_folder(module->path))
		return g_strdup_printf("Build %.28s with -g, or give --binaries DIR.",
		                       binary->name);
	g_autofree char *package = debug_package_of(module->path);
	if (package)
		return g_strdup_printf("Install %.42s, or set DEBUGINFOD_URLS.", package);
	return g_strdup_printf("Install the debug package of %.21s, or set DEBUGINFOD_URLS.",
	                       binary->name);
}
