#include "state/categories.h"

#include "base/arena.h"
#include "base/config.h"
#include "base/lock.h"
#include "base/warn.h"
#include "log/writer.h"
#include "store/store.h"

#include <string.h>

enum { SET_LIMIT = 96 };

/* The words are sorted, and each is there once. */
struct word_set {
	const char *words[SET_LIMIT];
	size_t count;
};

static struct word_set known;
static struct lock known_lock;

/* Returns false if the word was there already, or does not fit. */
static bool set_add(struct word_set *set, struct list_item item)
{
	size_t at = 0;
	while (at < set->count && strncmp(set->words[at], item.text, item.length) < 0)
		at++;
	if (set->count == SET_LIMIT || (at < set->count && list_item_is(item, set->words[at])))
		return false;
	const char *copy = arena_copy(item.text, item.length);
	if (!copy)
		return false;
	memmove(&set->words[at + 1], &set->words[at], (set->count++ - at) * sizeof copy);
	set->words[at] = copy;
	return true;
}

static void add_known(const char *category)
{
	set_add(&known, (struct list_item){category, strlen(category)});
}

bool category_enabled(const char *category)
{
	const bool by_default = strcmp(category, kind_names[KIND_CACHE_HIT]) != 0;
	if (!config.events)
		return by_default;
	if (lock_take(&known_lock)) {
		add_known(category);
		lock_release(&known_lock);
	}
	struct list_item item;
	for (const char *list = config.events; list_next(&list, &item);)
		if (list_item_is(item, category) || list_item_is(item, "all") ||
		    (list_item_is(item, "default") && by_default))
			return true;
	return false;
}

static void put_set(struct writer *out, const char *title, const struct word_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		put_text(out, i ? ", " : title, set->words[i]);
}

void categories_warn_of_unknown(void)
{
	static const char *const fixed[] = {"all", "default", "none", CATEGORY_GENERAL};
	static struct word_set named, unknown;
	static char text[700];
	if (!config.events || *text || !lock_try(&known_lock))
		return;
	for (size_t i = 0; i < COUNT_OF(fixed); i++)
		add_known(fixed[i]);
	for (size_t kind = KIND_BLOCKED; kind < KIND_COUNT; kind++)
		add_known(kind_names[kind]);
	named = known;
	struct list_item item;
	for (const char *list = config.events; list_next(&list, &item);)
		if (set_add(&named, item))
			set_add(&unknown, item);
	if (unknown.count) {
		struct writer out = WRITER(text);
		put_set(&out, "unknown in WALLPROF_EVENTS: ", &unknown);
		put_set(&out, "; valid values are ", &known);
		warn(writer_string(&out));
		store_warning(PROBLEM_SETTING, text);
	}
	lock_release(&known_lock);
}
