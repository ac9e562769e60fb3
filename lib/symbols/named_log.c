#include "symbols/named_log.h"

#include "profile/write.h"
#include "reader/parse.h"
#include "reader/reader.h"
#include "symbols/file_search.h"
#include "symbols/symbols.h"

#include <string.h>

static void append_symbols(GString *log, uint64_t id, const struct module *module)
{
	struct writer text = string_writer();
	write_symbols(&(struct log_writer){&text, IN_OWN_LOG}, id, module);
	g_autoptr(GString) lines = string_writer_end(&text);
	g_string_append(log, lines->str);
}

/* The profile has the symbols of the text's own wall.symbol lines as well. */
void append_with_symbols(GString *log, char *text, struct profile *profile)
{
	for (char *record; *(record = strsep(&text, "\n"));) {
		struct log_line line;
		char *pairs;
		const bool is_known = parse_type(record, &line, &pairs);
		if (!is_known || line.type != LOG_SYMBOL)
			g_string_append_c(g_string_append(log, record), '\n');
		if (!is_known || line.type != LOG_MODULE)
			continue;
		g_autofree char *problem = parse_pairs(pairs, &line);
		if (!problem)
			append_symbols(
			        log, line.module.module,
			        profile_module(profile, line.module.path, line.module.build));
	}
}

static void name_held_frames(struct profile *profile, const struct site *site)
{
	for (size_t i = 0; site && i < site->depth; i++)
		if (site->frames[i].module && is_build_held(site->frames[i].module->build))
			symbolize(profile, site->frames[i]);
}

void append_with_held_symbols(GString *log, GString *text)
{
	if (!is_any_build_held()) {
		g_string_append(log, text->str);
		return;
	}
	struct reader *reader = reader_new((struct read_options){0});
	reader_text(reader, "a window", text, NULL);
	g_autoptr(Profile) profile = reader_finish(reader);
	EACH (const struct site, site, profile->sites)
		name_held_frames(profile, site);
	EACH_VALUE (const struct stall, stall, profile->stalls)
		name_held_frames(profile, stall->stack);
	append_with_symbols(log, text->str, profile);
}
