/* What is left of long names. */
#include "suites.h"
#include "symbols/function_names.h"

#include <glib.h>

static const struct {
	const char *name;
	size_t width;
	const char *shortened;
} examples[] = {
        {"work (job.py:5) in pyarrow._make_generic_wrapper.<locals>.wrapper", 30,
         "work (job.py:5) in pyarrow"},
        {"app::table<std::pair<int, long> >::insert (table.h:9)", 40,
         "app::table<…>::insert (table.h:9)"},
        {"app::load(std::vector<int> const&, void (*)(int))::{lambda(long, int)#2}::operator() "
         "(load.cpp:12)",
         40, "app::load::{lambda#2} (load.cpp:12)"},
        {"company::product::(anonymous namespace)::Parser::operator() (parser.cpp:7)", 40,
         "…::Parser::operator() (parser.cpp:7)"},
        {"<app::index::Shard<K> as core::iter::Extend<(K, u32)>>::extend (index.rs:31)", 40,
         "…::index::Shard<…>::extend (index.rs:31)"},
        {"app::de::<impl serde::de::Visitor<'de> for app::Row>::visit_map (de.rs:4)", 36,
         "…::de::app::Row::visit_map (de.rs:4)"},
        {"server::routes::upload_avatar::{{closure}}::{{closure}} (routes.rs:88)", 40,
         "…::upload_avatar::{{closure}} (…:88)"},
        {"process_incoming_batch (request_dispatcher.c:123) [mmap]", 40,
         "process_incoming_batch (…:123) [mmap]"},
        {"abcdefghijklmnopqrstuvwxyz", 9, "abcd…wxyz"},
};

START_TEST(a_shortened_name_keeps_its_function)
{
	g_autofree char *name = shortened_name(examples[_i].name, examples[_i].width);
	ck_assert_str_eq(name, examples[_i].shortened);
	for (glong width = 1; width < 100; width++) {
		g_autofree char *other = shortened_name(examples[_i].name, (size_t)width);
		ck_assert_int_le(g_utf8_strlen(other, -1), width);
	}
}
END_TEST

Suite *names_suite(void)
{
	Suite *suite = suite_create("names");
	TCase *tests = tcase_create("names");
	tcase_add_loop_test(tests, a_shortened_name_keeps_its_function, 0, G_N_ELEMENTS(examples));
	suite_add_tcase(suite, tests);
	return suite;
}
