#include "symbols/function_names.h"

#include <fnmatch.h>
#include <glib.h>
#include <libiberty/demangle.h>
#include <string.h>

#define ELLIPSIS "…"

/* The demangler takes stack in proportion to a C++ name, and by itself refuses any over 1 KiB. */
enum { LONGEST_MANGLED_NAME = 16 << 10 };

char *demangled_name(const char *name)
{
	g_autofree char *bare = g_strndup(name, strcspn(name, "@"));
	const bool is_safe = g_str_has_prefix(bare, "_Z") && strlen(bare) <= LONGEST_MANGLED_NAME;
	char *demangled = cplus_demangle(bare, DMGL_AUTO | (is_safe ? DMGL_NO_RECURSE_LIMIT : 0));
	if (demangled)
		return demangled;
	/* glibc calls its own functions by aliases with this prefix. */
	return g_strdup(bare + (g_str_has_prefix(bare, "__GI_") ? strlen("__GI_") : 0));
}

/* Other dots belong to the name, as in Go's main.main.func1. */
size_t length_without_clone_suffix(const char *symbol)
{
	static GRegex *suffix;
	if (!suffix)
		suffix = g_regex_new("(\\.(cold|localalias|abi0|"
		                     "(cold|part|isra|constprop|lto_priv|llvm|specialized|__uniq)"
		                     "\\.[0-9]+))+$",
		                     G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	int start = 0;
	if (g_regex_match(suffix, symbol, 0, &match))
		g_match_info_fetch_pos(match, 0, &start, NULL);
	return start > 0 ? (size_t)start : strlen(symbol);
}

/* Returns the length of an operator or arrow, whose angle brackets open or close nothing. */
static size_t operator_length(const char *at)
{
	static const char *const operators[] = {"operator<=>", "operator<<", "operator>>",
	                                        "operator<",   "operator>",  "->"};
	for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
		if (g_str_has_prefix(at, operators[i]))
			return strlen(operators[i]);
	return 0;
}

/* Returns the length of a name such as Python's "<lambda>", which follows no template's name. */
static size_t bracketed_name_length(const char *at, bool is_first)
{
	if (*at != '<' || (!is_first && !strchr(".(", at[-1])))
		return 0;
	const size_t length = 1 + strspn(at + 1, "abcdefghijklmnopqrstuvwxyz_. ");
	return at[length] == '>' ? length + 1 : 0;
}

/* Puts an ellipsis for all that is nested in more than `kept_depth` angle brackets. */
static char *without_deep_arguments(const char *text, int kept_depth)
{
	GString *kept = g_string_new(NULL);
	int depth = 0;
	for (size_t length; *text; text += length) {
		length = MAX(operator_length(text), 1);
		length = MAX(length, bracketed_name_length(text, !kept->len));
		if (*text == '>' && depth > 0)
			depth--;
		if (depth <= kept_depth)
			g_string_append_len(kept, text, (gssize)length);
		if (*text == '<' && length == 1 && depth++ == kept_depth)
			g_string_append(kept, ELLIPSIS);
	}
	return g_string_free(kept, false);
}

static size_t length_of(const char *text)
{
	return (size_t)g_utf8_strlen(text, -1);
}

/* These patterns match brackets with all that is nested in them. */
#define ANGLES "(<(?:->|[^<>]|(?-1))*+>)"
#define PARENTHESES "(\\((?:[^()]|(?-1))*+\\))"

/* Each is applied to a name that is too long, again and again until it fits. */
struct abridgement {
	const char *pattern, *replacement;
	GRegex *regex;
};

static struct abridgement of_noise[] = {
        {"\\(anonymous namespace\\)::|\\[abi:\\w+\\]|(?<=std::)(__cxx11|__1)::", "", NULL},
        {"\\{lambda" PARENTHESES "(#\\d+\\})(::operator\\(\\))?", "{lambda\\2", NULL},
        {"(?<=\\w|>)" PARENTHESES "( const)?::", "::", NULL},
        /* In Rust's <Type as Trait>::method and <impl Trait for Type>::method the type says most.
         */
        {"^<((?:[^<> ]|(?<=mut|dyn) |" ANGLES ")++)(?: as (?:[^<>]|" ANGLES ")++)?>::", "\\1::",
         NULL},
        {"<impl (?:(?:[^<> ]|" ANGLES ")++ for )?((?:[^<>]|" ANGLES ")++)>::", "\\2::", NULL},
        {0}};

#define OUTER_SCOPE "^(" ELLIPSIS "::)?+[^:]+::"
#define NAMED "(?!operator\\(\\)|[{$'(<])"

/* A closure has no name of its own, so the function around it stays. */
static struct abridgement of_context[] = {
        /* The user's own line matters more than the package that it went through. */
        {"([])] in \\w+)\\.\\S+$", "\\1", NULL},
        {"([])]) in \\w+$", "\\1", NULL},
        {"(::\\{[^:]*\\})(::\\{[^: ]*\\})", "\\1", NULL},
        {OUTER_SCOPE "(?=(?:[^: ]+::)*" NAMED "[^: ]+::)", ELLIPSIS "::", NULL},
        {OUTER_SCOPE "(?=(?:[^: ]+::)*(?!operator|(new|from|default|clone)\\b)" NAMED ")",
         ELLIPSIS "::", NULL},
        {" \\([^()" ELLIPSIS "]+(:\\d+\\))", " (" ELLIPSIS "\\1", NULL},
        {0}};

/* Takes the name, and returns a new one. */
static char *abridged(char *name, struct abridgement *steps, size_t width)
{
	for (struct abridgement *step = steps; step->pattern; step++) {
		if (!step->regex)
			step->regex = g_regex_new(step->pattern, 0, 0, NULL);
		while (length_of(name) > width && g_regex_match(step->regex, name, 0, NULL)) {
			g_autofree char *longer = name;
			name = g_regex_replace(step->regex, longer, -1, 0, step->replacement, 0,
			                       NULL);
			if (!name)
				return g_steal_pointer(&longer);
		}
	}
	return name;
}

char *shortened_name(const char *text, size_t width)
{
	enum { DEEPEST_KEPT = 3 };
	g_autofree char *plain = abridged(g_utf8_make_valid(text, -1), of_noise, width);
	g_autofree char *name = g_strdup(plain);
	for (int depth = DEEPEST_KEPT; depth >= 0 && length_of(name) > width; depth--) {
		g_free(name);
		name = without_deep_arguments(plain, depth);
	}
	name = abridged(name, of_context, width);
	const size_t length = length_of(name);
	if (length <= width)
		return g_steal_pointer(&name);
	const size_t head = width / 2, tail = width - head - 1;
	g_autofree char *start = g_utf8_substring(name, 0, (glong)head);
	return g_strconcat(start, ELLIPSIS, g_utf8_offset_to_pointer(name, (glong)(length - tail)),
	                   NULL);
}

bool matches_any(const char *list, char ***globs, const char *text)
{
	if (!*globs)
		*globs = g_strsplit(list, "|", -1);
	/* The first character rules out most globs, and costs far less than fnmatch(). */
	for (char **glob = *globs; *glob; glob++)
		if ((**glob == '*' || **glob == *text) && fnmatch(*glob, text, 0) == 0)
			return true;
	return false;
}
