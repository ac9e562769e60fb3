/* The one description of the log: for each type of line, its keys in the order that they are
 * written. A key has a place in the line's struct, a kind of value, and rules. */
#pragma once

#include "log/lines.h"
#include "log/writer.h"

enum log_value {
	VALUE_UNSIGNED,
	VALUE_OPTIONAL,
	VALUE_REAL,
	VALUE_ESTIMATE, /* It is the sum of a struct weighted, and is written rounded. */
	VALUE_VARIANCE, /* It is left out where its estimate is. */
	VALUE_TEXT,     /* From here on, the reader gets the value as a string. */
	VALUE_STAGE,
	VALUE_BUCKET,
	VALUE_HISTOGRAM,
	VALUE_FRAMES,
	VALUE_HISTORY,
};

/* A key without one of the first three rules is left out when it is zero or empty. */
enum log_rule {
	IN_OWN_LOG = 1, /* A process always writes it. */
	IN_MERGED_LOG = 2,
	ALWAYS = IN_OWN_LOG | IN_MERGED_LOG,
	REQUIRED = 4, /* It is always written, and a line without it is malformed. */
	THREAD = 8,   /* It says which thread the line is about. */
	/* These say how a figure combines. All but a MAXIMUM add up over processes. */
	SUM = 16,   /* It adds up over time too, so a window has the difference of two moments. */
	LEVEL = 32, /* It holds at the end, so the latest window of a process gives it. */
	PEAK = 64,  /* It holds at a peak, so the highest window gives it. */
	MAXIMUM = 128,
};

struct log_key {
	const char *name;
	uint8_t length, value, rules;
	uint16_t offset;
};

struct log_schema {
	const char *name; /* It follows "wall." in the log. */
	const struct log_key *keys;
	uint32_t key_count;
};

extern const struct log_schema log_schemas[LOG_TYPE_COUNT];

/* Adds one line's struct to another's. Keys that do not merge are left as they are. */
void log_add(enum log_type type, void *sum, const void *line);
/* Turns the sums in `line` into what was added since `earlier`. */
void log_subtract(enum log_type type, void *line, const void *earlier);
/* Sets to zero the figures that have one of the rules. */
void log_clear(enum log_type type, void *line, uint32_t rules);

struct log_writer {
	struct writer *text;
	enum log_rule form; /* It is IN_OWN_LOG or IN_MERGED_LOG. */
};

/* `line` points to the struct of that type. */
void log_write(const struct log_writer *out, enum log_type type, const void *line);
