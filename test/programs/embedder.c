/* embedder LIBRARY: loads Python by dlopen, runs it twice, unloads it and does all that again. */
#include <dlfcn.h>
#include <stdlib.h>

static void *volatile block;

__attribute__((noinline)) static int run_script(void *python)
{
	void (*const initialize)(void) = dlsym(python, "Py_Initialize");
	int (*const run)(const char *) = dlsym(python, "PyRun_SimpleString");
	int (*const finalize)(void) = dlsym(python, "Py_FinalizeEx");
	initialize();
	const int status = run("def embedded():\n"
	                       "    large = bytes(1 << 20)\n"
	                       "    small = [bytes(400) for _ in range(20000)]\n"
	                       "embedded()\n");
	return finalize() || status;
}

int main(int argc, char **argv)
{
	for (int load = 0; load < 2; load++) {
		void *const python = dlopen(argv[argc - 1], RTLD_NOW | RTLD_GLOBAL);
		for (int life = 0; life < 2; life++)
			if (!python || run_script(python))
				return 1;
		dlclose(python);
		block = malloc(1 << 20);
	}
	return 0;
}
