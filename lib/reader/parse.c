/* Reading is bound by this loop, so it passes over each byte once. */
#include "reader/parse.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum type { TYPE_UNKNOWN, TYPE_UNSIGNED, TYPE_SIGNED, TYPE_REAL, TYPE_TEXT, TYPE_RAW };

#define KEY_NAME(name, type) #name,
const char *const key_names[] = {"", KEYS(KEY_NAME)};
#define KEY_TYPE(name, type) TYPE_##type,
static const uint8_t key_types[] = {TYPE_UNKNOWN, KEYS(KEY_TYPE)};

enum { SLOTS = 512, KEY_BYTES = 16 };

/* A key of up to 16 bytes, as two words. */
static struct slot {
	uint64_t words[2];
	uint8_t key;
} slots[SLOTS];

static uint64_t leading_bytes(const char *text, size_t count)
{
	uint64_t word;
	memcpy(&word, text, sizeof word);
	return count >= sizeof word
	               ? word
	               : GUINT64_FROM_LE(GUINT64_TO_LE(word) & ((UINT64_C(1) << 8 * count) - 1));
}

static inline struct slot *slot_of(const char *key, size_t length)
{
	const uint64_t first = leading_bytes(key, length),
	               second = length > 8 ? leading_bytes(key + 8, length - 8) : 0;
	size_t at = (first + 3 * second) * UINT64_C(0x9e3779b97f4a7c15) >> 55;
	while (slots[at].key && (slots[at].words[0] != first || slots[at].words[1] != second))
		at = (at + 1) % SLOTS;
	return &slots[at];
}

__attribute__((constructor)) static void index_keys(void)
{
	for (size_t key = 1; key < KEY_COUNT; key++) {
		char padded[KEY_BYTES + 1] = "";
		struct slot *slot =
		        slot_of(padded, g_strlcpy(padded, key_names[key], sizeof padded));
		memcpy(slot->words, padded, KEY_BYTES);
		slot->key = (uint8_t)key;
	}
}

void percent_decode(char *text)
{
	char *to = text = strchr(text, '%');
	for (; text && *text; text++) {
		const bool escaped = *text == '%' && g_ascii_isxdigit(text[1]) &&
		                     g_ascii_isxdigit(text[2]) &&
		                     (text[1] != '0' || text[2] != '0');
		*to++ = (char)(escaped ? g_ascii_xdigit_value(text[1]) * 16 +
		                                 g_ascii_xdigit_value(text[2])
		                       : *text);
		text += escaped ? 2 : 0;
	}
	if (to)
		*to = '\0';
}

inline const char *scan_unsigned(const char *text, uint64_t *value)
{
	const char *at = text;
	uint64_t sum = 0;
	for (uint32_t digit; (digit = (uint32_t)(uint8_t)*at - '0') < 10; at++)
		sum = sum * 10 + digit;
	*value = sum;
	const bool fits = at - text < 20 ||
	                  (at - text == 20 && memcmp(text, "18446744073709551615", 20) <= 0);
	return at > text && fits ? at : NULL;
}

const char *scan_signed(const char *text, int64_t *value)
{
	const bool negative = *text == '-';
	uint64_t magnitude;
	const char *end = scan_unsigned(text + negative, &magnitude);
	*value = (int64_t)(negative ? -magnitude : magnitude);
	return magnitude <= (uint64_t)INT64_MAX + negative ? end : NULL;
}

const char *scan_real(const char *text, double *value)
{
	static const double scales[] = {1, 1e-1, 1e-2, 1e-3};
	uint64_t whole, fraction = 0;
	const char *point = scan_unsigned(text + (*text == '-'), &whole);
	const char *end = point && *point == '.' ? scan_unsigned(point + 1, &fraction) : point;
	if (end && end - point <= 4 && (*end | 0x20) != 'e') {
		*value = ((double)whole +
		          (double)fraction * scales[end > point ? end - point - 1 : 0]) *
		         (*text == '-' ? -1 : 1);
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

const char *fields_parse(char *text, struct fields *fields)
{
	memset(fields->present, 0, sizeof fields->present);
	for (;;) {
		while (*text && is_gap(*text))
			text++;
		char *const pair = text;
		if (!*pair)
			return NULL;
		while (*text != '=' && !is_gap(*text))
			text++;
		const size_t length = (size_t)(text - pair);
		const uint8_t key = length <= KEY_BYTES ? slot_of(pair, length)->key : KEY_NONE;
		if (*text++ != '=' || !length || (key && fields->present[key]))
			return pair;
		fields->present[key] = true;

		const char *end;
		if (key_types[key] == TYPE_UNSIGNED)
			end = scan_unsigned(text, &fields->values[key].as_unsigned);
		else if (key_types[key] == TYPE_REAL)
			end = scan_real(text, &fields->values[key].as_real);
		else if (key_types[key] == TYPE_SIGNED)
			end = scan_signed(text, &fields->values[key].as_signed);
		else
			end = strchrnul(fields->values[key].as_text = text, ' ');
		if (!end || !is_gap(*end))
			return pair;
		const bool last = !*end;
		text[end - text] = '\0';
		if (key_types[key] == TYPE_TEXT)
			percent_decode(text);
		text += end - text + !last;
	}
}
