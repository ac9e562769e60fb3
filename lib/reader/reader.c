/* Finds the records in lines, and hands each to its image or its rows. */
#include "reader/reader.h"

#include "profile/estimate.h"
#include "reader/image.h"
#include "reader/parse.h"

#include <inttypes.h>
#include <string.h>

enum { COMPLAINTS_PER_INPUT = 5 };

static void snapshot_free(void *data)
{
	struct snapshot *snapshot = data;
	g_free(snapshot->input_name);
	g_string_free(snapshot->text, true);
	g_free(snapshot);
}

struct reader *reader_new(const struct read_options *options)
{
	struct reader *reader = g_new0(struct reader, 1);
	if (options)
		reader->options = *options;
	reader->total = target_new(profile_new(), &reader->options);
	reader->threads = g_hash_table_new_full(NULL, NULL, NULL, target_free);
	reader->finals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	reader->snapshots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, snapshot_free);
	reader->perf = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return reader;
}

struct profile *reader_profile(struct reader *reader)
{
	return reader->total->profile;
}

void reader_begin(struct reader *reader, const char *input_name)
{
	g_free(reader->input_name);
	reader->input_name = g_strdup(input_name);
	reader->line_number = reader->records = reader->complaints = 0;
	reader->has_header = false;
}

static void complain(struct reader *reader, const char *problem, const char *detail)
{
	if (reader->complaints++ < COMPLAINTS_PER_INPUT)
		profile_warn(reader_profile(reader), 0, WARNING_INPUT,
		             "%s:%" PRIu64 ": malformed line skipped: %s%.*s", reader->input_name,
		             reader->line_number, problem, (int)MIN(strcspn(detail, " \t"), 60),
		             detail);
	else
		profile_warn(reader_profile(reader), 1, WARNING_INPUT,
		             "%s: more malformed lines were skipped", reader->input_name);
}

static void add_perf_counters(struct reader *reader)
{
	GHashTableIter iterator;
	void *name, *value;
	g_hash_table_iter_init(&iterator, reader->perf);
	while (g_hash_table_iter_next(&iterator, &name, &value)) {
		rows_add_perf_counter(reader_profile(reader), name, *(uint64_t *)value);
		if (image_part(reader))
			rows_add_perf_counter(reader->part->profile, name, *(uint64_t *)value);
	}
	g_hash_table_remove_all(reader->perf);
}

static void read_end(struct reader *reader, char *pairs)
{
	struct fields fields;
	const char *bad = fields_parse(pairs, &fields);
	if (bad) {
		complain(reader, "", bad);
	} else if (reader->process) {
		reader->process->complete = !HAS(&fields, complete) || UNSIGNED(&fields, complete);
		reader->process->reason =
		        profile_string(reader_profile(reader), TEXT(&fields, reason));
	}
	image_end(reader, false);
}

static void read_row(struct reader *reader, const struct row_type *type, char *pairs)
{
	struct fields fields;
	const char *problem = fields_parse(pairs, &fields);
	if (problem) {
		complain(reader, "bad or repeated pair ", problem);
		return;
	}
	if (!type) {
		image_add_member(reader, &fields);
		return;
	}
	if (reader->known_members && image_is_repeat(reader))
		return;
	for (size_t i = 0; i < sizeof type->required && type->required[i]; i++) {
		if (!fields.present[type->required[i]]) {
			complain(reader, "missing key ", key_names[type->required[i]]);
			return;
		}
	}
	struct target *part = reader->options.split == SPLIT_THREAD
	                              ? image_thread_part(reader, &fields)
	                              : image_part(reader);
	if ((problem = type->add(reader->total, &fields)))
		complain(reader, problem, "");
	else if (part)
		type->add(part, &fields);
}

static void read_overlaps(struct reader *reader, char *pairs)
{
	const char *problem = rows_add_overlaps(reader->total, pairs);
	if (problem)
		complain(reader, problem, "");
	else if (image_part(reader))
		rows_add_overlaps(reader->part, pairs);
}

static void read_perf(struct reader *reader, char *pair)
{
	char *const equals = strchr(pair, '=');
	uint64_t value;
	if (!equals || equals == pair || memchr(pair, ' ', (size_t)(equals - pair)))
		return; /* another program's line that starts with "perf" */
	const char *end = scan_unsigned(equals + 1, &value);
	if (!end || *end) {
		complain(reader, "not a count: ", pair);
		return;
	}
	reader->records++;
	g_hash_table_replace(reader->perf, g_strndup(pair, (size_t)(equals - pair)),
	                     g_memdup2(&value, sizeof value));
}

