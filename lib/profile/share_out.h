/* Makes estimated parts fit a whole that is known better. */
#pragma once

#include <glib.h>

struct part {
	double *value;
	double room_below, room_above; /* Its own error allows it to move this far. */
};

/* Moves each struct part in proportion to its room, so that an exact one stays as it is. If the
 * room above is too little, the rest of the whole stays unexplained. If that below is, all shrink.
 */
void share_out(const GArray *parts, double whole);
