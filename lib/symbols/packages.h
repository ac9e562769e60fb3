/* Says which package holds a file's debug data, from dpkg's lists of installed files. */
#pragma once

#include <stdbool.h>

/* Returns a new string, or null if dpkg does not know the file. */
char *debug_package_of(const char *path);
/* Tells whether the file lies where only a distribution installs files. */
bool is_in_system_folder(const char *path);
