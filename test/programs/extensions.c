/* Calls an allocator's functions by name, each in a scope of that name.
 *
 * A line of input is "ARGUMENTS: FUNCTIONS". An argument is a number, or a letter: b for a block,
 * s for a string, and p for a place to store the result. Functions that the process lacks are
 * passed over, and the others are printed. */
#include "scenario.h"

#include <stdbool.h>

enum { CALLS = 100, BYTES = 96, ARGUMENTS = 4 };

typedef void *function(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static void call_once(const char *name, function *callee, const char *arguments, bool is_free)
{
	static char string[BYTES];
	void *stored = NULL;
	uintptr_t values[ARGUMENTS] = {0};
	memset(string, 'x', BYTES - 1);
	for (size_t i = 0; *arguments; i++) {
		if (*arguments == 'b')
			values[i] = (uintptr_t)aligned_alloc(32, BYTES);
		else if (*arguments == 's')
			values[i] = (uintptr_t)string;
		else if (*arguments == 'p')
			values[i] = (uintptr_t)&stored;
		else
			values[i] = strtoul(arguments, NULL, 10);
		arguments += strcspn(arguments, " ");
		arguments += strspn(arguments, " ");
	}
	wallprof_scope_begin(name);
	void *const result = callee(values[0], values[1], values[2], values[3]);
	wallprof_scope_end();
	if (is_free)
		return;
	CHECK(stored || result);
	free(stored ? stored : result);
}

static void call_each(bool are_frees)
{
	for (char line[1024]; fgets(line, sizeof line, stdin);) {
		const char *const arguments = strtok(line, ":");
		for (const char *name; (name = strtok(NULL, " \n"));) {
			function *const callee = (function *)dlsym(RTLD_DEFAULT, name);
			for (int i = 0; callee && i < CALLS; i++)
				call_once(name, callee, arguments, are_frees);
			if (callee)
				puts(name);
		}
	}
}

SCENARIO(requests)
{
	call_each(false);
}

SCENARIO(frees)
{
	call_each(true);
}
