/* Gives a profile's summary as JSON. Its keys are promises: add to them, but never rename one. */
#pragma once

#include "formats/json.h"
#include "formats/view.h"

json_t *json_of_profile(const struct view *view, struct profile *profile);
json_t *json_of_node(const struct node *node, const struct profile *profile);
json_t *json_of_spikes(const struct view *view, const struct profile *profile);
json_t *json_of_counters(const struct view *view, const struct profile *profile);
double allocator_share_at(const struct log_timeline *point);
