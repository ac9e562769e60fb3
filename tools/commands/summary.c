/* `wallprof summary` prints the sum of the logs, or a part for each process or thread. */
#include "formats/summary.h"
#include "cli/command.h"
#include "export/export.h"

static char *format, *sort, *filter, *by;
static int top = -1;

static const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_STRING, &format, "The output; CSV has a row for each node",
         "text|json|csv"},
        {"sort", 's', 0, G_OPTION_ARG_STRING, &sort, "The order of rows", SORT_CHOICES},
        {"filter", 0, 0, G_OPTION_ARG_FILENAME, &filter,
         "Only names that hold this text or match this glob", "TEXT"},
        {"by", 0, 0, G_OPTION_ARG_STRING, &by, "A summary for each process or thread",
         "all|process|thread"},
        {"top", 'n', 0, G_OPTION_ARG_INT, &top,
         "At most N nodes, or 0 for all (default: 24 in text, else all)", "N"},
        {0},
};

static void print_as_text(const struct view *view, struct profile *profile)
{
	if (!profile->parts->len) {
		print_summary(view, profile, stdout);
		return;
	}
	print_headline(profile, stdout);
	EACH (const struct profile, part, profile->parts) {
		putchar('\n');
		print_headline(part, stdout);
		print_tables(view, part, stdout);
	}
	print_warnings(profile, stdout);
}

/* The JSON of a part is far larger than its profile, so only one is held at a time. */
static void print_as_json(const struct view *view, struct profile *profile)
{
	g_autoptr(json_t) total = json_of_profile(view, profile);
	if (!profile->parts->len) {
		set_json(total, "parts", json_array());
		print_json(g_steal_pointer(&total));
		return;
	}
	putchar('{');
	write_json(total, JSON_FOR_PEOPLE | JSON_EMBED, stdout);
	fputs(", \"parts\": [\n", stdout);
	for (guint i = 0; i < profile->parts->len; i++) {
		fputs(i ? "," : "", stdout);
		print_json(json_of_profile(view, profile->parts->pdata[i]));
	}
	puts("]}");
}

static void add_rows(json_t *rows, const struct view *view, const struct profile *profile)
{
	g_autoptr(GPtrArray) nodes = view_nodes(view, profile, NULL);
	EACH (const struct node, node, nodes) {
		g_autoptr(json_t) object = json_of_node(node, profile);
		if (profile->title)
			set_text(object, "part", profile->title);
		append_json(rows, json_flattened(object));
	}
}

static void print_as_csv(const struct view *view, const struct profile *profile)
{
	g_autoptr(json_t) rows = json_array();
	if (!profile->parts->len)
		add_rows(rows, view, profile);
	EACH (const struct profile, part, profile->parts)
		add_rows(rows, view, part);
	write_csv(rows, stdout);
}

static int summary(char **paths)
{
	enum format_choice { TEXT, JSON, CSV };
	const enum format_choice chosen = choose("--format", format, "text|json|csv");
	const struct view view = {.sort = choose("--sort", sort, SORT_CHOICES),
	                          .filter = filter,
	                          .logs = paths,
	                          .top = row_limit(top, chosen == TEXT, DEFAULT_TOP)};
	const struct read_options reading = {.split = choose("--by", by, "all|process|thread")};
	g_autoptr(Profile) profile = load_or_die(paths, reading);
	if (chosen == TEXT)
		print_as_text(&view, profile);
	else if (chosen == JSON)
		print_as_json(&view, profile);
	else
		print_as_csv(&view, profile);
	if (chosen != TEXT || !isatty(STDOUT_FILENO))
		say_warnings(profile, chosen != CSV);
	return 0;
}

const struct command summary_command = {
        .name = "summary",
        .summary = "Sum up logs: time, the allocator's share, stages, names and counters",
        .example = "--sort allocator wallprof.*.log",
        .options = options,
        .run = summary};
