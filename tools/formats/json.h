/* The summary as JSON. Keys are promises: add, but never rename. */
#pragma once

#include "formats/view.h"

#include <jansson.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

json_t *json_of_profile(const struct view *view, const struct profile *profile);
json_t *json_of_node(const struct node *node, const struct profile *profile);
json_t *json_of_spikes(const struct view *view, const struct profile *profile);
json_t *json_of_counters(const struct view *view, const struct profile *profile);
/* Whole numbers, or null where it is not known. */
json_t *json_of_estimate(struct estimate estimate);
json_t *json_of_ratio(struct estimate estimate);
/* Any bytes: what is not UTF-8 is replaced. Null gives null. */
json_t *json_of_text(const char *text);
json_t *json_of_count(uint64_t count);
/* Takes the reference. */
void print_json(json_t *json, FILE *out);

/* One level deep: an estimate becomes KEY, KEY_low and KEY_high, and a path is joined by slashes.
 */
json_t *json_flattened(const json_t *object);
/* Objects with the same keys, as rows under a header. */
void print_csv(const json_t *rows, FILE *out);
