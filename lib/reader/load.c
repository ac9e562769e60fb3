#include "reader/load.h"

#include "reader/record_file.h"
#include "reader/sources.h"
#include "reader/text_file.h"

#include <string.h>

struct loading {
	struct reader *reader;
	struct feeder *feeder;
};

static enum outcome read_record(struct loading *loading, const char *path, GError **error)
{
	g_auto(RecordFile) file = {0};
	if (!record_file_load(path, &file, error))
		return NOT_A_LOG;
	return !file.log || reader_text(loading->reader, path, file.log, error) ? READ : FAILED;
}

static enum outcome read_file(struct loading *loading, struct text_file file, GError **error)
{
	return g_str_has_suffix(file.path, RECORD_SUFFIX) ? read_record(loading, file.path, error)
	                                                  : feed_file(loading->feeder, file, error);
}

/* Only a file whose name is wallprof's own is worth a warning if it is not a log. */
static bool is_own_name(const struct source_file *file)
{
	return g_str_has_suffix(file->path, RECORD_SUFFIX) ||
	       (file->rotation.stem_length && strstr(file->path, "/wallprof."));
}

/* A source that was named has to hold a log, though some of its rotations may not. */
static bool read_source(struct loading *loading, const struct source *source, bool was_found,
                        GError **error)
{
	const struct source_file *last =
	        &g_array_index(source->files, struct source_file, source->files->len - 1);
	if (was_found && source->files->len == 1 &&
	    !g_file_test(last->path, G_FILE_TEST_IS_REGULAR))
		return true;
	bool has_log = false;
	EACH_VALUE (const struct source_file, file, source->files) {
		const struct text_file text = {
		        .path = file->path,
		        .must_look_like_log = was_found && !file->rotation.stem_length,
		        .is_continued = file < last &&
		                        rotation_follows(&file->rotation, &file[1].rotation)};
		g_autoptr(GError) problem = NULL;
		const enum outcome outcome = read_file(loading, text, &problem);
		has_log |= outcome == READ;
		if (outcome == FAILED || (!was_found && !has_log && file == last))
			return FAIL(error, "%s", problem->message);
		if (problem && was_found && is_own_name(file))
			profile_warn(reader_profile(loading->reader), 0, PROBLEM_INPUT, "%s",
			             problem->message);
	}
	return true;
}

static bool check_directories(struct reader *reader, char *const *paths, const bool *has_records,
                              GError **error)
{
	const GPtrArray *warnings = reader_profile(reader)->warnings;
	for (size_t i = 0; paths[i]; i++)
		if (!has_records[i] && g_file_test(paths[i], G_FILE_TEST_IS_DIR))
			return FAIL(error, "%s holds no wallprof logs%s%s", paths[i],
			            warnings->len ? ": " : "",
			            warnings->len ? ((struct warning *)warnings->pdata[0])->text
			                          : "");
	return true;
}

bool reader_load(struct reader *reader, char *const *paths, struct read_options options,
                 GError **error)
{
	g_autoptr(GPtrArray) sources = list_sources(paths, error);
	if (!sources)
		return false;
	g_autofree bool *has_records = g_new0(bool, g_strv_length((char **)paths));
	struct loading loading = {reader, feeder_new(reader)};
	bool ok = true;
	for (guint i = 0; ok && i < sources->len; i++) {
		const struct source *source = sources->pdata[i];
		const uint64_t before = reader_records(reader);
		ok = read_source(&loading, source, source->in_directory || options.lenient, error);
		has_records[source->argument] |= reader_records(reader) > before;
		if (options.progress)
			options.progress(i + 1, sources->len);
	}
	feeder_free(loading.feeder);
	return ok && check_directories(reader, paths, has_records, error);
}

struct profile *profile_load(char *const *paths, struct read_options options, GError **error)
{
	struct reader *reader = reader_new(options);
	const bool ok = reader_load(reader, paths, options, error);
	g_autoptr(Profile) profile = reader_finish(reader);
	return ok ? g_steal_pointer(&profile) : NULL;
}
