/* Finds the records in lines, and the process image that each belongs to.
 *
 * An image runs from wall.process to wall.end. Its final log counts once. A snapshot is set aside
 * until all inputs are read, and counts only if nothing later from the same image turns up. */
#include "profile/read.h"

#include "profile/estimate.h"
#include "profile/rows.h"

#include <inttypes.h>
#include <string.h>

enum { COMPLAINTS_PER_INPUT = 5, PADDING = 16 };
#define ALREADY_READ "a log of a process that was already read was skipped"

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

static struct process *add_process(struct profile *profile, const struct process *like)
{
	struct process *process = g_memdup2(like, sizeof *like);
	const char **const texts[] = {&process->exe,       &process->host,   &process->build,
	                              &process->allocator, &process->reason, &process->stacks};
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		*texts[i] = profile_string(profile, *texts[i]);
	g_ptr_array_add(profile->processes, process);
	return process;
}

static struct target *add_part(struct reader *reader, char *title)
{
	struct target *part = target_new(profile_new(), &reader->options);
	part->profile->title = title;
	part->process = reader->process;
	g_ptr_array_add(reader_profile(reader)->parts, part->profile);
	return part;
}

static struct target *process_part(struct reader *reader)
{
	const struct process *process = reader->process;
	if (!reader->part && reader->options.split == SPLIT_PROCESS)
		reader->part =
		        add_part(reader, process ? g_strdup_printf("%s, pid %" PRIu64, process->exe,
		                                                   process->pid)
		                                 : g_strdup(reader->input_name));
	return reader->part;
}

static struct target *thread_part(struct reader *reader, const struct fields *fields)
{
	if (reader->options.split != SPLIT_THREAD || !reader->process || !HAS(fields, thread))
		return NULL;
	void *const index = GSIZE_TO_POINTER(UNSIGNED(fields, thread));
	struct target *part = g_hash_table_lookup(reader->threads, index);
	if (part)
		return part;
	part = add_part(reader,
	                g_strdup_printf("pid %" PRIu64 ", thread %" PRIu64 " (%s, tid %" PRIu64 ")",
	                                reader->process->pid, UNSIGNED(fields, thread),
	                                TEXT(fields, name), UNSIGNED(fields, tid)));
	g_hash_table_unref(part->function_names);
	part->function_names = g_hash_table_ref(reader->total->function_names);
	struct process *process = add_process(part->profile, reader->process);
	process->wall_ns = process->thread_ns = UNSIGNED(fields, thread_ns);
	process->threads = UNSIGNED(fields, threads);
	process->cpu_ns = 0;
	process->complete = true;
	g_hash_table_insert(reader->threads, index, part);
	return part;
}

static void add_perf_counters(struct reader *reader)
{
	GHashTableIter iterator;
	void *name, *value;
	g_hash_table_iter_init(&iterator, reader->perf);
	while (g_hash_table_iter_next(&iterator, &name, &value)) {
		rows_add_perf_counter(reader_profile(reader), name, *(uint64_t *)value);
		if (process_part(reader))
			rows_add_perf_counter(reader->part->profile, name, *(uint64_t *)value);
	}
	g_hash_table_remove_all(reader->perf);
}

static void end_image(struct reader *reader, bool cut_off)
{
	if (cut_off && reader->state == READING)
		profile_warn(reader_profile(reader), 0, WARNING_INPUT,
		             "%s is cut off: it has no wall.end line, so rows may be missing",
		             reader->input_name);
	target_flush(reader->total);
	g_hash_table_remove_all(reader->threads);
	if (reader->part) {
		struct profile *part = reader->part->profile;
		g_clear_pointer(&reader->part, target_free);
		if (reader->process)
			add_process(part, reader->process);
		if (reader->options.take_part) {
			profile_estimate(part);
			reader->options.take_part(part, reader->options.context);
			g_ptr_array_remove(reader_profile(reader)->parts, part);
		}
	}
	reader->state = OUTSIDE;
	reader->process = NULL;
}

static struct process process_in(const struct fields *fields)
{
	const int mode = word_index(mode_names, MODES, TEXT(fields, mode));
	return (struct process){
	        .exe = TEXT(fields, exe),
	        .host = TEXT(fields, host),
	        .build = TEXT(fields, build),
	        .allocator = TEXT(fields, allocator),
	        .reason = HAS(fields, reason) ? TEXT(fields, reason) : "cut-off",
	        .stacks = TEXT(fields, stacks),
	        .pid = UNSIGNED(fields, pid),
	        .ppid = UNSIGNED(fields, ppid),
	        .start_ns = UNSIGNED(fields, start_ns),
	        .wall_ns = UNSIGNED(fields, wall_ns),
	        .cpu_ns = UNSIGNED(fields, cpu_ns),
	        .thread_ns = HAS(fields, thread_ns) ? UNSIGNED(fields, thread_ns)
	                                            : UNSIGNED(fields, wall_ns),
	        .threads = UNSIGNED(fields, threads),
	        .cores = UNSIGNED(fields, cores),
	        .snapshot = UNSIGNED(fields, snapshot),
	        .peak_rss_bytes = UNSIGNED(fields, rss_bytes),
	        .mode = mode < 0 ? MODE_SAMPLED : (enum mode)mode,
	        .complete = UNSIGNED(fields, complete),
	        .bypassed = UNSIGNED(fields, bypassed),
	};
}

