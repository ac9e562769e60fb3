/* Builds JSON with Jansson, in wallprof's conventions: a figure that is not known is null, and an
 * estimate is {"estimate", "low", "high"}. Keys are printed in the order in which they are set. */
#pragma once

#include "profile/profile.h"

#include <jansson.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Replaces bytes that are not UTF-8. Null gives null. */
json_t *json_of_text(const char *text);
json_t *json_of_count(uint64_t count);
json_t *json_of_rounded(double value);
json_t *json_of_real(double value);
json_t *json_of_estimate(struct estimate estimate, json_t *(*json_of_number)(double));

/* These two give `value` to its parent and return it, so that it can be filled afterwards. */
json_t *set_json(json_t *object, const char *key, json_t *value);
json_t *append_json(json_t *array, json_t *value);
#define set_text(object, key, text) set_json(object, key, json_of_text(text))
#define set_count(object, key, count) set_json(object, key, json_of_count(count))
#define set_real(object, key, value) set_json(object, key, json_of_real(value))
#define set_estimate(object, key, value)                                                           \
	set_json(object, key, json_of_estimate(value, json_of_rounded))

#define JSON_FOR_PEOPLE (JSON_INDENT(1) | JSON_REAL_PRECISION(12))
/* Writes only printable ASCII, and the newlines that Jansson's `flags` ask for. */
void write_json(const json_t *json, size_t flags, FILE *out);
/* Prints to standard output, and frees `json`. */
void print_json(json_t *json);
