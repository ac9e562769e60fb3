/* The report page's charts over time. A place on an axis is a fraction of its length.
 *
 * A chart is {"x", "y", "moments", "series"}. The first three are lists of [place, text]: the ticks
 * of each axis, and the end of each step. A series has a name, its most, and [place, text] or null
 * for each step. */
#pragma once

#include "formats/json.h"

/* Returns the charts "heap", "share", "rate" and "family", each null if it has nothing to show. */
json_t *report_charts(const struct profile *profile);
json_t *report_owners_chart(const struct footprint *footprint);
