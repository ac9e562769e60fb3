/* Generated code. A JIT may describe its code in /tmp/perf-PID.map, as it would for perf, so the
 * host logs each address outside its modules as an offset in a module of that path. */
#pragma once

#include "profile/profile.h"

bool is_perf_map(const struct module *module);
/* Returns the module's file name, or "(generated code)" for a map and for null. */
const char *module_name(const struct module *module);
/* Adds the map's functions to an index of ranges. Returns false if there is no map. */
bool read_perf_map(const char *path, GArray *index);
