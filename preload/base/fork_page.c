#include "base/fork_page.h"

#include "base/system.h"

#include <sys/mman.h>

struct fork_page fork_page;

/* Where this fails, only the children of libc's functions are noticed. */
void fork_page_init(void)
{
	sys(madvise, &fork_page, sizeof fork_page, MADV_WIPEONFORK);
}
