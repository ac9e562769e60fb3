/* The report page's flame graphs, of stages and of call stacks, by each measure.
 *
 * A frame's figure is that of `summary` or `sites`, with its interval. Estimates need not add up
 * and growth may be negative, so its width is a sum of its own: of the parts that are above zero.
 *
 * The result is {"names", "graphs": {SOURCE: {MEASURE: graph}}, "ofCause": MEASURE}. A graph lists
 * its frames depth first, the widest sibling first, each as [depth, index in names, width, figure,
 * share of the width, CSS class, ends of the interval]. */
#pragma once

#include "formats/json.h"

json_t *report_flames(const struct profile *profile, const GPtrArray *all, const GArray *findings);
