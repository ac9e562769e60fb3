/* Recognises an allocator that is linked into a program or a library, as Rust's jemalloc is. Unless
 * `wallprof run` routes its calls, the profile would show a program that hardly allocates. */
#pragma once

#include "profile/profile.h"

#include <libelf.h>

struct linked_allocator {
	const char *name;
	const char *function; /* Every build has this function, perhaps behind a prefix. */
	/* These two are in the file or are constants. */
	const char *variable; /* It holds the settings, or starts the names of those that do. */
	const char *way_out;  /* It says how else the calls could be seen, or is empty. */
};

/* Returns a struct linked_allocator for each of jemalloc, mimalloc and tcmalloc that is in a file,
 * which may be stripped. */
GArray *linked_allocators_in(Elf *elf);
/* Returns the length of the prefix if `symbol` is `function` behind one, and otherwise -1. */
int prefix_length(const char *symbol, const char *function);

/* Does for a log without a launcher what the launcher would have, if the main process's files are
 * on this host: it names the allocator, and adds a blind spot. */
void note_linked_allocator(struct profile *profile);
