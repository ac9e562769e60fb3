#include "attach/lacks.h"

#include "cli/terminal.h"
#include "log/schema.h"
#include "profile/write.h"

enum { NAMED_AT_MOST = 3 };

struct lack {
	enum problem problem;
	char *text;
};

struct lacks {
	GHashTable *by_pid;
	guint messages; /* The user has had this many in this window. */
};

static void lack_free(void *lack)
{
	g_free(((struct lack *)lack)->text);
	g_free(lack);
}

struct lacks *lacks_new(void)
{
	const struct lacks lacks = {.by_pid = g_hash_table_new_full(NULL, NULL, NULL, lack_free)};
	return g_memdup2(&lacks, sizeof lacks);
}

void lacks_free(struct lacks *lacks)
{
	g_hash_table_unref(lacks->by_pid);
	g_free(lacks);
}

static const struct lack *lack_of(const struct lacks *lacks, pid_t pid)
{
	return g_hash_table_lookup(lacks->by_pid, GINT_TO_POINTER(pid));
}

void lacks_note(struct lacks *lacks, pid_t pid, enum problem problem, const char *format, ...)
{
	/* PROBLEM_NOT_LOADED stops no gate, so it must not hide another. */
	if (problem != PROBLEM_NOT_LOADED)
		lacks_withdraw(lacks, pid, PROBLEM_NOT_LOADED);
	if (lack_of(lacks, pid))
		return;
	va_list arguments;
	va_start(arguments, format);
	const struct lack lack = {problem, g_strdup_vprintf(format, arguments)};
	va_end(arguments);
	g_hash_table_insert(lacks->by_pid, GINT_TO_POINTER(pid), g_memdup2(&lack, sizeof lack));
}

void lacks_note_left_out(struct lacks *lacks, pid_t pid, enum problem problem, const char *reason)
{
	const bool is_new = !lack_of(lacks, pid);
	lacks_note(lacks, pid, problem, "descendant %d is left out: %s", pid, reason);
	if (is_new && lacks->messages++ < NAMED_AT_MOST)
		say("its %s", lack_of(lacks, pid)->text);
}

bool lacks_withdraw(struct lacks *lacks, pid_t pid, enum problem problem)
{
	return lack_of(lacks, pid) && lack_of(lacks, pid)->problem == problem &&
	       g_hash_table_remove(lacks->by_pid, GINT_TO_POINTER(pid));
}

static void write_warning(struct writer *text, enum problem problem, const char *words,
                          uint64_t count)
{
	log_write(&(struct log_writer){text, IN_OWN_LOG}, LOG_WARNING,
	          &(struct log_warning){
	                  .code = problem_codes[problem], .text = words, .count = count});
}

void lacks_end_window(struct lacks *lacks, GString *log, GHashTable *absent)
{
	struct writer text = string_writer();
	uint64_t counts[PROBLEMS] = {0};
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, lacks->by_pid);
	for (void *pid, *value; g_hash_table_iter_next(&iterator, &pid, &value);) {
		const struct lack *lack = value;
		if (counts[lack->problem]++ < NAMED_AT_MOST)
			write_warning(&text, lack->problem, lack->text, 0);
		if (!g_hash_table_contains(absent, pid))
			g_hash_table_iter_remove(&iterator);
	}
	for (enum problem problem = 0; problem < PROBLEMS; problem++)
		if (counts[problem] > NAMED_AT_MOST)
			write_warning(&text, problem, "more descendants are left out",
			              counts[problem] - NAMED_AT_MOST);
	g_autoptr(GString) warnings = string_writer_end(&text);
	const char *end = g_strrstr(log->str, "\nwall.end ");
	if (end)
		g_string_insert(log, end + 1 - log->str, warnings->str);
	lacks->messages = 0;
}
