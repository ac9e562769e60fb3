#include "reader/reader.h"

#include "reader/headerless.h"
#include "reader/image.h"

#include <inttypes.h>
#include <string.h>

#define WARN(reader, count, ...)                                                                   \
	profile_warn((reader)->to.profile, count, PROBLEM_INPUT, __VA_ARGS__)

enum { COMPLAINTS_PER_INPUT = 5 };

/* A log with neither an image nor a snapshot is a repeat, and is skipped. */
struct open_log {
	const char *input_name;
	uint64_t pid, start_ns;
	struct image *image;
	struct snapshot *snapshot; /* The lines are set aside here. */
	bool is_merged;
	guint members, known_members; /* These count until a merged log's rows begin. */
};

struct reader {
	struct destination to;
	struct expansion expansion;
	struct ledger ledger;
	uint64_t records;
	const struct snapshot *replaying;

	const char *input_name;
	uint64_t line_number, complaints, records_before;
	bool is_headerless;
	GTree *open_logs;         /* Each struct open_log is its own key. */
	struct open_log *current; /* It is null between logs. */
	struct image *outside;    /* It takes the headerless lines that are in no log. */
	GHashTable *perf;
	GArray *converted;
};

static GHashTable *table_by_string(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static int log_order(const void *left, const void *right)
{
	const struct open_log *a = left, *b = right;
	if (a->is_merged != b->is_merged)
		return COMPARE(a->is_merged, b->is_merged);
	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->start_ns, b->start_ns);
}

struct reader *reader_new(struct read_options options)
{
	struct reader *reader = g_new(struct reader, 1);
	struct profile *profile = profile_new();
	*reader = (struct reader){
	        .to = {profile, profile_open(profile), options, table_by_string(),
	               &reader->expansion},
	        .expansion = {.refuse = options.refuse, .strata = g_hash_table_new(NULL, NULL)},
	        .ledger = ledger_new(),
	        .open_logs = g_tree_new(log_order),
	        .perf = table_by_string(),
	        .converted = g_array_new(false, false, sizeof(struct log_line))};
	return reader;
}

struct profile *reader_profile(struct reader *reader)
{
	return reader->to.profile;
}

uint64_t reader_records(const struct reader *reader)
{
	return reader->records;
}

bool reader_is_in_log(const struct reader *reader)
{
	return g_tree_nnodes(reader->open_logs);
}

void profile_finish(struct profile *profile)
{
	headerless_estimate(profile);
}

static void end_image(struct reader *reader, struct image *image, bool keeps_part)
{
	const struct read_options *options = &reader->to.options;
	struct profile *part = image_end(image);
	if (part && keeps_part && options->take_part) {
		profile_finish(part);
		options->take_part(part, options->context);
	}
	/* Only a merged log's part is not kept, and no other can have begun since that did. */
	GPtrArray *parts = reader->to.profile->parts;
	if (part && options->take_part)
		profile_free(part);
	else if (part && !keeps_part)
		g_ptr_array_remove_index(parts, parts->len - 1);
}

static void close_log(struct reader *reader, struct open_log *log)
{
	/* The merged log of nothing but snapshots is empty, and must not pass for a run. */
	if (log->image)
		end_image(reader, log->image, !log->is_merged || log->members);
	if (log->snapshot)
		ledger_add_snapshot(&reader->ledger, log->snapshot);
	if (reader->current == log)
		reader->current = NULL;
	g_tree_remove(reader->open_logs, log);
	g_free(log);
}

static void cut_off(struct reader *reader, struct open_log *log)
{
	if (log->image)
		WARN(reader, 0, "%s is cut off: it has no wall.end line, so rows may be missing",
		     log->input_name);
	close_log(reader, log);
}

/* A merged log has no pid, so nothing can resume it. */
static void suspend(struct reader *reader)
{
	if (reader->current && reader->current->is_merged)
		cut_off(reader, reader->current);
	reader->current = NULL;
}

static struct open_log *find_log(const struct reader *reader, uint64_t pid, uint64_t start_ns)
{
	return g_tree_lookup(reader->open_logs,
	                     &(struct open_log){.pid = pid, .start_ns = start_ns});
}

