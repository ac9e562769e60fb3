#include "reader/sources.h"

#include "reader/directory.h"
#include "reader/record_file.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

/* A pipe can be read only once, so it is not known whether it holds a merged log. */
enum { RANK_PLAIN, RANK_PIPE, RANK_MERGED };

static uint64_t rank_of(const char *path)
{
	struct stat status;
	if (g_str_equal(path, "-") || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return RANK_PIPE;
	gzFile file = gzopen(path, "rbe");
	if (!file)
		return RANK_PLAIN;
	char text[BUFSIZ];
	uint64_t rank = RANK_PLAIN;
	if (gzgets(file, text, sizeof text) && strstr(text, "wall.merged "))
		for (rank = RANK_MERGED;
		     gzgets(file, text, sizeof text) && strstr(text, "wall.member ");)
			rank++;
	gzclose(file);
	return rank;
}

static void source_free(void *data)
{
	struct source *source = data;
	EACH_VALUE (struct source_file, file, source->files)
		g_free(file->path);
	g_array_unref(source->files);
	g_free(source);
}

static GHashTable *table_of_stems(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* The file joins the source of its stem, or else starts one that is like `like`. */
static void add_file(GPtrArray *sources, GHashTable *stems, const char *path, struct source like)
{
	struct source_file file = {.path = g_strdup(path)};
	file.rotation = rotation_of(file.path);
	like.rank = rank_of(path);
	g_autofree char *stem = like.rank == RANK_PLAIN && file.rotation.stem_length
	                                ? g_strndup(path, file.rotation.stem_length)
	                                : NULL;
	struct source *source = stem ? g_hash_table_lookup(stems, stem) : NULL;
	if (!source) {
		like.files = g_array_new(false, false, sizeof file);
		source = g_memdup2(&like, sizeof like);
		g_ptr_array_add(sources, source);
	}
	if (stem)
		g_hash_table_insert(stems, g_steal_pointer(&stem), source);
	g_array_append_val(source->files, file);
}

static bool add_directory(GPtrArray *sources, const char *directory, size_t argument,
                          GError **error)
{
	g_autoptr(GPtrArray) paths = list_directory(directory, error);
	if (!paths)
		return false;
	g_autoptr(GHashTable) stems = table_of_stems();
	add_records_meant_for(directory, 0, paths);
	EACH (const char, path, paths)
		add_file(sources, stems, path,
		         (struct source){.argument = argument, .in_directory = true});
	return true;
}

static int older_file(const void *a, const void *b)
{
	return rotation_compare(&((const struct source_file *)a)->rotation,
	                        &((const struct source_file *)b)->rotation);
}

static int higher_rank(const void *left, const void *right)
{
	const struct source *a = *(void *const *)left, *b = *(void *const *)right;
	return COMPARE(b->rank, a->rank);
}

GPtrArray *list_sources(char *const *paths, GError **error)
{
	g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(source_free);
	g_autoptr(GHashTable) stems = table_of_stems();
	for (size_t i = 0; paths[i]; i++) {
		if (!g_file_test(paths[i], G_FILE_TEST_IS_DIR))
			add_file(sources, stems, paths[i], (struct source){.argument = i});
		else if (!add_directory(sources, paths[i], i, error))
			return NULL;
	}
	EACH (struct source, source, sources)
		g_array_sort(source->files, older_file);
	/* The sort is stable, so plain logs stay in the order that they were given. */
	g_ptr_array_sort(sources, higher_rank);
	return g_steal_pointer(&sources);
}