static char *identity_of(const struct process *process)
{
	return g_strdup_printf("%" PRIu64 " %" PRIu64 " %s", process->pid, process->start_ns,
	                       process->host);
}

static void set_aside(struct reader *reader, char *identity, uint64_t number,
                      const char *first_line)
{
	const struct snapshot *rival = g_hash_table_lookup(reader->snapshots, identity);
	if (rival && rival->number >= number) {
		g_free(identity);
		return;
	}
	reader->aside = g_new(struct snapshot, 1);
	*reader->aside =
	        (struct snapshot){number, g_strdup(reader->input_name), g_string_new(first_line)};
	g_string_append_c(reader->aside->text, '\n');
	g_hash_table_replace(reader->snapshots, identity, reader->aside);
	reader->state = SETTING_ASIDE;
}

static void begin_image(struct reader *reader, const struct fields *fields, const char *line)
{
	const struct process process = process_in(fields);
	g_autofree char *identity = identity_of(&process);
	reader->state = SKIPPING;
	if (process.start_ns && g_hash_table_contains(reader->finals, identity)) {
		if (!process.snapshot)
			profile_warn(reader_profile(reader), 1, WARNING_INPUT, ALREADY_READ);
	} else if (process.snapshot && !reader->replaying) {
		set_aside(reader, g_steal_pointer(&identity), process.snapshot, line);
	} else {
		if (!reader->replaying)
			g_hash_table_remove(reader->snapshots, identity);
		g_hash_table_add(reader->finals, g_steal_pointer(&identity));
		reader->state = READING;
		reader->total->process = reader->process =
		        add_process(reader_profile(reader), &process);
		process_part(reader);
	}
}

/* A merged log lists its processes, but its rows can no longer be told apart. */
static void add_member(struct reader *reader, const struct fields *fields)
{
	const struct process process = process_in(fields);
	char *identity = identity_of(&process);
	g_hash_table_remove(reader->snapshots, identity);
	reader->known_members += !g_hash_table_add(reader->finals, identity) && process.start_ns;
	reader->members++;
	add_process(reader_profile(reader), &process);
	if (process_part(reader))
		add_process(reader->part->profile, &process);
}

/* Called at a merged log's first row. Returns whether all of it has been read before. */
static bool is_repeat(struct reader *reader)
{
	struct profile *profile = reader_profile(reader);
	const guint known = reader->known_members;
	reader->known_members = 0;
	if (known < reader->members) {
		profile_warn(profile, 0, WARNING_INPUT,
		             "%s holds %u processes that were already read, which now count twice",
		             reader->input_name, known);
		return false;
	}
	profile_warn(profile, known, WARNING_INPUT, ALREADY_READ);
	g_ptr_array_set_size(profile->processes, (gint)(profile->processes->len - known));
	if (reader->part) {
		struct profile *part = reader->part->profile;
		g_clear_pointer(&reader->part, target_free);
		g_ptr_array_remove(profile->parts, part);
	}
	reader->state = SKIPPING;
	return true;
}

static void add_headerless_time(struct profile *profile, const struct fields *fields)
{
	profile->headerless_ns = add_saturating(profile->headerless_ns, UNSIGNED(fields, total_ns));
	profile->headerless_logs += UNSIGNED(fields, count);
	profile->headerless_timed |= HAS(fields, mode);
}

static bool read_header(struct reader *reader, char *line, char *pairs, bool merged, GError **error)
{
	g_autofree char *copy = g_strdup(line);
	struct fields fields;
	const char *bad = fields_parse(pairs, &fields), *version = strstr(copy, " version=");
	const uint64_t major =
	        version ? g_ascii_strtoull(version + strlen(" version="), NULL, 10) : 0;
	if (major > LOG_VERSION)
		return FAIL(error,
		            "%s:%" PRIu64 ": log version %" PRIu64
		            " is newer than this wallprof reads (%d): upgrade wallprof",
		            reader->input_name, reader->line_number, major, LOG_VERSION);
	if (bad || !major)
		return FAIL(error, "%s:%" PRIu64 ": malformed header: %.60s", reader->input_name,
		            reader->line_number, bad ? bad : "no version");
	end_image(reader, true);
	reader->has_header = true;
	/* Headerless logs have no identity, so a merged log that holds some is never a repeat. */
	reader->members = merged && HAS(&fields, count);
	reader->known_members = 0;
	if (!merged) {
		begin_image(reader, &fields, copy);
		return true;
	}
	reader->state = READING;
	add_headerless_time(reader_profile(reader), &fields);
	if (process_part(reader))
		add_headerless_time(reader->part->profile, &fields);
	return true;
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
	end_image(reader, false);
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
		add_member(reader, &fields);
		return;
	}
	if (reader->known_members && is_repeat(reader))
		return;
	for (size_t i = 0; i < sizeof type->required && type->required[i]; i++) {
		if (!fields.present[type->required[i]]) {
			complain(reader, "missing key ", key_names[type->required[i]]);
			return;
		}
	}
	struct target *part = reader->options.split == SPLIT_THREAD ? thread_part(reader, &fields)
	                                                            : process_part(reader);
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
	else if (process_part(reader))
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
			return read_header(reader, record, pairs, *name == 'm', error);
		end_image(reader, true);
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
	end_image(reader, true);
	return reader->records;
}

bool reader_text(struct reader *reader, const char *input_name, const char *text, size_t size,
                 GError **error)
{
	g_autofree char *copy = memcpy(g_malloc0(size + PADDING), text, size);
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
