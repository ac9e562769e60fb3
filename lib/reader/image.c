#include "reader/image.h"

#include "profile/estimate.h"

#include <inttypes.h>
#include <string.h>

#define ALREADY_READ "a log of a process that was already read was skipped"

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

struct target *image_part(struct reader *reader)
{
	const struct process *process = reader->process;
	if (!reader->part && reader->options.split == SPLIT_PROCESS)
		reader->part =
		        add_part(reader, process ? g_strdup_printf("%s, pid %" PRIu64, process->exe,
		                                                   process->pid)
		                                 : g_strdup(reader->input_name));
	return reader->part;
}

struct target *image_thread_part(struct reader *reader, const struct fields *fields)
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

void image_end(struct reader *reader, bool cut_off)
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
	        .contended_ns = UNSIGNED(fields, contended_ns),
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
		image_part(reader);
	}
}

/* A merged log lists its processes, but its rows can no longer be told apart. */
void image_add_member(struct reader *reader, const struct fields *fields)
{
	const struct process process = process_in(fields);
	char *identity = identity_of(&process);
	g_hash_table_remove(reader->snapshots, identity);
	reader->known_members += !g_hash_table_add(reader->finals, identity) && process.start_ns;
	reader->members++;
	add_process(reader_profile(reader), &process);
	if (image_part(reader))
		add_process(reader->part->profile, &process);
}

bool image_is_repeat(struct reader *reader)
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

bool image_read_header(struct reader *reader, char *line, char *pairs, bool merged, GError **error)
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
	image_end(reader, true);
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
	if (image_part(reader))
		add_headerless_time(reader->part->profile, &fields);
	return true;
}
