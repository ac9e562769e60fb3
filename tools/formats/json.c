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

/* JSON_ENSURE_ASCII escapes every control character but DEL. */
static int write_piece(const char *piece, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++) {
		if (piece[i] == '\x7f')
			fputs("\\u007F", out);
		else
			putc_unlocked(piece[i], out);
	}
	return 0;
}

void write_json(const json_t *json, size_t flags, FILE *out)
{
	json_dump_callback(json, write_piece, out, flags | JSON_ENSURE_ASCII);
}

void print_json(json_t *json)
{
	write_json(json, JSON_FOR_PEOPLE, stdout);
	putchar('\n');
	json_decref(json);
}
