#include "reader/reader.h"

#include "profile/estimate.h"
#include "reader/headerless.h"

#include <inttypes.h>
#include <string.h>

#define WARN(reader, count, ...) profile_warn((reader)->profile, count, WARNING_INPUT, __VA_ARGS__)
#define ALREADY_READ "a log of a process that was already read was skipped"

enum { COMPLAINTS_PER_INPUT = 5 };

struct snapshot {
	uint64_t number;
	const char *input_name;
	GString *text;
};

/* An image is skipped if it has no sink for the total. */
struct image {
	struct log_process *process; /* It is null in a merged log, and outside any log. */
	struct sink *total, *part;
	GHashTable *thread_parts;
	struct snapshot *snapshot;    /* The lines are set aside here. */
	guint members, known_members; /* These count until a merged log's rows begin. */
};

struct reader {
	struct read_options options;
	struct profile *profile;
	GHashTable *finals, *snapshots; /* Their keys are the identities of images. */
	GHashTable *function_names;
	bool replaying;

	const char *input_name;
	uint64_t line_number, records, complaints;
	bool has_header;
	struct image *image;   /* It is null between images. */
	struct image *outside; /* It takes the lines that are in no image. */
	GHashTable *perf;
	GArray *converted;
};

static void snapshot_free(void *snapshot)
{
	g_string_free(((struct snapshot *)snapshot)->text, true);
	g_free(snapshot);
}

static GHashTable *table_by_string(GDestroyNotify free_value)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

struct reader *reader_new(struct read_options options)
{
	const struct reader reader = {.options = options,
	                              .profile = profile_new(),
	                              .finals = table_by_string(NULL),
	                              .snapshots = table_by_string(snapshot_free),
	                              .function_names = table_by_string(g_free),
	                              .perf = table_by_string(g_free),
	                              .converted =
	                                      g_array_new(false, false, sizeof(struct log_line))};
	return g_memdup2(&reader, sizeof reader);
}

struct profile *reader_profile(struct reader *reader)
{
	return reader->profile;
}

void profile_finish(struct profile *profile)
{
	headerless_place_samples(profile);
	profile_estimate(profile);
}

static struct sink *add_sink(struct reader *reader, const struct image *image, char *part_title)
{
	struct profile *profile = part_title ? profile_new() : reader->profile;
	if (part_title) {
		profile->title = part_title;
		g_ptr_array_add(reader->profile->parts, profile);
	}
	struct sink *sink = sink_new(profile, &reader->options, reader->function_names);
	sink->process = image->process;
	return sink;
}

/* A thread's first line is its wall.thread, which makes a process of it for its part. */
static struct sink *thread_part(struct reader *reader, struct image *image,
                                const struct log_line *line)
{
	void *const index = GSIZE_TO_POINTER(line->thread_index.value);
	if (line->type != LOG_THREAD || g_hash_table_contains(image->thread_parts, index))
		return g_hash_table_lookup(image->thread_parts, index);
	const struct log_thread *thread = &line->thread;
	struct sink *part = add_sink(
	        reader, image,
	        g_strdup_printf("pid %" PRIu64 ", thread %" PRIu64 " (%s, tid %" PRIu64 ")",
	                        image->process->pid, thread->thread, thread->name, thread->tid));
	struct log_process *process = sink_add_process(part, image->process);
	process->wall_ns = process->thread_ns = thread->thread_ns;
	process->threads = thread->threads;
	process->cpu_ns = 0;
	process->complete = true;
	g_hash_table_insert(image->thread_parts, index, part);
	return part;
}

/* Returns the part that a line goes to besides the total, or null. */
static struct sink *part_for(struct reader *reader, struct image *image,
                             const struct log_line *line)
{
	const struct log_process *process = image->process;
	if (reader->options.split == SPLIT_THREAD && process && line->thread_index.present)
		return thread_part(reader, image, line);
	if (reader->options.split == SPLIT_PROCESS && !image->part)
		image->part = add_sink(
		        reader, image,
		        process ? g_strdup_printf("%s, pid %" PRIu64, process->exe, process->pid)
		                : g_strdup(reader->input_name));
	return image->part;
}

static struct image *image_new(void)
{
	struct image *image = g_new0(struct image, 1);
	image->thread_parts = g_hash_table_new_full(NULL, NULL, NULL, sink_free);
	return image;
}

