/* Merging is addition: seeded logs, merged in any order and grouping, give the sum of the last log
 * of each run. */
#include "reader/directory.h"
#include "reader/load.h"
#include "suites.h"

#include <glib/gstdio.h>
#include <inttypes.h>

enum { SEEDS = 16, MOST_RUNS = 8, WEIGHT = 64, LOOK_NS = 100000 };

struct figures {
	uint64_t runs, wall_ns, calls, work_ns, allocations, allocator_ns;
};

struct trial {
	GRand *random;
	char *directory;
	guint files;
	bool is_observed; /* One method gives the time of a whole profile. */
};

static uint64_t pick(const struct trial *trial, guint low, guint high)
{
	return (uint64_t)g_rand_int_range(trial->random, (gint32)low, (gint32)high + 1);
}

static const char *new_path(struct trial *trial)
{
	g_autofree char *path = g_strdup_printf("%s/%u.log", trial->directory, trial->files++);
	return g_intern_string(path);
}

/* Each sample stands for exactly WEIGHT calls, and the ticks cover the whole run and have many
 * hits, so the right estimate is a plain product. */
static struct figures write_log(struct trial *trial, const char *path, guint pid, guint snapshot)
{
	const bool is_observed = trial->is_observed;
	const uint64_t looks = pick(trial, 5000, 20000), hits = pick(trial, 200, 900);
	const uint64_t samples = pick(trial, 1000, 9000),
	               sampled_ns = samples * pick(trial, 20, 90);
	const struct figures run = {.runs = 1,
	                            .wall_ns = looks * LOOK_NS,
	                            .calls = pick(trial, 1, 1000),
	                            .work_ns = looks * LOOK_NS / 2,
	                            .allocations = samples * WEIGHT,
	                            .allocator_ns =
	                                    is_observed ? hits * LOOK_NS : sampled_ns * WEIGHT};
	g_autoptr(GString) log = g_string_new(NULL);
	g_string_printf(log,
	                "wall.process version=1 pid=%u start_ns=%u snapshot=%u host=a mode=sampled "
	                "threads=1 wall_ns=%" PRIu64 "\nwall.thread thread=0 thread_ns=%" PRIu64,
	                pid, pid, snapshot, run.wall_ns, run.wall_ns);
	if (is_observed)
		g_string_append_printf(log,
		                       " looks=%" PRIu64 " watched_ns=%" PRIu64 " cpu_ns=%" PRIu64,
		                       looks, run.wall_ns, run.wall_ns);
	g_string_append_printf(
	        log,
	        "\nwall.profile stage=process bucket=other kind=scope calls=1 thread=0 "
	        "exclusive_ns=%" PRIu64 " inclusive_ns=%" PRIu64 "\n"
	        "wall.profile stage=work bucket=other kind=stage thread=0 calls=%" PRIu64
	        " exclusive_ns=%" PRIu64 " inclusive_ns=%" PRIu64 " allocations=%" PRIu64 "\n"
	        "wall.sample stage=work bucket=allocation op=malloc thread=0 weight=%d"
	        " events=%" PRIu64 " samples=%" PRIu64 " corrected_ns=%" PRIu64 "\n",
	        run.wall_ns - run.work_ns, run.wall_ns, run.calls, run.work_ns, run.work_ns,
	        run.allocations, WEIGHT, run.allocations, samples, sampled_ns);
	if (is_observed)
		g_string_append_printf(
		        log,
		        "wall.observed stage=work bucket=other thread=0 hits=%" PRIu64
		        " allocator_ns=%" PRIu64 " squares_ns2=%" PRIu64 "\n",
		        hits, run.allocator_ns, run.allocator_ns * LOOK_NS);
	g_string_append_printf(log, "wall.end pid=%u complete=%d reason=%s\n", pid, !snapshot,
	                       snapshot ? "snapshot" : "exit");
	ck_assert(
	        g_file_set_contents_full(path, log->str, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
	return run;
}

static void insert_anywhere(const struct trial *trial, GPtrArray *paths, const char *path)
{
	g_ptr_array_insert(paths, (gint)pick(trial, 0, paths->len), (char *)path);
}

/* A run leaves some snapshots, a final log, or both. A snapshot may be given twice. */
static void add_run(struct trial *trial, guint pid, GPtrArray *paths, struct figures *sum)
{
	const guint snapshots = (guint)pick(trial, 0, 2);
	const bool has_final = !snapshots || g_rand_boolean(trial->random);
	struct figures last = {0};
	for (guint i = 1; i <= snapshots + has_final; i++) {
		const char *path = new_path(trial);
		last = write_log(trial, path, pid, i <= snapshots ? i : 0);
		for (uint64_t copies = i <= snapshots ? pick(trial, 1, 2) : 1; copies; copies--)
			insert_anywhere(trial, paths, path);
	}
	sum->runs += last.runs;
	sum->wall_ns += last.wall_ns;
	sum->calls += last.calls;
	sum->work_ns += last.work_ns;
	sum->allocations += last.allocations;
	sum->allocator_ns += last.allocator_ns;
}

static void check_sum(GPtrArray *paths, const struct figures *sum)
{
	g_autoptr(GPtrArray) arguments = g_ptr_array_copy(paths, NULL, NULL);
	g_ptr_array_add(arguments, NULL);
	g_autoptr(Profile) profile =
	        profile_load((char **)arguments->pdata, (struct read_options){0}, NULL);
	ck_assert_ptr_nonnull(profile);
	const struct node *work = profile_child(profile, profile->root, "work");
	ck_assert_uint_eq(profile->processes->len, sum->runs);
	ck_assert_uint_eq(profile->wall_ns, sum->wall_ns);
	ck_assert_uint_eq(profile->allocations, sum->allocations);
	ck_assert_uint_eq(work->calls, sum->calls);
	ck_assert_double_eq_tol(work->inclusive.value, (double)sum->work_ns, 1);
	ck_assert_double_eq_tol(profile->allocator.best.value, (double)sum->allocator_ns, 1);
}

/* Replaces some of the logs with their merged log. */
static void merge_some(struct trial *trial, GPtrArray *paths)
{
	g_autofree char *tool = g_build_filename(g_getenv("BUILD"), "sanitized/wallprof", NULL);
	const char *merged = new_path(trial);
	g_autoptr(GPtrArray) group = g_ptr_array_new();
	for (uint64_t count = pick(trial, MIN(2, paths->len), MIN(5, paths->len)); count; count--)
		g_ptr_array_add(group, g_ptr_array_remove_index(
		                               paths, (guint)pick(trial, 0, paths->len - 1)));
	const char *repeat = group->pdata[0];
	insert_anywhere(trial, group, repeat);

	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, tool, "merge", "-o", merged, NULL);
	EACH (const char, path, group)
		g_strv_builder_add(builder, path);
	g_auto(GStrv) command = g_strv_builder_end(builder);
	int status = -1;
	g_spawn_sync(NULL, command, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL, NULL,
	             &status, NULL);
	ck_assert_int_eq(status, 0);
	insert_anywhere(trial, paths, merged);
}

START_TEST(any_grouping_gives_the_sum)
{
	g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
	g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
	struct trial trial = {.random = random, .directory = directory, .is_observed = _i % 2};
	g_autoptr(GPtrArray) originals = g_ptr_array_new();
	struct figures sum = {0};
	for (guint pid = (guint)pick(&trial, 2, MOST_RUNS); pid; pid--)
		add_run(&trial, pid, originals, &sum);
	check_sum(originals, &sum);

	g_autoptr(GPtrArray) paths = g_ptr_array_copy(originals, NULL, NULL);
	while (paths->len > 1) {
		merge_some(&trial, paths);
		check_sum(paths, &sum);
		/* The logs that were merged add nothing when they are given as well. */
		g_autoptr(GPtrArray) with_repeats = g_ptr_array_copy(paths, NULL, NULL);
		EACH (const char, path, originals)
			insert_anywhere(&trial, with_repeats, path);
		check_sum(with_repeats, &sum);
	}
	g_autoptr(GPtrArray) files = list_directory(directory, NULL);
	EACH (const char, file, files)
		g_remove(file);
	g_rmdir(directory);
}
END_TEST

Suite *merge_suite(void)
{
	Suite *suite = suite_create("merge");
	TCase *tests = tcase_create("merge");
	tcase_set_timeout(tests, 120);
	tcase_add_loop_test(tests, any_grouping_gives_the_sum, 0, SEEDS);
	suite_add_tcase(suite, tests);
	return suite;
}
