/* Seeded round trips through the line format, and links in a record. */
#include "profile/write.h"
#include "reader/parse.h"
#include "reader/reader.h"
#include "reader/record_file.h"
#include "suites.h"

#include <math.h>
#include <string.h>

static uint64_t random_number(GRand *random)
{
	return ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >>
	       g_rand_int_range(random, 0, 64);
}

static char *random_name(GRand *random)
{
	static const char *const awkward[] = {"other", "allocation", "process", "%6Fther",
	                                      "a/b",   "%",          " ",       "wall.end"};
	if (g_rand_int_range(random, 0, 4) == 0)
		return g_strdup(awkward[g_rand_int_range(random, 0, COUNT_OF(awkward))]);
	char *name = g_strnfill((gsize)g_rand_int_range(random, 1, 12), 'x');
	for (char *at = name; *at; at++)
		*at = (char)g_rand_int_range(random, 1, 256);
	return name;
}

START_TEST(fields_come_back_as_they_were_written)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int i = 0; i < 5000; i++) {
		const uint64_t count = i ? random_number(random) : UINT64_MAX;
		const int64_t key =
		        i ? (int64_t)(random_number(random) * (i % 2 ? 1 : UINT64_MAX)) : INT64_MIN;
		const double real = ldexp(g_rand_double_range(random, -1, 1),
		                          g_rand_int_range(random, -4, 120));
		g_autofree char *name = random_name(random);
		char line[256] = "";
		struct line_writer out = LINE_WRITER(line);
		field_unsigned(&out, "count", count);
		field_signed(&out, "key", key);
		field_real(&out, "corrected_ns", real);
		field_text(&out, "name", name);

		struct fields fields;
		ck_assert(strtoull(line + strlen(" count="), NULL, 10) == count);
		ck_assert_ptr_null(fields_parse(line, &fields));
		ck_assert(UNSIGNED(&fields, count) == count && SIGNED(&fields, key) == key);
		ck_assert_double_eq_tol(REAL(&fields, corrected_ns), real,
		                        0.00051 + fabs(real) * 1e-12);
		ck_assert_str_eq(TEXT(&fields, name), name);
	}
}
END_TEST

START_TEST(a_tree_comes_back_as_it_was_written)
{
	g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
	g_autoptr(Profile) written = profile_new();
	for (int i = 0; i < 200; i++) {
		g_autofree char *name = random_name(random);
		struct node *node = profile_child(
		        written,
		        written->nodes
		                ->pdata[g_rand_int_range(random, 0, (gint32)written->nodes->len)],
		        name);
		node->kind = g_rand_boolean(random) ? KIND_STAGE : KIND_SCOPE;
		node->costs[ROLE_OWN].calls = random_number(random);
		node->costs[ROLE_BORROWED].bytes = random_number(random);
	}
	char buffer[100];
	g_autoptr(GString) log = g_string_new(NULL);
	struct line_writer out = string_writer(log, buffer, sizeof buffer);
	profile_write(written, &out);
	out.make_room(&out);

	struct reader *reader = reader_new(NULL);
	ck_assert(reader_text(reader, "round trip", log->str, log->len, NULL));
	g_autoptr(Profile) read = reader_finish(reader);
	ck_assert_uint_eq(read->warnings->len, 0);
	ck_assert_uint_eq(read->nodes->len, written->nodes->len);
	for (guint i = 1; i < read->nodes->len; i++) {
		const struct node *a = written->nodes->pdata[i], *b = read->nodes->pdata[i];
		g_autofree char *path = node_path(a, "\n"), *same_path = node_path(b, "\n");
		ck_assert_str_eq(path, same_path);
		ck_assert(a->kind == b->kind && a->costs[ROLE_OWN].calls == b->calls &&
		          a->costs[ROLE_BORROWED].bytes == b->bytes);
	}
}
END_TEST

START_TEST(a_bucket_is_within_a_sixteenth_of_its_values)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int i = 0; i < 5000; i++) {
		const uint64_t value = random_number(random),
		               floor = histogram_floor(histogram_bucket(value));
		ck_assert(floor <= value && value - floor <= floor / 16 &&
		          histogram_bucket(floor) == histogram_bucket(value));
	}
}
END_TEST

START_TEST(a_thread_is_read_only_where_it_is_aligned)
{
	static _Alignas(struct record) char bytes[2 * sizeof(struct record)];
	struct record *record = (struct record *)bytes;
	record->threads = (record_offset)(sizeof *record + (size_t)_i * RECORD_ALIGNMENT);
	record->ns_per_tick = 1;
	record_seal(record);
	g_auto(Leftover) leftover = {0};
	ck_assert(leftover_render(bytes, sizeof bytes, &leftover, NULL) == (_i == 0));
}
END_TEST

Suite *format_suite(void)
{
	Suite *suite = suite_create("format");
	TCase *tests = tcase_create("format");
	tcase_set_timeout(tests, 120);
	tcase_add_test(tests, fields_come_back_as_they_were_written);
	tcase_add_loop_test(tests, a_tree_comes_back_as_it_was_written, 1, 4);
	tcase_add_test(tests, a_bucket_is_within_a_sixteenth_of_its_values);
	tcase_add_loop_test(tests, a_thread_is_read_only_where_it_is_aligned, 0, 4);
	suite_add_tcase(suite, tests);
	return suite;
}
