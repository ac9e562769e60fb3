#include "state/categories.h"

#include "base/config.h"
#include "base/hash_table.h"
#include "base/lock.h"
#include "base/warn.h"
#include "state/thread.h"
#include "store/store.h"

#include <string.h>

enum { WORD_LIMIT = 96 };

struct words {
	const char *items[WORD_LIMIT];
	size_t count;
};

static struct words seen;
static struct lock seen_lock;

/* Keeps them sorted, each once. */
static void words_add(struct words *words, const char *word, size_t length)
{
	size_t at = 0;
	int order = 1;
	while (at < words->count && (order = strncmp(words->items[at], word, length)) < 0)
		at++;
	const bool present = order == 0 && !words->items[at][length];
	if (present || words->count == WORD_LIMIT || !(word = arena_copy(word, length)))
		return;
	memmove(&words->items[at + 1], &words->items[at], (words->count++ - at) * sizeof word);
	words->items[at] = word;
}

static bool is(const char *item, size_t length, const char *word)
{
	return strncmp(item, word, length) == 0 && !word[length];
}

bool category_enabled(const char *category)
{
	const bool by_default = strcmp(category, kind_names[KIND_CACHE_HIT]) != 0;
	const char *list = config.events, *item;
	if (!list)
		return by_default;
	if (lock_take(&seen_lock)) {
		words_add(&seen, category, strlen(category));
		lock_release(&seen_lock);
	}
	for (size_t length; list_next(&list, &item, &length);)
		if (is(item, length, category) || is(item, length, "all") ||
		    (is(item, length, "default") && by_default))
			return true;
	return false;
}

static void put_words(struct line_writer *out, const struct words *words)
{
	for (size_t i = 0; i < words->count; i++) {
		put_text(out, i ? ", " : "");
		put_text(out, words->items[i]);
	}
}

static void warn_of_unknown(void)
{
	static const char *const fixed[] = {"all", "default", "none", CATEGORY_GENERAL};
	static struct words unknown;
	static char text[700];
	for (size_t i = 0; i < COUNT_OF(fixed); i++)
		words_add(&seen, fixed[i], strlen(fixed[i]));
	for (size_t kind = KIND_BLOCKED; kind < KIND_COUNT; kind++)
		words_add(&seen, kind_names[kind], strlen(kind_names[kind]));

	const char *list = config.events, *item;
	for (size_t length; list_next(&list, &item, &length);) {
		size_t i = 0;
		while (i < seen.count && !is(item, length, seen.items[i]))
			i++;
		if (i == seen.count && seen.count < WORD_LIMIT)
			words_add(&unknown, item, length);
	}
	if (!unknown.count)
		return;
	struct line_writer out = LINE_WRITER(text);
	put_text(&out, "unknown in WALLPROF_EVENTS: ");
	put_words(&out, &unknown);
	put_text(&out, "; valid values are ");
	put_words(&out, &seen);
	warn(line_string(&out));
	store_note(text);
}

void categories_check(void)
{
	static struct lock done;
	if (!config.events || !lock_try(&done) || !thread_enter())
		return;
	if (lock_try(&seen_lock)) {
		warn_of_unknown();
		lock_release(&seen_lock);
	}
	thread_leave();
}
