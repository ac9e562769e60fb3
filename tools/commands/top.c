#include "cli/command.h"
#include "cli/table.h"
#include "formats/text.h"
#include "reader/directory.h"
#include "reader/record_file.h"

#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static gboolean once;
static double interval = 1;

static const GOptionEntry options[] = {
        {"once", 0, 0, G_OPTION_ARG_NONE, &once, "Print one snapshot, with rates since the start",
         NULL},
        {"interval", 'i', 0, G_OPTION_ARG_DOUBLE, &interval,
         "Seconds between refreshes (default: 1)", "SECONDS"},
        {0},
};

static GPtrArray *records_of(const char *target)
{
	guint64 pid;
	if (!g_ascii_string_to_unsigned(target, 10, 1, INT32_MAX, &pid, NULL)) {
		g_autoptr(GError) error = NULL;
		GPtrArray *paths = list_directory(target, &error);
		if (!paths)
			die("%s", error->message);
		leftovers_bound_for(target, paths);
		return paths;
	}
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *name = g_strdup_printf("/proc/%s/maps", target), *maps = NULL;
	const char *end = g_file_get_contents(name, &maps, NULL, NULL)
	                          ? strstr(maps, RECORD_SUFFIX "\n")
	                          : NULL;
	if (end) {
		const char *newline = g_strrstr_len(maps, end - maps, "\n"),
		           *path = strchr(newline ? newline : maps, '/');
		g_ptr_array_add(paths,
		                g_strndup(path, (gsize)(end - path) + strlen(RECORD_SUFFIX)));
	}
	return paths;
}

/* Null if nothing is running. */
static struct profile *snapshot_of(const char *target)
{
	g_autoptr(GPtrArray) paths = records_of(target);
	struct reader *reader =
	        reader_new(&(struct read_options){.name_function = symbolize_function});
	EACH (const char, path, paths) {
		g_auto(Leftover) leftover = {0};
		if (g_str_has_suffix(path, RECORD_SUFFIX) && leftover_load(path, &leftover, NULL) &&
		    leftover.alive && leftover.log)
			reader_text(reader, path, leftover.log->str, leftover.log->len, NULL);
	}
	g_autoptr(Profile) profile = reader_finish(reader);
	return profile->processes->len ? g_steal_pointer(&profile) : NULL;
}

static const struct node *twin_of(const struct node *node, struct profile *before)
{
	return node->parent ? profile_child(before, (struct node *)twin_of(node->parent, before),
	                                    node->name->text)
	                    : before->root;
}

static void add_rate(Table *table, enum unit unit, double now, double before, double seconds)
{
	table_text(table, human(unit, fmax(now - before, 0) / seconds).text);
}

static void print_rates(const struct profile *now, struct profile *before, double seconds,
                        guint rows)
{
	g_autoptr(Table) table = table_new(
	        "stage tree|open|total>|busy>|calls/s>|allocations/s>|bytes/s>|allocator>");
	g_autoptr(GPtrArray) nodes = view_nodes(&(struct view){.top = rows}, now, NULL);
	EACH (const struct node, node, nodes) {
		const struct node *then = twin_of(node, before);
		const double spent = node->inclusive.value - then->inclusive.value;
		table_cell(table, "%*s%s", 2 * (int)MIN(node->depth, 20), "",
		           node->name ? node->name->text : ROOT_NAME);
		table_text(table, node->open ? "*" : "");
		table_text(table, human(UNIT_NS, node->inclusive.value).text);
		table_text(table, human_share(fmax(spent, 0), seconds * 1e9).text);
		add_rate(table, UNIT_COUNT, node->parent ? (double)node->calls : 0,
		         (double)then->calls, seconds);
		add_rate(table, UNIT_COUNT, (double)node->subtree.allocations,
		         (double)then->subtree.allocations, seconds);
		add_rate(table, UNIT_BYTES, (double)node->subtree.bytes,
		         (double)then->subtree.bytes, seconds);
		const double allocator = CLAMP(
		        node->subtree.allocator.value - then->subtree.allocator.value, 0, spent);
		table_text(table, node->subtree.allocator.known && spent > seconds * 1e6
		                          ? human_share(allocator, spent).text
		                          : "");
	}
	table_print(table, stdout);
}

static int top(char **operands)
{
	if (g_strv_length(operands) != 1 || !(interval >= 0.01 && interval <= 3600))
		die("top takes one process id or directory, and an interval from 0.01 to 3600");
	g_autoptr(Profile) before = profile_new();
	const bool live = !once && isatty(STDOUT_FILENO);
	for (gint64 last = 0;; g_usleep((gulong)(interval * 1e6))) {
		struct profile *now = snapshot_of(operands[0]);
		const gint64 taken = g_get_monotonic_time();
		if (!now && !last)
			die("%s: no running process with a wallprof record was found", operands[0]);
		if (!now)
			return 0;
		struct winsize window = {0};
		if (live)
			ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
		fputs(live ? "\033[H\033[J" : last ? "\n" : "", stdout);
		print_headline(now, stdout);
		const double age = (double)now->wall_ns / now->processes->len / 1e9;
		print_rates(now, before, last ? (double)(taken - last) / 1e6 : fmax(age, 1e-6),
		            window.ws_row > 12 ? window.ws_row - 11U : DEFAULT_TOP);
		fflush(stdout);
		profile_free(before);
		before = now;
		last = taken;
		if (once)
			return 0;
	}
}

const struct command top_command = {
        "top",
        "PID|DIR",
        "Watch a running process: stages, rates and the allocator's share",
        "--once 4242",
        options,
        false,
        top};
