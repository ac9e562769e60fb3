/* Hosts are valid programs that preload profilers tend to break. Each prints "NAME ok", and makes
 * marked allocations that its profile must hold. One that mentions PLUGIN is built a second time
 * with -DPLUGIN as a library, which it takes as its argument. One that the machine cannot run exits
 * 77, and is reported as skipped. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(c) ((c) ? (void)0 : (dprintf(2, "failed: %s\n", #c), _exit(1)))

__attribute__((noinline, unused)) static void marked(int count)
{
	while (count-- > 0) {
		void *volatile p = malloc(4099);
		CHECK(p);
		free(p);
	}
}
