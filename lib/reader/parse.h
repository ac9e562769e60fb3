/* Turns the text of a line into its struct, as the schema describes it. Parsing works in place, so
 * the struct's strings point into the text. An absent key reads as zero or as an empty string. */
#pragma once

#include "log/schema.h"

#define LOG_LINE_MEMBER(type, name, shape) struct log_##shape name;
struct log_line {
	enum log_type type;
	struct log_optional thread_index;
	union {
		LOG_TYPES(LOG_LINE_MEMBER)
		struct log_location at; /* A line that has a location starts with it. */
	};
};

/* Skips a byte-order mark too. */
char *skip_blanks(char *text);
/* Returns where "wall.TYPE" starts in the text, or null. Something else may come before it. */
char *find_record(char *text);
/* Returns false if the type is not in the schema. Otherwise `pairs` gets the text after it. */
bool parse_type(char *record, struct log_line *line, char **pairs);
/* Returns null, or a new string that says what is wrong. A bucket loses its reserved ending. */
char *parse_pairs(char *pairs, struct log_line *line);

/* A stray `%` stays as it is. */
void percent_decode(char *text);
/* These return the end of the number, or null if there is none or it is out of range. */
const char *scan_unsigned(const char *text, uint64_t *value);
const char *scan_signed(const char *text, int64_t *value);
const char *scan_real(const char *text, double *value);
