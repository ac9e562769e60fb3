/* A host that uses only C loads a C++ plugin, whose new finds no C++ library in the global scope.
 * Marked: 100 x 4099 bytes. Build the plugin with -DPLUGIN; pass it as argv[1]. */
#include "host.h"

#include <dlfcn.h>

#ifdef PLUGIN
#include <cstdint>
#include <new>

extern "C" int catches(void)
{
	for (int i = 0; i < 100; i++) {
		char *volatile p = new char[4099];
		delete[] p;
	}
	volatile std::size_t huge = SIZE_MAX / 2;
	void *volatile p = ::operator new(huge, std::nothrow);
	try {
		p = p ? p : ::operator new(huge);
	} catch (const std::bad_alloc &) {
		return !p;
	}
	return 0;
}
#else
int main(int argc, char **argv)
{
	void *plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW) : nullptr;
	CHECK(plugin && reinterpret_cast<int (*)(void)>(dlsym(plugin, "catches"))());
	puts("plugin_new ok");
}
#endif
