#include "python/interpreter.h"

#include "base/elf_module.h"
#include "store/modules.h"

struct interpreter interpreter;

bool interpreter_is_loaded(void)
{
	const struct link_map *const map = modules_map_of(interpreter.is_initialized);
	return map && (map == elf_program() ||
	               elf_find(map, "Py_IsInitialized") == (void *)interpreter.is_initialized);
}
