/* Built twice, with different frames: -DNAME=first -DROOM=16, and -DNAME=second -DROOM=4096. */
#include <stdlib.h>
#include <wallprof.h>

#ifndef NAME
#define NAME first
#define ROOM 16
#endif

void NAME(void)
{
	WALLPROF_SCOPE("in plugin");
	void *volatile room[ROOM];
	room[0] = malloc(ROOM + 100000);
	free(room[0]);
}
