/* Loads the logs that a command names, with progress on a terminal, and dies if that fails. */
#pragma once

#include "reader/load.h"

/* Instrumented functions are named from their binaries, and the program is checked for an allocator
 * of its own. */
struct profile *load_or_die(char **paths, struct read_options options);
struct profile *load_unnamed_or_die(char **paths, struct read_options options);
/* Leaves the reader for the caller to finish. */
struct reader *read_or_die(char **paths, struct read_options options);