static void image_end(struct reader *reader, struct image *image)
{
	struct profile *part = image->part ? image->part->profile : NULL;
	if (part && image->process)
		sink_add_process(image->part, image->process);
	g_clear_pointer(&image->total, sink_free);
	g_clear_pointer(&image->part, sink_free);
	g_hash_table_unref(image->thread_parts);
	g_free(image);
	if (part && reader->options.take_part) {
		profile_finish(part);
		reader->options.take_part(part, reader->options.context);
		g_ptr_array_remove(reader->profile->parts, part);
	}
}

static void cut_image_off(struct reader *reader)
{
	if (reader->image && reader->image->total)
		WARN(reader, 0, "%s is cut off: it has no wall.end line, so rows may be missing",
		     reader->input_name);
	if (reader->image)
		image_end(reader, g_steal_pointer(&reader->image));
}

static void complain(struct reader *reader, const char *problem)
{
	if (problem && reader->complaints++ < COMPLAINTS_PER_INPUT)
		WARN(reader, 0, "%s:%" PRIu64 ": malformed line skipped: %s", reader->input_name,
		     reader->line_number, problem);
	else if (problem)
		WARN(reader, 1, "%s: more malformed lines were skipped", reader->input_name);
}

static bool add_row(struct reader *reader, const struct log_line *line)
{
	struct image *image = reader->image ? reader->image : reader->outside;
	struct sink *part = part_for(reader, image, line);
	const char *problem = sink_add(image->total, line);
	complain(reader, problem);
	if (part && !problem)
		sink_add(part, line);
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

/* Fills in what an old or handwritten header may lack, and returns the image's identity. */
static char *complete_process(struct log_process *process)
{
	process->mode = mode_names[process_mode(process)];
	process->thread_ns = process->thread_ns ? process->thread_ns : process->wall_ns;
	process->reason = *process->reason ? process->reason : "cut-off";
	return g_strdup_printf("%" PRIu64 " %" PRIu64 " %s", process->pid, process->start_ns,
	                       process->host);
}

static void begin_process(struct reader *reader, struct log_line *line, const char *text)
{
	struct image *image = reader->image;
	const struct log_process *process = &line->process;
	g_autofree char *identity = complete_process(&line->process);
	const struct snapshot *rival = g_hash_table_lookup(reader->snapshots, identity);
	if (process->start_ns && g_hash_table_contains(reader->finals, identity)) {
		if (!process->snapshot)
			WARN(reader, 1, ALREADY_READ);
	} else if (!process->snapshot || reader->replaying) {
		if (!reader->replaying)
			g_hash_table_remove(reader->snapshots, identity);
		g_hash_table_add(reader->finals, g_steal_pointer(&identity));
		image->total = add_sink(reader, image, NULL);
		image->total->process = image->process = sink_add_process(image->total, process);
		part_for(reader, image, line);
	} else if (!rival || rival->number < process->snapshot) {
		image->snapshot = g_new(struct snapshot, 1);
		*image->snapshot = (struct snapshot){process->snapshot, reader->input_name,
		                                     g_string_new(text)};
		g_string_append_c(image->snapshot->text, '\n');
		g_hash_table_replace(reader->snapshots, g_steal_pointer(&identity),
		                     image->snapshot);
	}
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
	reader->has_header = true;
	reader->image = image_new();
	if (line->type == LOG_PROCESS) {
		begin_process(reader, line, text);
		return true;
	}
	reader->image->total = add_sink(reader, reader->image, NULL);
	/* Unlisted runs have no identity, so a merged log that holds some is never a repeat. */
	reader->image->members = line->merged.count ? 1 : 0;
	add_row(reader, line);
	return true;
}

static void note_member(struct reader *reader, struct image *image, struct log_process *member)
{
	char *identity = complete_process(member);
	g_hash_table_remove(reader->snapshots, identity);
	image->members++;
	if (!g_hash_table_add(reader->finals, identity) && member->start_ns)
		image->known_members++;
}

/* A merged log's rows cannot be told apart, so it is skipped only if all its members are known. */
static void skip_if_repeat(struct reader *reader, struct image *image)
{
	const guint known = image->known_members;
	GPtrArray *processes = reader->profile->processes;
	image->known_members = 0;
	if (known < image->members) {
		WARN(reader, 0,
		     "%s holds %u processes that were already read, which now count twice",
		     reader->input_name, known);
		return;
	}
	WARN(reader, known, ALREADY_READ);
	g_ptr_array_set_size(processes, (gint)(processes->len - known));
	struct profile *part = image->part ? image->part->profile : NULL;
	g_clear_pointer(&image->total, sink_free);
	g_clear_pointer(&image->part, sink_free);
	g_ptr_array_remove(reader->profile->parts, part);
}

static void read_row(struct reader *reader, struct image *image, char *pairs, struct log_line *line)
{
	g_autofree char *problem = parse_pairs(pairs, line);
	complain(reader, problem);
	if (problem)
		return;
	if (line->type == LOG_END && image->process) {
		image->process->complete = !line->end.complete.present || line->end.complete.value;
		image->process->reason = profile_string(reader->profile, line->end.reason);
	}
	if (line->type == LOG_MEMBER)
		note_member(reader, image, &line->member);
	else if (image->known_members)
		skip_if_repeat(reader, image);
	if (!image->total || line->type == LOG_END)
		return;
	if (headerless_convert(line, reader->converted))
		add_converted_rows(reader);
	else
		add_row(reader, line);
}

static bool read_record(struct reader *reader, char *record, bool whole, GError **error)
{
	struct log_line line;
	char *pairs;
	struct image *image = reader->image ? reader->image : reader->outside;
	if (image->snapshot && whole && !g_str_has_prefix(record, "wall.process "))
		g_string_append_c(g_string_append(image->snapshot->text, record), '\n');
	if (!parse_type(record, &line, &pairs) || line.type == LOG_CALIBRATION) {
		g_autofree char *problem =
		        image->total ? headerless_read(record, reader->perf, reader->converted)
		                     : NULL;
		complain(reader, problem);
		add_converted_rows(reader);
		return true;
	}
	reader->records++;
	if (line.type == LOG_PROCESS || line.type == LOG_MERGED) {
		cut_image_off(reader);
		if (!whole)
			WARN(reader, 0, "%s is cut off in a header", reader->input_name);
		return !whole || read_header(reader, record, pairs, &line, error);
	}
	/* A last line without its newline may have lost digits. */
	if (!whole && reader->image && !(line.type == LOG_END && strstr(pairs, " reason=")))
		return true;
	if (image->total)
		read_row(reader, image, pairs, &line);
	if (line.type == LOG_END && reader->image)
		image_end(reader, g_steal_pointer(&reader->image));
	return true;
}

void reader_begin(struct reader *reader, const char *input_name)
{
	reader->input_name = profile_string(reader->profile, input_name);
	reader->line_number = reader->records = reader->complaints = 0;
	reader->has_header = false;
	reader->outside = image_new();
	reader->outside->total = add_sink(reader, reader->outside, NULL);
}

bool reader_line(struct reader *reader, char *text, bool whole, GError **error)
{
	static const char blanks_and_byte_order_mark[] = " \t\xef\xbb\xbf";
	reader->line_number++;
	text = g_strchomp(text + (*text == 'w' ? 0 : strspn(text, blanks_and_byte_order_mark)));
	char *record = find_record(text);
	const bool is_counter = !record && g_str_has_prefix(text, "perf ");
	if (!whole && (record || is_counter) && !reader->image && !reader->has_header)
		WARN(reader, 0, "%s may be cut off: its last line has no newline",
		     reader->input_name);
	if (record)
		return read_record(reader, record, whole, error);
	g_autofree char *problem = headerless_read(text, reader->perf, reader->converted);
	complain(reader, problem);
	return true;
}

uint64_t reader_end(struct reader *reader)
{
	cut_image_off(reader);
	reader->records += g_hash_table_size(reader->perf);
	headerless_end(reader->perf, reader->records && !reader->has_header, reader->converted);
	add_converted_rows(reader);
	g_hash_table_remove_all(reader->perf);
	image_end(reader, reader->outside);
	return reader->records;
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

struct profile *reader_finish(struct reader *reader)
{
	g_autoptr(GPtrArray) snapshots = sorted_values(reader->snapshots, NULL);
	struct profile *profile = reader->profile;
	reader->replaying = true;
	EACH (const struct snapshot, snapshot, snapshots)
		reader_text(reader, snapshot->input_name, snapshot->text, NULL);
	if (!reader->options.raw)
		profile_finish(profile);
	EACH (struct profile, part, profile->parts)
		profile_finish(part);

	GHashTable *const tables[] = {reader->finals, reader->snapshots, reader->function_names,
	                              reader->perf};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		g_hash_table_unref(tables[i]);
	g_array_unref(reader->converted);
	g_free(reader);
	return profile;
}
