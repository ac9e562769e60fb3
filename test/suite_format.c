/* Seeded round trips through the line format, the manual against the schema, and links in a record.
 */
#include "profile/write.h"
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

static struct log_line written_and_read(enum log_type type, const void *written, GString **text)
{
	struct writer out = string_writer();
	struct log_line line;
	char *pairs;
	log_write(&(struct log_writer){&out, IN_OWN_LOG}, type, written);
	*text = string_writer_end(&out);
	ck_assert(parse_type(g_strchomp((*text)->str), &line, &pairs) && line.type == type);
	ck_assert_ptr_null(parse_pairs(pairs, &line));
	return line;
}

START_TEST(values_come_back_as_they_were_written)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int i = 0; i < 5000; i++) {
		g_autofree char *name = random_name(random);
		const uint64_t count = i ? random_number(random) : UINT64_MAX;
		const int64_t key =
		        i ? (int64_t)(random_number(random) * (i % 2 ? 1 : UINT64_MAX)) : INT64_MIN;
		const double real = ldexp(g_rand_double_range(random, -1, 1),
		                          g_rand_int_range(random, -4, 120));
		g_autoptr(GString) first = NULL;
		g_autoptr(GString) second = NULL;
		const struct log_counter counter =
		        written_and_read(LOG_COUNTER,
		                         &(struct log_counter){.name = name,
		                                               .key = {key, true},
		                                               .amounts.count = count},
		                         &first)
		                .counter;
		ck_assert(counter.amounts.count == count && counter.key.value == key);
		ck_assert_str_eq(counter.name, name);
		const struct log_line sample = written_and_read(
		        LOG_SAMPLE, &(struct log_sample){.corrected_ns = real}, &second);
		ck_assert_double_eq_tol(sample.sample.corrected_ns, real,
		                        0.00051 + fabs(real) * 1e-12);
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
		node->costs[ROLE_OWN]->sums.calls = random_number(random);
		node->costs[ROLE_OWN]->sums.bytes = random_number(random);
	}
	g_autoptr(GString) log = profile_write(written);
	struct reader *reader = reader_new((struct read_options){0});
	ck_assert(reader_text(reader, "round trip", log, NULL));
	g_autoptr(Profile) read = reader_finish(reader);
	ck_assert_uint_eq(read->warnings->len, 0);
	ck_assert_uint_eq(read->nodes->len, written->nodes->len);
	for (guint i = 1; i < read->nodes->len; i++) {
		const struct node *a = written->nodes->pdata[i], *b = read->nodes->pdata[i];
		g_autofree char *path = node_path(a, "\n"), *same_path = node_path(b, "\n");
		ck_assert_str_eq(path, same_path);
		ck_assert(a->kind == b->kind && a->costs[ROLE_OWN]->sums.calls == b->calls &&
		          a->costs[ROLE_OWN]->sums.bytes == b->bytes);
	}
}
END_TEST

/* The manual has a table row for each type, with its keys in backquotes in the second column. */
START_TEST(the_manual_lists_the_keys_of_the_schema)
{
	const struct log_schema *schema = &log_schemas[_i];
	g_autofree char *path = g_build_filename(g_getenv("ROOT"), "docs/log-format.md", NULL);
	g_autofree char *manual = NULL;
	g_autoptr(GString) row = g_string_new(NULL);
	ck_assert(g_file_get_contents(path, &manual, NULL, NULL));
	g_string_printf(row, "\n| `wall.%s` | ", schema->name);
	if (_i == LOG_MEMBER)
		g_string_append(row, "those of `wall.process`");
	for (uint32_t i = 0; _i != LOG_MEMBER && i < schema->key_count; i++)
		g_string_append_printf(row, "%s%s%s", i ? " " : "`", schema->keys[i].name,
		                       i + 1 < schema->key_count ? "" : "`");
	ck_assert_msg(strstr(manual, g_string_append(row, " |")->str), "the manual lacks:%s",
	              row->str);

	g_auto(GStrv) pieces = g_strsplit(manual, "\n| `wall.", -1);
	ck_assert_uint_eq(g_strv_length(pieces) - 1, LOG_TYPE_COUNT);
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
	static _Alignas(
	        struct record) char bytes[sizeof(struct record) + 2 * sizeof(struct record_thread)];
	struct record *record = (struct record *)bytes;
	record->threads = (record_offset)(sizeof *record + (size_t)_i * RECORD_ALIGNMENT);
	record->ns_per_tick = 1;
	record->identity.page_bytes = 4096;
	record_seal(record);
	g_auto(RecordFile) file = {0};
	ck_assert(record_file_render(bytes, sizeof bytes, &file, NULL) == (_i == 0));
}
END_TEST

Suite *format_suite(void)
{
	Suite *suite = suite_create("format");
	TCase *tests = tcase_create("format");
	tcase_set_timeout(tests, 120);
	tcase_add_test(tests, values_come_back_as_they_were_written);
	tcase_add_loop_test(tests, a_tree_comes_back_as_it_was_written, 1, 4);
	tcase_add_test(tests, a_bucket_is_within_a_sixteenth_of_its_values);
	tcase_add_loop_test(tests, a_thread_is_read_only_where_it_is_aligned, 0, 4);
	tcase_add_loop_test(tests, the_manual_lists_the_keys_of_the_schema, 0, LOG_TYPE_COUNT);
	suite_add_tcase(suite, tests);
	return suite;
}