/* Returns the open log of the process that started last, or null. */
static struct open_log *find_latest_log(const struct reader *reader, uint64_t pid)
{
	GTreeNode *next = g_tree_upper_bound(
	        reader->open_logs, &(struct open_log){.pid = pid, .start_ns = UINT64_MAX});
	GTreeNode *node = next ? g_tree_node_previous(next) : g_tree_node_last(reader->open_logs);
	struct open_log *log = node ? g_tree_node_value(node) : NULL;
	return log && log->pid == pid ? log : NULL;
}

static void warn_of_repeats(struct reader *reader, uint64_t count)
{
	profile_warn(reader->to.profile, count, PROBLEM_REPEAT,
	             "a log of a process that was already read was skipped");
}

static void complain(struct reader *reader, const char *problem)
{
	if (problem && reader->complaints++ < COMPLAINTS_PER_INPUT)
		WARN(reader, 0, "%s:%" PRIu64 ": malformed line skipped: %s", reader->input_name,
		     reader->line_number, problem);
	else if (problem)
		WARN(reader, 1, "%s: more malformed lines were skipped", reader->input_name);
}

void reader_note_gap(struct reader *reader, const char *cause)
{
	if (reader->current)
		WARN(reader, 0, "%s may lack rows: %s", reader->input_name, cause);
}

static void note_missing_start(struct reader *reader)
{
	reader->is_headerless = false;
	WARN(reader, 0,
	     "%s has rows of a log whose start is missing, as after a rotation: without their "
	     "wall.process line they were skipped",
	     reader->input_name);
}

/* Returns null if the lines are being skipped or set aside. */
static struct image *current_image(const struct reader *reader)
{
	return reader->current ? reader->current->image : reader->outside;
}

static bool add_row(struct reader *reader, const struct log_line *line)
{
	const char *problem = image_add(current_image(reader), line);
	complain(reader, problem);
	return !problem;
}

/* The first row of a converted line is the one that can be malformed. */
static void add_converted_rows(struct reader *reader)
{
	EACH_VALUE (const struct log_line, line, reader->converted)
		if (!add_row(reader, line))
			break;
	g_array_set_size(reader->converted, 0);
}

static void set_aside(const struct open_log *log, const char *record)
{
	if (log && log->snapshot)
		g_string_append_c(g_string_append(log->snapshot->text, record), '\n');
}

/* Fills in what an old or handwritten header may lack. */
static void complete_process(struct log_process *process)
{
	process->mode = mode_names[process_mode(process)];
	process->thread_ns = process->thread_ns ? process->thread_ns : process->wall_ns;
	process->reason = *process->reason ? process->reason : "cut-off";
}

static struct open_log *begin_log(struct reader *reader, struct open_log log)
{
	log.input_name = reader->input_name;
	reader->is_headerless = false;
	reader->current = g_memdup2(&log, sizeof log);
	g_tree_insert(reader->open_logs, reader->current, reader->current);
	return reader->current;
}

static void begin_process(struct reader *reader, struct log_process *process, const char *text)
{
	/* An image writes one log at a time, so its earlier one will not go on. */
	struct open_log *earlier = find_log(reader, process->pid, process->start_ns);
	if (earlier)
		cut_off(reader, earlier);
	struct open_log *log = begin_log(
	        reader, (struct open_log){.pid = process->pid, .start_ns = process->start_ns});
	complete_process(process);
	if ((process->snapshot || process->image_start_ns) && !reader->replaying)
		log->snapshot = snapshot_new(process, reader->input_name);
	else if (ledger_add_final(&reader->ledger, process))
		log->image = image_new(&reader->to, reader->input_name, process,
		                       reader->replaying ? reader->replaying->superseded
		                                         : (struct superseded){0});
	else
		warn_of_repeats(reader, 1);
	set_aside(log, text);
}

static void begin_merged(struct reader *reader, const struct log_line *line)
{
	/* Unlisted runs have no identity, so a merged log that holds some is never a repeat. */
	begin_log(reader,
	          (struct open_log){.image = image_new(&reader->to, reader->input_name, NULL,
	                                               (struct superseded){0}),
	                            .is_merged = true,
	                            .members = line->merged.count || line->merged.total_ns});
	add_row(reader, line);
}

