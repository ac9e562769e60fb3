#include "state/names.h"

#include "base/arena.h"
#include "base/config.h"
#include "log/text.h"
#include "state/categories.h"
#include "store/modules.h"
#include "store/store.h"

#include <string.h>

enum { TEXT_LIMIT = 1 << 18 };

static uint32_t text_count, scope_count, counter_count;

const struct name *name_overflow(enum kind kind)
{
	static struct text text = {.chars = OVERFLOW_NAME};
#define OVERFLOW(of) [of] = {.text = &text, .kind = of, .enabled = true }
	static const struct name names[KINDS] = {
	        OVERFLOW(KIND_OVERFLOW), OVERFLOW(KIND_CACHE_HIT), OVERFLOW(KIND_MARK),
	        OVERFLOW(KIND_COUNT),    OVERFLOW(KIND_VALUE),     OVERFLOW(KIND_HIGH_WATER)};
	return &names[kind < KIND_CACHE_HIT ? KIND_OVERFLOW : kind];
}

/* Strings are copied, because the plugin that holds them may be unloaded. */
static const char *copy_of(const char *chars)
{
	return chars ? arena_copy(chars, strnlen(chars, RECORD_PATH_BYTES - 1)) : NULL;
}

/* Its length and 64 bits of hash stand for the string. */
static struct text *text_intern(const char *chars, const char *category,
                                const struct origin *origin)
{
	const size_t length = strnlen(chars, RECORD_PATH_BYTES - 1);
	const uint64_t hash = hash_bytes(HASH_SEED, chars, length);
	struct text *text = hash_find(hash, length);
	if (text || text_count >= TEXT_LIMIT)
		return text;
	const char *copy = copy_of(chars);
	text = copy ? arena_take(sizeof *text) : NULL;
	if (!text)
		return NULL;
	__atomic_fetch_add(&text_count, 1, __ATOMIC_RELAXED);
	text->chars = copy;
	text->category = copy_of(category);
	if (origin) {
		text->origin = *origin;
		text->origin.file = copy_of(origin->file);
		text->origin.module = copy_of(origin->module ? origin->module
		                                             : modules_file_name(origin->address));
	}
	return hash_add(hash, length, &text->entry);
}

/* A scope in a category such as "blocked" or "idle" is of that kind. */
static enum kind kind_in(enum kind kind, const char *category)
{
	if (kind != KIND_SCOPE || !category)
		return kind;
	const int index = word_index(kind_names, KIND_CACHE_HIT, category);
	return index >= KIND_BLOCKED ? (enum kind)index : kind;
}

/* Stages and counters have no category, and so cannot be filtered out. */
static const char *default_category(enum kind kind)
{
	if (kind == KIND_STAGE || kind >= KIND_COUNT)
		return NULL;
	return kind >= KIND_BLOCKED ? kind_names[kind] : CATEGORY_GENERAL;
}

const struct name *name_intern(const char *chars, enum kind kind, const char *category,
                               bool is_spike, const struct origin *origin)
{
	kind = kind_in(kind, category);
	if (!category || !*category)
		category = default_category(kind);
	struct text *text = text_intern(chars && *chars ? chars : "(unnamed)", category, origin);
	const uint64_t use = hash_bytes(hash_word(kind, is_spike ? HASH_SEED : 0), category,
	                                category ? strlen(category) : 0);
	struct name *name = text ? hash_find((uintptr_t)text, use) : NULL;
	if (name)
		return name;
	name = text ? arena_take(sizeof *name) : NULL;
	if (!name) {
		store_problem(PROBLEM_NAMES);
		return name_overflow(kind);
	}
	name->text = text;
	name->kind = (uint8_t)kind;
	name->is_spike = is_spike;
	name->serial = __atomic_fetch_add(kind >= KIND_COUNT ? &counter_count : &scope_count, 1,
	                                  __ATOMIC_RELAXED);
	name->enabled = (!category || category_enabled(category)) &&
	                !(kind == KIND_LEAF && config.mode == MODE_COARSE);
	return hash_add((uintptr_t)text, use, &name->entry);
}

record_offset name_in_record(const struct name *name)
{
	struct text *text = name->text;
	if (__atomic_load_n(&text->recorded_in, __ATOMIC_ACQUIRE) == record)
		return text->recorded;
	const record_offset chars = store_text(text->chars);
	struct record_name *copy = chars ? store_take(sizeof *copy) : NULL;
	if (!copy)
		return 0;
	copy->text = chars;
	if (text->origin.is_function) {
		copy->function_module =
		        offset_of(modules_locate(text->origin.address, &copy->function_offset));
	} else {
		copy->category = store_text(text->category);
		copy->module_name = store_text(text->origin.module);
		copy->file = store_text(text->origin.file);
		copy->line = text->origin.line;
	}
	store_push(&record->names, copy, &copy->next);
	__atomic_fetch_or(&record->patterns_called, text->patterns, __ATOMIC_RELAXED);
	text->recorded = offset_of(copy);
	__atomic_store_n(&text->recorded_in, record, __ATOMIC_RELEASE);
	return text->recorded;
}
