/* The reader's state, and which process image its lines belong to.
 *
 * An image runs from wall.process to wall.end. Its final log counts once. A snapshot is set aside
 * until all inputs are read, and counts only if nothing later from the same image turns up. */
#pragma once

#include "reader/rows.h"

struct snapshot {
	uint64_t number;
	char *input_name;
	GString *text;
};

struct reader {
	struct read_options options;
	struct target *total, *part;
	GHashTable *threads;   /* index -> struct target, within the image */
	GHashTable *finals;    /* identities */
	GHashTable *snapshots; /* identity -> struct snapshot */
	GHashTable *perf;      /* name -> uint64_t, within the input */
	bool replaying;

	char *input_name;
	uint64_t line_number, records, complaints;
	enum { OUTSIDE, READING, SKIPPING, SETTING_ASIDE } state;
	struct process *process; /* null in a merged or headerless log */
	struct snapshot *aside;
	bool has_header;
	guint members, known_members; /* of a merged log whose rows have not begun */
};

/* The parts that a line goes to besides the total, or null. */
struct target *image_part(struct reader *reader);
struct target *image_thread_part(struct reader *reader, const struct fields *fields);
void image_end(struct reader *reader, bool cut_off);
void image_add_member(struct reader *reader, const struct fields *fields);
/* Call it at a merged log's first row. Returns whether all of it has been read before. */
bool image_is_repeat(struct reader *reader);
bool image_read_header(struct reader *reader, char *line, char *pairs, bool merged, GError **error);
