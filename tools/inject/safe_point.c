/* A thread can hold a lock of the allocator, the loader or libc only while it has a frame there. So
 * its whole stack must be known, and be the program's own code on top of libc's start of a thread.
 * The one exception is libc's code for a sleep, such as read() or pthread_cond_wait(), at the top.
 */
#include "inject/safe_point.h"

enum { MOST_FRAMES = 1024 };

/* A stack is spelt with a letter for each frame, innermost first. */
enum { LIBC = 'c', WALLPROF = 'w', PROGRAM = 'p', UNSAFE = 'x' };
/* libc starts a thread in two frames, and under those of the first thread is _start. */
#define RUNNING_STACK "^p+cc?p?$"
#define SLEEPING_STACK "^[cw]*p*cc?p?$"

struct walk {
	const struct host *host;
	GString *letters;
	uint64_t fork, fork_size; /* This function calls the program's handlers with a lock held. */
};

static char letter_of(const struct walk *walk, Dwarf_Addr address)
{
	const struct host *host = walk->host;
	Dwfl_Module *module = dwfl_addrmodule(host->dwfl, address);
	if (address - walk->fork < walk->fork_size)
		return UNSAFE;
	if (!module || module == host->loader || g_ptr_array_find(host->allocators, module, NULL))
		return UNSAFE;
	/* Without its unwind table, the frames under this one are a guess. The stub has none. */
	Dwarf_Addr bias;
	Dwarf_CFI *tables = dwfl_module_eh_cfi(module, &bias);
	g_autofree Dwarf_Frame *rules = NULL;
	if (!tables || dwarf_cfi_addrframe(tables, address - bias, &rules) != 0)
		return UNSAFE;
	if (module == host->libc)
		return LIBC;
	return module == host->wallprof ? WALLPROF : PROGRAM;
}

static int add_frame(Dwfl_Frame *frame, void *data)
{
	struct walk *walk = data;
	Dwarf_Addr address;
	bool was_interrupted;
	const bool is_top = !walk->letters->len;
	/* Under the top, only a signal handler interrupts a frame. */
	if (!dwfl_frame_pc(frame, &address, &was_interrupted) || (was_interrupted && !is_top) ||
	    walk->letters->len == MOST_FRAMES)
		return DWARF_CB_ABORT;
	const char letter = letter_of(walk, is_top ? address : address - 1);
	g_string_append_c(walk->letters, letter);
	return letter == UNSAFE ? DWARF_CB_ABORT : DWARF_CB_OK;
}

bool is_at_safe_point(const struct host *host, pid_t tid, bool is_asleep)
{
	g_autoptr(GString) letters = g_string_new(NULL);
	struct walk walk = {.host = host, .letters = letters};
	walk.fork = exported_symbol(host->libc, "fork", &walk.fork_size);
	return dwfl_getthread_frames(host->dwfl, tid, add_frame, &walk) == 0 &&
	       g_regex_match_simple(is_asleep ? SLEEPING_STACK : RUNNING_STACK, letters->str, 0, 0);
}
