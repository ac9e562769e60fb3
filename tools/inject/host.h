/* The modules of a running process: where libc's functions are, whose code holds which locks, and
 * where there is unused room. Nothing here stops or changes the process, but host_write(). */
#pragma once

#include <elfutils/libdwfl.h>
#include <glib.h>
#include <stdbool.h>

typedef struct host {
	pid_t pid;
	pid_t tid;     /* /proc is read through this thread, since the first may have exited. */
	int memory_fd; /* It reads nothing after an exec. */
	Dwfl *dwfl;
	Dwfl_Module *program, *loader, *libc, *wallprof;
	GPtrArray *modules;
	GPtrArray *allocators; /* These are the other modules that define malloc. */
	GArray *gaps, *mappings;
} Host;

/* Fails for a kind of program that the library cannot be loaded into. Deinit it either way. */
bool host_open(struct host *host, pid_t pid, pid_t tid, GError **error);
void host_deinit(struct host *host);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Host, host_deinit)

bool is_go_program(pid_t tid);
/* Returns the address of what the module exports under that name, or 0. `size` may be null. */
uint64_t exported_symbol(Dwfl_Module *module, const char *name, uint64_t *size);
/* Returns the address of room with the flag PF_X, PF_W or PF_R, or 0. It lies between the end of a
 * segment and that of its page, in a module that is never unloaded. */
uint64_t host_take_room(struct host *host, size_t size, uint32_t flag);
bool host_read(const struct host *host, uint64_t address, void *bytes, size_t size);
/* Writes to read-only memory too. */
bool host_write(const struct host *host, uint64_t address, const void *bytes, size_t size);
