/* The ends of an interval, as the page shows them. */
#pragma once

#include "cli/units.h"
#include "formats/json.h"

/* Returns "LOW to HIGH", or a null pointer for a figure that is exact or unknown. */
static inline json_t *json_of_ends(enum unit unit, struct estimate figure)
{
	if (!figure.known || figure.low >= figure.high)
		return NULL;
	return json_sprintf("%s to %s", human(unit, figure.low).text,
	                    human(unit, figure.high).text);
}
