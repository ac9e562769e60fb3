#include "state/names.h"

#include "base/config.h"
#include "base/system.h"
#include "state/categories.h"
#include "store/modules.h"
#include "store/store.h"

#include <string.h>

enum { NAME_LIMIT = 1 << 18 };

static uint32_t text_count, serials[2];

static const char *copy_of(const char *text)
{
	return text ? arena_copy(text, strnlen(text, RECORD_PATH_BYTES - 1)) : NULL;
}

const struct name *name_overflow(enum kind kind)
{
	static union {
		struct text text;
		char room[sizeof(struct text) + sizeof "(overflow)"];
	} overflow;
	static struct name names[KINDS];
	memcpy(overflow.text.chars, "(overflow)", sizeof "(overflow)");
	const uint8_t shown = kind < KIND_CACHE_HIT ? KIND_OVERFLOW : (uint8_t)kind;
	names[shown] = (struct name){.text = &overflow.text, .kind = shown, .enabled = true};
	return &names[shown];
}

/* Sixty-four bits of hash and the length stand for the text. */
static struct text *text_intern(const char *chars, const char *category,
                                const struct origin *origin)
{
	const size_t length = strnlen(chars, RECORD_PATH_BYTES - 1);
	const uint64_t hash = hash_bytes(HASH_SEED, chars, length);
	struct text *text = (struct text *)map_find(hash, length);
	if (text || text_count >= NAME_LIMIT || !(text = arena_take(sizeof *text + length + 1)))
		return text;
	__atomic_fetch_add(&text_count, 1, __ATOMIC_RELAXED);
	memcpy(text->chars, chars, length);
	text->category = copy_of(category);
	if (origin) {
		/* Copied, because a plugin may be unloaded. */
		text->origin = *origin;
		text->origin.file = copy_of(origin->file);
		text->origin.module = copy_of(origin->module ? origin->module
		                                             : modules_file_name(origin->address));
	}
	return map_add(hash, length, &text->entry);
}

struct name *name_intern(const char *chars, enum kind kind, const char *category, bool is_spike,
                         const struct origin *origin)
{
	if (category && !*category)
		category = NULL;
	if (category && kind == KIND_SCOPE) {
		const int special = word_index(kind_names + KIND_BLOCKED,
		                               KIND_CACHE_HIT - KIND_BLOCKED, category);
		kind = special < 0 ? kind : (enum kind)(KIND_BLOCKED + special);
	}
	if (!category && kind != KIND_STAGE && kind < KIND_COUNT)
		category = kind >= KIND_BLOCKED ? kind_names[kind] : CATEGORY_GENERAL;

	struct text *text = text_intern(chars && *chars ? chars : "(unnamed)", category, origin);
	const uint64_t use = hash_bytes(HASH_SEED + 2 * (uint64_t)kind + is_spike,
	                                category ? category : "-", category ? strlen(category) : 1);
	struct name *name = text ? (struct name *)map_find((uintptr_t)text, use) : NULL;
	if (name)
		return name;
	if (!text || !(name = arena_take(sizeof *name))) {
		store_trouble(TROUBLE_NAMES);
		return (struct name *)name_overflow(kind);
	}
	name->text = text;
	name->kind = (uint8_t)kind;
	name->is_spike = is_spike;
	name->serial = __atomic_fetch_add(&serials[kind >= KIND_COUNT], 1, __ATOMIC_RELAXED);
	name->enabled = (!category || category_enabled(category)) &&
	                !(kind == KIND_LEAF && config.mode == MODE_COARSE);
	return map_add((uintptr_t)text, use, &name->entry);
}

record_offset name_record(const struct name *name)
{
	struct text *text = name->text;
	if (__atomic_load_n(&text->recorded_in, __ATOMIC_ACQUIRE) == record)
		return text->recorded;
	struct record_name *copy = store_take(sizeof *copy);
	if (!copy || !(copy->text = store_text(text->chars)))
		return 0;
	if (text->origin.is_function) {
		copy->function_module =
		        modules_locate(text->origin.address, &copy->function_offset);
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
