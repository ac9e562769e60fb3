#include "formats/json.h"

#include "log/writer.h"

#include <math.h>

json_t *json_of_text(const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
	return valid ? json_string(valid) : json_null();
}

json_t *json_of_count(uint64_t count)
{
	return json_integer((json_int_t)MIN(count, INT64_MAX));
}

json_t *json_of_rounded(double value)
{
	return json_integer(round_signed(value));
}

json_t *json_of_real(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_of_estimate(struct estimate estimate, json_t *(*json_of_number)(double))
{
	if (!estimate.known)
		return json_null();
	return json_pack("{so so so}", "estimate", json_of_number(estimate.value), "low",
	                 json_of_number(estimate.low), "high", json_of_number(estimate.high));
}

json_t *set_json(json_t *object, const char *key, json_t *value)
{
	return json_object_set_new(object, key, value) == 0 ? value : NULL;
}

json_t *append_json(json_t *array, json_t *value)
{
	return json_array_append_new(array, value) == 0 ? value : NULL;
}

void print_json(json_t *json)
{
	json_dumpf(json, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
	putchar('\n');
	json_decref(json);
}
