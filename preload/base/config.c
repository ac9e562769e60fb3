#include "base/config.h"

#include "base/arena.h"
#include "base/warn.h"
#include "log/writer.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

struct config config;

extern void *__libc_stack_end;

/* Before libc's constructor has set environ, the variables follow argc and argv on the stack. */
static const char *variable(const char *name)
{
	char **entry = environ;
	if (config.is_injected)
		return NULL;
	if (!entry) {
		const long *argc = __libc_stack_end;
		entry = (char **)(argc + *argc + 2);
	}
	const size_t length = strlen(name);
	for (; *entry; entry++)
		if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
			return (*entry)[length + 1] ? *entry + length + 1 : NULL;
	return NULL;
}

static const char *read_text(const char *name)
{
	const char *value = variable(name);
	return value ? arena_copy(value, strlen(value)) : NULL;
}

static void refuse(const char *name, const char *value, const char *valid, const char *fallback)
{
	char shown[64];
	copy_text(shown, sizeof shown, value);
	warn("bad ", name, " '", shown, "': valid values are ", valid, "; using ", fallback);
}

static uint32_t read_choice(const char *name, const char *const *words, size_t count,
                            uint32_t fallback)
{
	const char *value = variable(name);
	const int index = value ? word_index(words, count, value) : (int)fallback;
	if (index >= 0)
		return (uint32_t)index;
	char valid[96];
	struct writer out = WRITER(valid);
	while (count--)
		put_text(&out, words[count], count ? ", " : "");
	refuse(name, value, writer_string(&out), words[fallback]);
	return fallback;
}

/* Returns a positive number, or 0 for the default, which is spelt `fallback`. */
static uint64_t read_number(const char *name, uint64_t most, const char *valid,
                            const char *fallback)
{
	const char *value = variable(name), *end = value;
	if (!value || strcmp(value, fallback) == 0)
		return 0;
	const uint64_t number = parse_digits(&end);
	if (!*end && number && number <= most)
		return number;
	refuse(name, value, valid, fallback);
	return 0;
}

static uint32_t read_verbosity(void)
{
	static const char *const words[] = {"stages", "scopes", "spikes", "off"};
	static const uint32_t flags[] = {VERBOSE_STAGES, VERBOSE_STAGES | VERBOSE_SCOPES,
	                                 VERBOSE_SPIKES, 0};
	const char *const value = variable("WALLPROF_VERBOSE");
	uint32_t verbose = 0;
	struct list_item item;
	for (const char *list = value; list_next(&list, &item);) {
		size_t i = 0;
		while (i < COUNT_OF(words) && !list_item_is(item, words[i]))
			i++;
		if (i == COUNT_OF(words)) {
			refuse("WALLPROF_VERBOSE", value, "a list of stages, scopes, spikes, off",
			       "off");
			return 0;
		}
		verbose |= flags[i];
	}
	return verbose;
}

void config_read(void)
{
	static const char *const flag[] = {"0", "1"};
	if (getauxval(AT_SECURE) && !config.is_injected) {
		warn("off, because this program runs with raised privileges");
		return;
	}
	config.mode = read_choice("WALLPROF_MODE", mode_names, MODES, MODE_SAMPLED);
	if (config.mode == MODE_OFF)
		return;
	config.stacks =
	        read_choice("WALLPROF_STACKS", stacks_names, STACKS_CHOICES, STACKS_SAMPLED);
	config.trace = read_choice("WALLPROF_TRACE", flag, COUNT_OF(flag), 0);
	config.period =
	        (uint32_t)read_number("WALLPROF_PERIOD", 10000000, "auto, 1 to 10000000", "auto");
	config.spike_us = read_number("WALLPROF_SPIKE_US", UINT64_C(1) << 40,
	                              "off, microseconds from 1 up", "off");
	config.verbose = read_verbosity();
	config.out = read_text("WALLPROF_OUT");
	config.events = read_text("WALLPROF_EVENTS");
	config.wrap = read_text("WALLPROF_WRAP");
	config.temporary_directory = read_text("TMPDIR");
	const char *run = variable("WALLPROF_OBSERVED_");
	config.run = run ? parse_digits(&run) : 0;
}

bool list_next(const char **list, struct list_item *item)
{
	item->text = *list ? *list + strspn(*list, ", ") : "";
	if (!*item->text)
		return false;
	const char *end = item->text;
	for (int depth = 0; *end && (*end != ',' || depth > 0); end++) {
		if (*end == '(' || *end == '<')
			depth++;
		else if (*end == ')' || *end == '>')
			depth--;
	}
	*list = end;
	while (end[-1] == ' ')
		end--;
	item->length = (size_t)(end - item->text);
	return true;
}

bool list_item_is(struct list_item item, const char *text)
{
	return strncmp(item.text, text, item.length) == 0 && !text[item.length];
}
