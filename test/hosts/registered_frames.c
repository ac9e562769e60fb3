/* Registers unwind tables as a JIT does. libgcc then allocates while it holds its lock, at the next
 * unwind, so a walker that shares that lock deadlocks. Marked: 100 x 4099 bytes. */
#include "host.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdint.h>

int main(void)
{
	/* A CIE with absolute pointers, an FDE for 16 bytes at 0x1000, and the terminator. */
	static const _Alignas(8)
	        uint32_t table[] = {12, 0, 0x78010001, 16, 20, 20, 0x1000, 0, 16, 0, 0};
	void *frames[8], *libgcc = dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_GLOBAL);
	CHECK(libgcc);
	((void (*)(const void *))dlsym(libgcc, "__register_frame"))(table);
	CHECK(backtrace(frames, 8) > 1);
	marked(100);
	puts("registered_frames ok");
	return 0;
}