static bool read_header(struct reader *reader, char *record, char *pairs, struct log_line *line,
                        GError **error)
{
	/* The version is read first, since the rest of a newer header may not parse. */
	g_autofree char *text = g_strdup(record);
	const char *key = strstr(text, " version=");
	const uint64_t version = key ? g_ascii_strtoull(key + strlen(" version="), NULL, 10) : 0;
	g_autofree char *problem = version ? parse_pairs(pairs, line) : g_strdup("no version");
	if (version > LOG_VERSION)
		return FAIL(error,
		            "%s:%" PRIu64 ": log version %" PRIu64
		            " is newer than this wallprof reads (%d): upgrade wallprof",
		            reader->input_name, reader->line_number, version, LOG_VERSION);
	if (problem)
		return FAIL(error, "%s:%" PRIu64 ": malformed header: %s", reader->input_name,
		            reader->line_number, problem);
	if (line->type == LOG_PROCESS)
		begin_process(reader, &line->process, text);
	else
		begin_merged(reader, line);
	return true;
}

static void read_resume(struct reader *reader, char *pairs, struct log_line *line)
{
	g_autofree char *problem = parse_pairs(pairs, line);
	complain(reader, problem);
	if (!problem)
		reader->current = find_log(reader, line->resume.pid, line->resume.start_ns);
}

static void note_member(struct reader *reader, struct open_log *log,
                        const struct log_process *member)
{
	log->members++;
	log->known_members += ledger_add_final(&reader->ledger, member) ? 0 : 1;
}

/* A merged log's rows cannot be told apart, so it counts whole or not at all. */
static bool skip_repeat(struct reader *reader, struct open_log *log, GError **error)
{
	const guint known = log->known_members;
	GPtrArray *processes = reader->to.profile->processes;
	log->known_members = 0;
	if (known < log->members)
		return FAIL(
		        error,
		        "%s shares %u of its processes with another input, and a merged log "
		        "cannot be split: give only one of them, or the logs they were made from",
		        reader->input_name, known);
	warn_of_repeats(reader, known);
	g_ptr_array_set_size(processes, (gint)(processes->len - known));
	end_image(reader, g_steal_pointer(&log->image), false);
	return true;
}

static void read_row(struct reader *reader, char *pairs, struct log_line *line)
{
	struct open_log *log = reader->current;
	g_autofree char *problem = parse_pairs(pairs, line);
	complain(reader, problem);
	if (problem)
		return;
	if (line->type == LOG_MEMBER)
		complete_process(&line->member);
	if (log && log->is_merged && line->type == LOG_MEMBER)
		note_member(reader, log, &line->member);
	if (!current_image(reader))
		return;
	if (headerless_convert(line, reader->converted))
		add_converted_rows(reader);
	else if (log)
		add_row(reader, line);
	else
		note_missing_start(reader);
}

/* Logs that were written to one pipe without wall.resume show by an end that is out of place. */
static void read_end(struct reader *reader, char *record, char *pairs, struct log_line *line)
{
	g_autofree char *text = g_strdup(record);
	g_autofree char *problem = parse_pairs(pairs, line);
	complain(reader, problem);
	struct open_log *log = reader->current;
	if (!problem && line->end.pid && (!log || log->pid != line->end.pid))
		log = find_latest_log(reader, line->end.pid);
	if (log != reader->current)
		WARN(reader, 0,
		     "%s has logs of several processes interleaved, so rows may be missing or "
		     "counted for the wrong one: give each process its own file",
		     reader->input_name);
	if (!log) {
		note_missing_start(reader);
		return;
	}
	if (log->image && !problem)
		image_add(log->image, line);
	set_aside(log, text);
	close_log(reader, log);
}

static void read_unknown(struct reader *reader, char *record)
{
	if (!current_image(reader))
		return;
	g_autofree char *problem = headerless_read(record, reader->perf, reader->converted);
	complain(reader, problem);
	add_converted_rows(reader);
}

