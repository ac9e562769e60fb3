#include "python/code.h"

#include "base/hash_table.h"
#include "log/python_files.h"
#include "log/text.h"
#include "store/modules.h"
#include "store/store.h"

#include <string.h>

struct string {
	const uint8_t *characters;
	size_t length, width;
	uint64_t hash;
};

/* The addresses of objects are reused, so a string is known only by its content. */
static struct string read_string(const struct layout *layout, uintptr_t object)
{
	enum { WIDTH_SHIFT = 2, WIDTHS = 8, IS_COMPACT = 0x20, IS_ASCII = 0x40 };
	const uint8_t state = FIELD(uint8_t, object, STRING_STATE);
	struct string string = {(const uint8_t *)"?", 1, 1, HASH_SEED};
	if (state & IS_COMPACT) {
		string.characters =
		        (const uint8_t *)object +
		        (state & IS_ASCII ? layout->characters.ascii : layout->characters.other);
		string.length = LESSER(FIELD(size_t, object, OBJECT_LENGTH), RECORD_PATH_BYTES);
		string.width = (size_t)(state >> WIDTH_SHIFT) % WIDTHS;
	}
	const size_t size = string.length * string.width, whole = size - size % sizeof(uint64_t);
	for (size_t i = 0; i < whole; i += sizeof(uint64_t))
		string.hash = hash_word(string.hash, FIELD(uint64_t, string.characters, i));
	string.hash = hash_bytes(string.hash, string.characters + whole, size - whole);
	return string;
}

static uint32_t character_at(const struct string *string, size_t index)
{
	const uint8_t *const at = string->characters + index * string->width;
	return string->width == 1   ? *at
	       : string->width == 2 ? FIELD(uint16_t, at, 0)
	                            : FIELD(uint32_t, at, 0);
}

/* Returns the length in UTF-8, and writes it unless `text` is null. */
static size_t encode(const struct string *string, char *text)
{
	/* Python stands these in for the bytes of a file name that it could not decode. */
	enum { FIRST_ESCAPE = 0xdc80, ESCAPES = 0x80, LONGEST_CHARACTER = 4 };
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
	size_t used = 0;
	for (size_t i = 0; i < string->length && used + LONGEST_CHARACTER < RECORD_PATH_BYTES;
	     i++) {
		const uint32_t value = character_at(string, i);
		const int more = value - FIRST_ESCAPE < ESCAPES
		                         ? 0
		                         : (value >= 0x80) + (value >= 0x800) + (value >= 0x10000);
		for (int left = more; left >= 0; left--, used++)
			if (text)
				text[used] =
				        (char)(left == more ? leads[more] | value >> 6 * left
				                            : 0x80 | (value >> 6 * left & 0x3f));
	}
	return used;
}

/* A string's copy in the record. It is as large as a pointer, so that the hash table can hold it.
 */
union kept_string {
	struct {
		record_offset text;
		bool is_users_file;
	};
	void *value;
};

static union kept_string keep_string(const struct string *string)
{
	const uintptr_t owner = (uintptr_t)&record->heap.modules;
	union kept_string kept = {.value = hash_get(owner, string->hash)};
	const size_t length = kept.value ? 0 : encode(string, NULL);
	char *const text = kept.value ? NULL : store_take(length + 1);
	if (text) {
		encode(string, text);
		kept.text = offset_of(text);
		kept.is_users_file = python_file_of(text, length).owner == PYTHON_USER;
		hash_put(owner, string->hash, kept.value);
	}
	return kept;
}

/* Up to 3.10, an entry is a count of bytes and a signed change of line. */
static int64_t lines_by_pairs(const uint8_t *at, const uint8_t *end, int64_t instruction)
{
	int64_t lines = 0;
	for (int64_t bytes = instruction * INSTRUCTION_BYTES; bytes >= 0 && at + 1 < end; at += 2) {
		lines += (int8_t)at[1] == INT8_MIN ? 0 : (int8_t)at[1];
		bytes -= at[0];
	}
	return lines;
}

/* A number has six bits in each byte, and its sign in the lowest. */
static int64_t signed_number(const uint8_t *at, const uint8_t *end)
{
	enum { BITS = 6, MORE = 1 << BITS };
	int64_t value = 0;
	for (int shift = 0; at < end && shift < 32; at++, shift += BITS) {
		value |= (int64_t)(*at % MORE) << shift;
		if (!(*at & MORE))
			break;
	}
	return value % 2 ? -(value / 2) : value / 2;
}

/* From 3.11 on, an entry's first byte has the top bit, a form and a count of instructions. */
static int64_t lines_by_locations(const uint8_t *at, const uint8_t *end, int64_t instruction)
{
	enum { FIRST_BYTE = 0x80, FORM_SAME_LINE = 10, FORM_NUMBER = 13, FORM_NO_LINE = 15 };
	int64_t lines = 0;
	for (; instruction >= 0 && at < end; at++) {
		if (!(*at & FIRST_BYTE))
			continue;
		const int form = (*at - FIRST_BYTE) / 8;
		if (form > FORM_SAME_LINE && form < FORM_NO_LINE)
			lines += form < FORM_NUMBER ? form - FORM_SAME_LINE
			                            : signed_number(at + 1, end);
		instruction -= *at % 8 + 1;
	}
	return lines;
}

static uint32_t line_of(const struct layout *layout, uintptr_t code, int64_t instruction)
{
	const uintptr_t table = FIELD(uintptr_t, code, layout->code.lines);
	const uint8_t *const start = (const uint8_t *)table + BYTES_DATA;
	const int64_t line =
	        FIELD(int32_t, code, layout->code.first_line) +
	        (layout->has_frame_objects ? lines_by_pairs : lines_by_locations)(
	                start, start + FIELD(size_t, table, OBJECT_LENGTH), instruction);
	return (uint32_t)GREATER(line, 1);
}

struct place code_place(const struct layout *layout, uintptr_t code, int64_t instruction)
{
	const struct string file = read_string(layout, FIELD(uintptr_t, code, layout->code.file));
	const struct string name = read_string(layout, FIELD(uintptr_t, code, layout->code.name));
	const union kept_string kept_file = keep_string(&file);
	const uint32_t line = line_of(layout, code, instruction);
	const struct record_symbol symbol = {
	        .function = keep_string(&name).text,
	        .file = kept_file.text,
	        .line = line,
	        .offset = hash_word(hash_word(hash_word(HASH_SEED, file.hash), name.hash), line)};
	return (struct place){modules_named_frame(PYTHON_MODULE, symbol), kept_file.is_users_file};
}
