/* Writes a line's struct as text, in the way that its schema says. */
#include "log/schema.h"

/* These characters would end a key or a value. */
#define SPECIAL " =%"

static void put_name(struct writer *out, const char *name)
{
	/* A user's name that the log reserves is told apart by encoding its first letter. */
	static const char *const reserved[] = {"other", "allocation", ROOT_NAME};
	if (word_index(reserved, COUNT_OF(reserved), name) >= 0) {
		const char first[] = {*name++, '\0'};
		put_encoded(out, first, first);
	}
	put_encoded(out, name, SPECIAL "/");
}

static void put_stage(struct writer *out, const struct log_location *at)
{
	if (at->in_stage)
		put_name(out, at->names[0]);
	else
		put_text(out, ROOT_NAME);
}

static void put_bucket(struct writer *out, const struct log_location *at)
{
	const char *separator = "";
	for (uint32_t i = at->in_stage ? 1 : 0; i < at->depth; i++) {
		put_text(out, separator);
		put_name(out, at->names[i]);
		separator = "/";
	}
	if (at->of_allocator)
		put_text(out, separator, "allocation");
	else if (!*separator)
		put_text(out, "other");
}

static void put_histogram(struct writer *out, const struct log_list *counts)
{
	const char *separator = "";
	for (uint32_t bucket = 0; bucket < counts->count; bucket++) {
		if (!counts->items[bucket])
			continue;
		put_text(out, separator);
		put_unsigned(out, histogram_floor(bucket));
		put_text(out, ":");
		put_unsigned(out, counts->items[bucket]);
		separator = ",";
	}
}

static void put_frames(struct writer *out, const struct log_list *frames)
{
	for (uint32_t i = 0; i < frames->count; i++) {
		const uint64_t module = frames->items[i] >> FRAME_OFFSET_BITS;
		if (i)
			put_text(out, ",");
		if (!i || module != frames->items[i - 1] >> FRAME_OFFSET_BITS) {
			put_unsigned(out, module);
			put_text(out, "+");
		}
		put_hex(out, frames->items[i] - (module << FRAME_OFFSET_BITS));
	}
}

static void put_history(struct writer *out, const struct log_list *history)
{
	for (uint32_t i = 0; i < history->count; i++) {
		const struct log_point *point = &history->points[i];
		put_text(out, i ? "," : "");
		put_unsigned(out, point->ns);
		for (size_t level = 0; level < COUNT_OF(point->levels); level++) {
			put_text(out, ":");
			put_unsigned(out, point->levels[level]);
		}
	}
}

/* Rounding also drops the dust that is left by adding a block to a sum and removing it. */
static double rounded(double value)
{
	return __builtin_fabs(value) < 1e15 ? (double)round_signed(value) : value;
}

static bool is_empty(enum log_value value, const void *member)
{
	switch (value) {
	case VALUE_UNSIGNED:
		return !*(const uint64_t *)member;
	case VALUE_OPTIONAL:
		return !((const struct log_optional *)member)->present;
	case VALUE_REAL:
		return *(const double *)member == 0;
	case VALUE_ESTIMATE:
		return rounded(*(const double *)member) == 0;
	case VALUE_VARIANCE:
		return *(const double *)member < 0.5 || rounded(((const double *)member)[-1]) == 0;
	case VALUE_TEXT:
		return !*(const char *const *)member || !**(const char *const *)member;
	default:
		return !((const struct log_list *)member)->count;
	}
}

/* A location is the first member of its line. */
static void put_value(struct writer *out, enum log_value value, const void *line,
                      const void *member)
{
	switch (value) {
	case VALUE_UNSIGNED:
		return put_unsigned(out, *(const uint64_t *)member);
	case VALUE_OPTIONAL:
		return put_signed(out, ((const struct log_optional *)member)->value);
	case VALUE_REAL:
		return put_real(out, *(const double *)member);
	case VALUE_ESTIMATE:
	case VALUE_VARIANCE:
		return put_real(out, rounded(*(const double *)member));
	case VALUE_TEXT:
		return put_encoded(out, is_empty(value, member) ? "" : *(const char *const *)member,
		                   SPECIAL);
	case VALUE_STAGE:
		return put_stage(out, line);
	case VALUE_BUCKET:
		return put_bucket(out, line);
	case VALUE_HISTOGRAM:
		return put_histogram(out, member);
	case VALUE_FRAMES:
		return put_frames(out, member);
	case VALUE_HISTORY:
		return put_history(out, member);
	}
}

void log_write(const struct log_writer *out, enum log_type type, const void *line)
{
	const struct log_schema *schema = &log_schemas[type];
	put_text(out->text, "wall.", schema->name);
	for (const struct log_key *key = schema->keys; key < schema->keys + schema->key_count;
	     key++) {
		const void *member = (const char *)line + key->offset;
		if (!(key->rules & (out->form | REQUIRED)) && is_empty(key->value, member))
			continue;
		put_text(out->text, " ", key->name, "=");
		put_value(out->text, key->value, line, member);
	}
	put_text(out->text, "\n");
}