static bool read_record(struct reader *reader, char *record, bool whole, GError **error)
{
	struct log_line line;
	char *pairs;
	if (!parse_type(record, &line, &pairs) || line.type == LOG_CALIBRATION) {
		if (whole)
			set_aside(reader->current, record);
		read_unknown(reader, record);
		return true;
	}
	reader->records++;
	if (line.type == LOG_PROCESS || line.type == LOG_MERGED) {
		suspend(reader);
		if (!whole)
			WARN(reader, 0, "%s is cut off in a header", reader->input_name);
		return !whole || read_header(reader, record, pairs, &line, error);
	}
	/* A last line without its newline may have lost digits. */
	if (!whole && reader->current && !(line.type == LOG_END && strstr(pairs, " reason=")))
		return true;
	if (line.type != LOG_MEMBER && reader->current && reader->current->known_members &&
	    !skip_repeat(reader, reader->current, error))
		return false;
	if (line.type == LOG_RESUME) {
		suspend(reader);
		read_resume(reader, pairs, &line);
	} else if (line.type == LOG_END) {
		read_end(reader, record, pairs, &line);
	} else if (current_image(reader)) {
		read_row(reader, pairs, &line);
	} else {
		set_aside(reader->current, record);
	}
	return true;
}

void reader_continue(struct reader *reader, const char *input_name)
{
	reader->input_name = profile_string(reader->to.profile, input_name);
	reader->expansion.input_name = reader->input_name;
	reader->line_number = reader->complaints = 0;
}

void reader_begin(struct reader *reader, const char *input_name)
{
	reader_continue(reader, input_name);
	reader->records_before = reader->records;
	reader->is_headerless = true;
	reader->outside = image_new(&reader->to, reader->input_name, NULL, (struct superseded){0});
}

bool reader_line(struct reader *reader, char *text, bool whole, GError **error)
{
	reader->line_number++;
	reader->expansion.input_bytes += reader->replaying ? 0 : strlen(text);
	text = g_strchomp(skip_blanks(text));
	char *record = find_record(text);
	const bool is_counter = !record && g_str_has_prefix(text, "perf ");
	if (!whole && (record || is_counter) && reader->is_headerless)
		WARN(reader, 0, "%s may be cut off: its last line has no newline",
		     reader->input_name);
	if (record)
		return read_record(reader, record, whole, error);
	g_autofree char *problem = headerless_read(text, reader->perf, reader->converted);
	complain(reader, problem);
	return true;
}

void reader_end(struct reader *reader)
{
	for (GTreeNode *first; (first = g_tree_node_first(reader->open_logs));)
		cut_off(reader, g_tree_node_value(first));
	reader->records += g_hash_table_size(reader->perf);
	headerless_end(reader->perf,
	               reader->records > reader->records_before && reader->is_headerless,
	               reader->converted);
	add_converted_rows(reader);
	g_hash_table_remove_all(reader->perf);
	end_image(reader, reader->outside, true);
}

bool reader_text(struct reader *reader, const char *input_name, const GString *log, GError **error)
{
	g_autofree char *copy = g_strndup(log->str, log->len);
	bool ok = true;
	reader_begin(reader, input_name);
	for (char *rest = copy; ok && rest && *rest;) {
		char *text = strsep(&rest, "\n");
		ok = reader_line(reader, text, rest != NULL, error);
	}
	reader_end(reader);
	return ok;
}

void reader_take_snapshots(struct reader *reader, snapshot_taker *take, void *context)
{
	g_autoptr(GPtrArray) snapshots = ledger_take_snapshots(&reader->ledger);
	EACH (struct snapshot, snapshot, snapshots) {
		g_autoptr(GString) text = ledger_text(&reader->ledger, snapshot);
		take(snapshot, text, context);
	}
}

static void replay(const struct snapshot *snapshot, const GString *text, void *data)
{
	struct reader *reader = data;
	reader->replaying = snapshot;
	reader_text(reader, snapshot->input_name, text, NULL);
}

struct profile *reader_finish(struct reader *reader)
{
	reader_take_snapshots(reader, replay, reader);
	struct profile *profile = profile_close(reader->to.total);
	expansion_check_frames(&reader->expansion, profile);
	if (!reader->to.options.raw)
		profile_finish(profile);
	EACH (struct profile, part, profile->parts)
		profile_finish(part);

	ledger_deinit(&reader->ledger);
	g_hash_table_unref(reader->to.function_names);
	g_hash_table_unref(reader->perf);
	g_hash_table_unref(reader->expansion.strata);
	g_tree_unref(reader->open_logs);
	g_array_unref(reader->converted);
	g_free(reader);
	return profile;
}
