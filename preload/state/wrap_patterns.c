#include "state/wrap_patterns.h"

#include "base/arena.h"
#include "base/config.h"
#include "base/system.h"
#include "base/warn.h"
#include "log/writer.h"
#include "store/store.h"

#include <fnmatch.h>
#include <string.h>

struct wrap_patterns wrap_patterns;

bool wrap_is_unsafe(const char *name)
{
	/* clang-format off */
	static const char *const globs[] = {
		/* These return twice, never return, or end a child of vfork. */
		"*setjmp", "*longjmp", "*longjmp_chk", "*vfork", "exec[lv]*", "fexecve", "_[eE]xit",
		"clone", "__clone", "syscall", "__libc_start_main",
		/* These switch stacks. */
		"[gs]etcontext", "swapcontext", "makecontext", "__morestack*", "jump_fcontext",
		"ontop_fcontext",
		/* These look at their return address or unwind the stack. */
		"dlopen", "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr", "_dl_*", "backtrace",
		"_Unwind_*", "__cxa_*throw*", "__g??_personality_*", "_U*_getcontext", "unw_*",
		/* These keep registers that others need not, or are wallprof's own way in. */
		"*mcount", "__fentry__", "__tls_get_addr", "__gmon_start__", "__cyg_profile_*",
		"wallprof_*",
	};
	/* clang-format on */
	for (size_t i = 0; i < COUNT_OF(globs); i++)
		if (fnmatch(globs[i], name, 0) == 0)
			return true;
	return false;
}

static void complain(const char *pattern, const char *problem)
{
	char text[320], shown[129];
	struct writer out = WRITER(text);
	copy_text(shown, sizeof shown, pattern);
	put_text(&out, "WALLPROF_WRAP: '", shown, "' ", problem);
	warn(writer_string(&out));
	store_warning(PROBLEM_SETTING, text);
}

/* Reads a time such as "1.5ms". With no unit it is in microseconds. */
static bool parse_limit(const char *text, uint64_t *limit_us)
{
	static const char *const units[] = {"us", "ms", "s"};
	static const uint64_t scales[] = {1, 1000, 1000000};
	const char *const start = text;
	uint64_t thousandths = parse_digits(&text) % (UINT64_C(1) << 32) * 1000;
	if (*text == '.') {
		text++;
		for (uint64_t place = 100; *text >= '0' && *text <= '9'; place /= 10)
			thousandths += (uint64_t)(*text++ - '0') * place;
	}
	const int unit = *text ? word_index(units, COUNT_OF(units), text) : 0;
	if (unit < 0 || text == start)
		return false;
	*limit_us = thousandths * scales[unit] / 1000;
	return true;
}

static void parse_suffix(struct wrap_pattern *pattern)
{
	/* A colon may also be part of a C++ name or of a character class. */
	char *const colon = strrchr(pattern->text, ':');
	if (!colon || colon == pattern->text || colon[-1] == ':' || strchr(colon, ']'))
		return;
	const char *suffix = colon + 1;
	const int kind = word_index(kind_names, KIND_LEAF + 1, suffix);
	pattern->is_spike = strncmp(suffix, "spike=", strlen("spike=")) == 0 &&
	                    parse_limit(suffix + strlen("spike="), &pattern->limit_us);
	if (kind >= 0)
		pattern->kind = (enum kind)kind;
	else if (!pattern->is_spike)
		complain(pattern->text, "has a bad suffix: valid ones are :scope, :stage, :leaf "
		                        "and :spike=10ms; using :scope");
	*colon = '\0';
}

void wrap_patterns_parse(void)
{
	struct list_item item;
	for (const char *list = config.wrap; list_next(&list, &item);) {
		struct wrap_pattern pattern = {.text = arena_copy(item.text, item.length),
		                               .kind = KIND_SCOPE};
		if (!pattern.text)
			continue;
		parse_suffix(&pattern);
		if (!ARCH_X86)
			complain(pattern.text, "is ignored: wrapping works only on x86-64");
		/* The C++ unwinder checks each frame against the shadow stack, and would refuse a
		 * stub's. */
		else if (system_has_shadow_stack())
			complain(pattern.text, "is ignored: the program has a shadow stack");
		else if (wrap_is_unsafe(pattern.text) && !strpbrk(pattern.text, "*?["))
			complain(pattern.text, "is refused: it cannot be wrapped safely");
		else if (wrap_patterns.count == RECORD_PATTERNS)
			complain(pattern.text, "is ignored: the limit is 64 patterns");
		else
			wrap_patterns.items[wrap_patterns.count++] = pattern;
	}
	wrap_patterns_record();
}

void wrap_patterns_record(void)
{
	for (uint32_t i = 0; i < wrap_patterns.count; i++)
		record->patterns[i] = store_text(wrap_patterns.items[i].text);
	record->patterns_found = wrap_patterns.found;
}
