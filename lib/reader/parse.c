#include "reader/parse.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#define PREFIX "wall."

void percent_decode(char *text)
{
	char *to = strchr(text, '%');
	if (!to)
		return;
	for (const char *from = to; *from; from++) {
		const int high = *from == '%' ? g_ascii_xdigit_value(from[1]) : -1;
		const int low = high >= 0 ? g_ascii_xdigit_value(from[2]) : -1;
		const bool is_escape = low >= 0 && (high || low);
		*to++ = (char)(is_escape ? 16 * high + low : *from);
		from += is_escape ? 2 : 0;
	}
	*to = '\0';
}

const char *scan_unsigned(const char *text, uint64_t *value)
{
	const char *at = text;
	uint64_t sum = 0;
	for (; *at >= '0' && *at <= '9'; at++)
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, *at - '0', &sum))
			return NULL;
	*value = sum;
	return at > text ? at : NULL;
}

const char *scan_signed(const char *text, int64_t *value)
{
	const bool negative = *text == '-';
	uint64_t magnitude = 0;
	const char *end = scan_unsigned(negative ? text + 1 : text, &magnitude);
	*value = (int64_t)(negative ? -magnitude : magnitude);
	return magnitude <= (negative ? (uint64_t)INT64_MIN : INT64_MAX) ? end : NULL;
}

/* strtod() would take most of the reader's time, so it gets only what a writer seldom makes. */
const char *scan_real(const char *text, double *value)
{
	static const double scales[] = {1, 1e-1, 1e-2, 1e-3};
	const bool negative = *text == '-';
	uint64_t whole, fraction = 0;
	const char *point = scan_unsigned(negative ? text + 1 : text, &whole);
	const char *end = point && *point == '.' ? scan_unsigned(point + 1, &fraction) : point;
	const size_t decimals = end && end > point ? (size_t)(end - point) - 1 : 0;
	if (end && decimals < COUNT_OF(scales) && *end != 'e' && *end != 'E') {
		*value =
		        ((double)whole + (double)fraction * scales[decimals]) * (negative ? -1 : 1);
		return end;
	}
	char *stop;
	*value = g_ascii_strtod(text, &stop);
	return stop > text && !g_ascii_isspace(*text) && fabs(*value) < 1e100 ? stop : NULL;
}

static bool is_gap(char byte)
{
	return (uint8_t)byte <= ' ';
}

static char *end_of_type(char *record)
{
	char *end = record + strlen(PREFIX);
	while (g_ascii_islower(*end) || *end == '_')
		end++;
	return end;
}

char *skip_blanks(char *text)
{
	return *text == *PREFIX ? text : text + strspn(text, " \t\xef\xbb\xbf");
}

/* In mid-line, "wall." may be another program's word, so a pair has to follow it. */
char *find_record(char *text)
{
	if (strncmp(text, PREFIX, strlen(PREFIX)) == 0 && is_gap(*end_of_type(text)))
		return text;
	for (char *at = strstr(text, PREFIX); at; at = strstr(at + 1, PREFIX)) {
		const char *after = end_of_type(at);
		if (*after == ' ' && after[1 + strcspn(after + 1, " =")] == '=')
			return at;
	}
	return NULL;
}

bool parse_type(char *record, struct log_line *line, char **pairs)
{
	const char *name = record + strlen(PREFIX);
	*pairs = end_of_type(record);
	const size_t length = (size_t)(*pairs - name);
	for (enum log_type type = 0; type < LOG_TYPE_COUNT; type++) {
		const char *known = log_schemas[type].name;
		if (*known == *name && strncmp(known, name, length) == 0 && !known[length]) {
			*line = (struct log_line){.type = type};
			return true;
		}
	}
	return false;
}

/* Keys mostly come in the schema's order, so the search starts after the last one found. */
static uint32_t find_key(const struct log_schema *schema, uint32_t from, const char *name,
                         size_t length)
{
	for (uint32_t tries = 0, i = from; tries < schema->key_count; tries++, i++) {
		i = i < schema->key_count ? i : 0;
		if (schema->keys[i].length == length &&
		    memcmp(schema->keys[i].name, name, length) == 0)
			return i;
	}
	return schema->key_count;
}

static bool is_text(const struct log_key *key)
{
	return key->value >= VALUE_TEXT;
}

/* Returns the end of the value, or null. */
static const char *scan_value(const struct log_key *key, char *text, void *member)
{
	if (is_text(key)) {
		*(const char **)member = text;
		return strchrnul(text, ' ');
	}
	if (key->value == VALUE_UNSIGNED)
		return scan_unsigned(text, member);
	if (key->value != VALUE_OPTIONAL)
		return scan_real(text, member);
	((struct log_optional *)member)->present = true;
	return scan_signed(text, &((struct log_optional *)member)->value);
}

static void strip_bucket_ending(char *bucket, struct log_location *at)
{
	char *last = strrchr(bucket, '/');
	const char *word = last ? last + 1 : bucket;
	at->of_allocator = strcmp(word, "allocation") == 0;
	if (at->of_allocator || strcmp(word, "other") == 0)
		*(last ? last : bucket) = '\0';
}

static char *fill_absent_keys(struct log_line *line, uint64_t seen)
{
	const struct log_schema *schema = &log_schemas[line->type];
	for (uint32_t i = 0; i < schema->key_count; i++) {
		const struct log_key *key = &schema->keys[i];
		if (seen >> i & 1)
			continue;
		if (key->rules & REQUIRED)
			return g_strconcat("missing key ", key->name, NULL);
		if (is_text(key))
			*(const char **)((char *)&line->at + key->offset) = "";
	}
	return NULL;
}

char *parse_pairs(char *text, struct log_line *line)
{
	enum { SHOWN_BYTES = 60 };
	const struct log_schema *schema = &log_schemas[line->type];
	uint64_t seen = 0;
	for (uint32_t index = 0;; index++) {
		while (*text && is_gap(*text))
			text++;
		char *const pair = text;
		if (!*pair)
			return fill_absent_keys(line, seen);
		while (*text != '=' && !is_gap(*text))
			text++;
		const bool has_key = *text == '=' && text > pair;
		index = find_key(schema, index, pair, (size_t)(text - pair));
		if (has_key && index == schema->key_count) {
			text = strchrnul(text, ' ');
			continue;
		}
		const struct log_key *key = &schema->keys[index];
		char *const value = text + 1;
		void *const member = has_key ? (char *)&line->at + key->offset : NULL;
		text = has_key && !(seen >> index & 1) ? (char *)scan_value(key, value, member)
		                                       : NULL;
		if (!text || !is_gap(*text))
			return g_strdup_printf("bad or repeated pair %.*s",
			                       (int)MIN(strcspn(pair, " \t"), SHOWN_BYTES), pair);
		seen |= UINT64_C(1) << index;
		if (*text)
			*text++ = '\0';
		if (key->value == VALUE_TEXT)
			percent_decode(value);
		else if (key->value == VALUE_BUCKET)
			strip_bucket_ending(value, &line->at);
		else if (key->rules & THREAD)
			line->thread_index = (struct log_optional){*(int64_t *)member, true};
	}
}
