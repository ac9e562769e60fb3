#include "cli/command.h"
#include "formats/flame.h"
#include "formats/sites.h"
#include "formats/text.h"

#include <string.h>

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

/* Each row is its values, then the indices in `names` of its frames. Takes the flames. */
static json_t *json_of_flames(GPtrArray *flames)
{
	g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
	json_t *names = json_array(), *rows = json_array();
	EACH (const struct flame, flame, flames) {
		json_t *row = json_array();
		for (size_t i = 0; i < FLAME_VALUES; i++)
			json_array_append_new(row, json_of_count(flame->values[i]));
		EACH_VALUE (const struct symbol, frame, flame->frames) {
			if (!g_hash_table_contains(indices, frame->function)) {
				g_hash_table_insert(indices, (char *)frame->function,
				                    GSIZE_TO_POINTER(json_array_size(names)));
				json_array_append_new(names, json_of_text(frame->function));
			}
			json_array_append_new(
			        row, json_of_count(GPOINTER_TO_SIZE(
			                     g_hash_table_lookup(indices, frame->function))));
		}
		json_array_append_new(rows, row);
	}
	g_ptr_array_unref(flames);
	return json_pack("{so so}", "names", names, "rows", rows);
}

static int report(char **paths)
{
	const char *path = output ? output : "wallprof.html";
	spare_inputs(path, paths);
	g_autoptr(Profile) profile = load_or_die(paths, NULL);
	g_autoptr(GPtrArray) stacks = profile_stacks(profile, NAME_ALL_FRAMES);
	g_autofree char *title = profile_title(profile);
	g_autoptr(json_t) data = json_of_profile(&(struct view){.top = NODES_SHOWN}, profile);
	json_object_set_new(data, "title", json_of_text(title));
	json_object_set_new(data, "sites", json_of_sites(stacks, profile, SITES_SHOWN));
	json_object_set_new(data, "flames",
	                    json_pack("{so so}", "stages", json_of_flames(flames_of_nodes(profile)),
	                              "stacks", json_of_flames(flames_of_stacks(stacks))));

	g_autofree char *text = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII);
	g_auto(GStrv) page = g_strsplit(report_html, "@@", 4);
	FILE *out = open_output(path);
	fprintf(out, "%s%s%s", page[0], report_css, page[1]);
	/* With no "<" in the data, no name can end its element. */
	for (const char *at = text; *at; at++)
		*at == '<' ? fputs("\\u003c", out) : fputc(*at, out);
	fprintf(out, "%s%s%s", page[2], report_js, page[3]);
	close_output(out, path);
	say_warnings(profile, true);
	if (!output)
		say("wrote %s", path);
	return 0;
}

const struct command report_command = {"report",
                                       "LOG|DIR|-...",
                                       "Write one self-contained HTML page with a flame graph",
                                       "-o out.html logs/",
                                       options,
                                       false,
                                       report};
