/* `wallprof report` writes one HTML page. Its template has a gap, marked @@, for each of the style
 * sheet, the figures as JSON, and the script that draws them. */
#include "cli/command.h"
#include "report/data.h"

#define EMBED(name, file)                                                                          \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection");    \
	extern const char name[] __attribute__((visibility("hidden")))

EMBED(report_html, "tools/report/page.html");
EMBED(report_css, "tools/report/page.css");
EMBED(report_js, "tools/report/page.js");

static char *output;

static const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write to FILE, or - for standard output (default: wallprof.html)", "FILE"},
        {0},
};

static int report(char **paths)
{
	const char *path = output ? output : "wallprof.html";
	refuse_to_overwrite(path, paths);
	g_autoptr(Profile) profile = load_or_die(paths, (struct read_options){0});
	g_autoptr(json_t) data = report_data(profile, paths);
	g_autofree char *text =
	        json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
	g_auto(GStrv) page = g_strsplit(report_html, "@@", -1);
	FILE *out = open_output(path);
	fprintf(out, "%s%s%s", page[0], report_css, page[1]);
	/* With no "<" in the data, no name can end its element. */
	for (const char *at = text; *at; at++) {
		if (*at == '<' || g_ascii_iscntrl(*at))
			fprintf(out, "\\u%04x", *at);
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
        .summary = "Write one self-contained HTML page with the verdict and flame graphs",
        .example = "-o out.html logs/",
        .options = options,
        .run = report};