static bool is(const char *name, size_t length, const char *word)
{
	return length == strlen(word) && memcmp(name, word, length) == 0;
}

/* A record may follow a logger's prefix, a byte-order mark, or output with no newline of its own.
 */
static char *find_record(char *line, size_t *name_length)
{
	for (char *at = line; (at = strncmp(at, "wall.", 5) == 0 ? at : strstr(at, "wall."));
	     at++) {
		const char *after = at + 5;
		while (g_ascii_islower(*after) || *after == '_')
			after++;
		*name_length = (size_t)(after - at) - 5;
		if (at == line ? *after == ' ' || *after == '\t' || !*after
		               : *after == ' ' && after[1 + strcspn(after + 1, " =")] == '=')
			return at;
	}
	return NULL;
}

static bool read_record(struct reader *reader, char *record, size_t length, bool whole,
                        GError **error)
{
	char *const name = record + strlen("wall."), *const pairs = name + length;
	const bool is_end = is(name, length, "end");
	if (is(name, length, "process") || is(name, length, "merged")) {
		reader->records++;
		if (whole)
			return image_read_header(reader, record, pairs, *name == 'm', error);
		image_end(reader, true);
		profile_warn(reader_profile(reader), 0, WARNING_INPUT, "%s is cut off in a header",
		             reader->input_name);
	} else if (!whole && reader->state != OUTSIDE && !(is_end && strstr(pairs, " reason="))) {
		/* Its last number may have lost digits. */
	} else if (reader->state == SETTING_ASIDE || reader->state == SKIPPING) {
		if (reader->state == SETTING_ASIDE)
			g_string_append_c(g_string_append(reader->aside->text, record), '\n');
		if (is_end)
			reader->state = OUTSIDE;
	} else if (is_end) {
		read_end(reader, pairs);
	} else if (is(name, length, "sample_overlap")) {
		read_overlaps(reader, pairs);
	} else {
		const struct row_type *type = row_type_of(name, length);
		reader->records += type != NULL;
		if (type || is(name, length, "member"))
			read_row(reader, type, pairs);
	}
	return true;
}

bool reader_line(struct reader *reader, char *line, size_t length, bool whole, GError **error)
{
	reader->line_number++;
	while (length && g_ascii_isspace(line[length - 1]))
		line[--length] = '\0';
	if (*line != 'w')
		line += strspn(line, " \t\xef\xbb\xbf");
	const uint64_t records = reader->records;
	const bool headerless = reader->state == OUTSIDE;
	char *const record = find_record(line, &length);
	if (record && !read_record(reader, record, length, whole, error))
		return false;
	if (!record && g_str_has_prefix(line, "perf "))
		read_perf(reader, line + 5 + strspn(line + 5, " "));
	if (!whole && headerless && reader->records > records)
		profile_warn(reader_profile(reader), 0, WARNING_INPUT,
		             "%s may be cut off: its last line has no newline", reader->input_name);
	return true;
}

uint64_t reader_end(struct reader *reader)
{
	add_perf_counters(reader);
	if (reader->records && !reader->has_header) {
		reader_profile(reader)->headerless_logs++;
		if (reader->part)
			reader->part->profile->headerless_logs++;
	}
	image_end(reader, true);
	return reader->records;
}

bool reader_text(struct reader *reader, const char *input_name, const char *text, size_t size,
                 GError **error)
{
	g_autofree char *copy = memcpy(g_malloc0(size + LINE_PADDING), text, size);
	bool sound = true;
	reader_begin(reader, input_name);
	for (char *line = copy, *end; sound && line < copy + size; line = end + 1) {
		char *newline = memchr(line, '\n', (size_t)(copy + size - line));
		end = newline ? newline : copy + size;
		*end = '\0';
		sound = reader_line(reader, line, (size_t)(end - line), newline, error);
	}
	reader_end(reader);
	return sound;
}

struct profile *reader_finish(struct reader *reader)
{
	g_autoptr(GPtrArray) snapshots = sorted_values(reader->snapshots, NULL);
	reader->replaying = true;
	EACH (const struct snapshot, snapshot, snapshots)
		reader_text(reader, snapshot->input_name, snapshot->text->str, snapshot->text->len,
		            NULL);

	struct profile *profile = reader_profile(reader);
	target_free(reader->total);
	GHashTable *const tables[] = {reader->threads, reader->finals, reader->snapshots,
	                              reader->perf};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		g_hash_table_unref(tables[i]);
	g_free(reader->input_name);
	g_free(reader);

	profile_estimate(profile);
	EACH (struct profile, part, profile->parts)
		profile_estimate(part);
	return profile;
}
