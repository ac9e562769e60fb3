/* `wallprof report` writes one HTML page. Its template has a gap, marked @@, for each of the style
 * sheet, the profile as JSON, and the script that draws it. */
#include "cli/command.h"
#include "formats/export.h"
#include "formats/sites.h"
#include "formats/text.h"

#define EMBED(name, file)                                                                          \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection");    \
	extern const char name[] __attribute__((visibility("hidden")))

EMBED(report_html, "tools/formats/report/page.html");
EMBED(report_css, "tools/formats/report/page.css");
EMBED(report_js, "tools/formats/report/page.js");

enum { SITES_SHOWN = 200, NODES_SHOWN = 2000 };

static char *output;

static const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write to FILE, or - for standard output (default: wallprof.html)", "FILE"},
        {0},
};

/* Each row is its values, then the indices in `names` of its frames. The samples are freed. */
static json_t *json_of_samples(GPtrArray *samples)
{
	g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
	json_t *names = json_array(), *rows = json_array();
	EACH (const struct stack_sample, sample, samples) {
		json_t *row = append_json(rows, json_array());
		for (size_t i = 0; i <= VALUE_BYTES; i++)
			append_json(row, json_integer(sample->values[i]));
		EACH_VALUE (const struct symbol, frame, sample->frames) {
			void *index = GSIZE_TO_POINTER(json_array_size(names));
			if (!g_hash_table_lookup_extended(indices, frame->function, NULL, &index)) {
				g_hash_table_insert(indices, (char *)frame->function, index);
				append_json(names, json_of_text(frame->function));
			}
			append_json(row, json_of_count(GPOINTER_TO_SIZE(index)));
		}
	}
	g_ptr_array_unref(samples);
	return json_pack("{so so}", "names", names, "rows", rows);
}

static int report(char **paths)
{
	const char *path = output ? output : "wallprof.html";
	refuse_to_overwrite(path, paths);
	g_autoptr(Profile) profile = load_or_die(paths, (struct read_options){0});
	g_autoptr(GPtrArray) stacks = profile_stacks(profile, NAME_ALL_FRAMES);
	g_autofree char *title = profile_title(profile);
	g_autoptr(json_t) data = json_of_profile(&(struct view){.top = NODES_SHOWN}, profile);
	const struct site_view sites = {.profile = profile,
	                                .stacks = stacks,
	                                .rank = default_rank(profile),
	                                .top = SITES_SHOWN};
	set_text(data, "title", title);
	set_json(data, "sites", json_of_sites(&sites));
	json_t *graphs = set_json(data, "flames", json_object());
	set_json(graphs, "stages", json_of_samples(samples_of_nodes(profile)));
	set_json(graphs, "stacks", json_of_samples(samples_of_stacks(stacks)));

	g_autofree char *text = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII);
	g_auto(GStrv) page = g_strsplit(report_html, "@@", -1);
	FILE *out = open_output(path);
	fprintf(out, "%s%s%s", page[0], report_css, page[1]);
	/* With no "<" in the data, no name can end its element. */
	for (const char *at = text; *at; at++) {
		if (*at == '<')
			fputs("\\u003c", out);
		else
			fputc(*at, out);
	}
	fprintf(out, "%s%s%s", page[2], report_js, page[3]);
	close_output(out, path);
	say_warnings(profile, true);
	if (!output)
		say("wrote %s", path);
	return 0;
}

const struct command report_command = {
        .name = "report",
        .summary = "Write one self-contained HTML page with a flame graph",
        .example = "-o out.html logs/",
        .options = options,
        .run = report};
