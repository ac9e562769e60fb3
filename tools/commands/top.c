/* `wallprof top` reads the records of running processes again and again. Its rates are the
 * differences between two snapshots. */
#include "attach/search.h"
#include "cli/command.h"
#include "formats/text.h"
#include "reader/directory.h"
#include "reader/record_file.h"
#include "symbols/file_search.h"
#include "symbols/symbols.h"

#include <math.h>
#include <sys/ioctl.h>

static gboolean once;
static double interval = 1;

static const GOptionEntry options[] = {
        {"once", 0, 0, G_OPTION_ARG_NONE, &once, "Print one snapshot, with rates since the start",
         NULL},
        {"interval", 'i', 0, G_OPTION_ARG_DOUBLE, &interval,
         "Seconds between refreshes (default: 1)", "SECONDS"},
        {0},
};

static void read_process(struct reader *reader, pid_t pid, const char *name)
{
	g_auto(FoundRecord) found;
	g_auto(RecordFile) record = {.takes_injected = true};
	search_process(pid);
	if (find_record_of(pid, &found, NULL) && found.fd >= 0 &&
	    record_file_read(found.fd, &record, NULL) && record.alive && record.log)
		reader_text(reader, name, record.log, NULL);
}

static void read_directory(struct reader *reader, const char *directory)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) paths = list_directory(directory, &error);
	if (!paths)
		die("%s", error->message);
	add_records_meant_for(directory, 0, paths);
	EACH (const char, path, paths) {
		g_auto(RecordFile) record = {.takes_injected = true};
		if (g_str_has_suffix(path, RECORD_SUFFIX) &&
		    record_file_load(path, &record, NULL) && record.alive && record.log)
			reader_text(reader, path, record.log, NULL);
	}
}

/* Returns null if nothing is running. */
static struct profile *snapshot_of(const char *target)
{
	guint64 pid;
	struct reader *reader =
	        reader_new((struct read_options){.name_function = symbolize_function});
	if (g_ascii_string_to_unsigned(target, 10, 1, INT32_MAX, &pid, NULL))
		read_process(reader, (pid_t)pid, target);
	else
		read_directory(reader, target);
	g_autoptr(Profile) profile = reader_finish(reader);
	return profile->processes->len ? g_steal_pointer(&profile) : NULL;
}

/* Finds the node with the same path, and adds an empty one if there is none. */
static struct node *matching_node(const struct node *node, struct profile *profile)
{
	if (!node->parent)
		return profile->root;
	return profile_child(profile, matching_node(node->parent, profile), node->name->text);
}

static double rate(uint64_t now, uint64_t before, double seconds)
{
	return now > before ? (double)(now - before) / seconds : 0;
}

static void print_rates(const struct profile *now, struct profile *before, double seconds,
                        guint rows)
{
	g_autoptr(Table) table = table_new(
	        "stage tree|open|total>|busy>|calls/s>|allocations/s>|bytes/s>|allocator>|first "
	        "touch>");
	const double least_busy = 0.001; /* Below this, the allocator's share is noise. */
	g_autoptr(GPtrArray) nodes = view_nodes(&(struct view){.top = rows}, now, NULL);
	EACH (const struct node, node, nodes) {
		const struct node *then = matching_node(node, before);
		const double spent = node->inclusive.value - then->inclusive.value;
		const struct subtree *sums = &node->subtree, *old = &then->subtree;
		table_add_node(table, node, NULL);
		table_add(table, node->open ? "*" : "");
		table_add(table, AS_TIME(node->inclusive.value));
		table_add_share(table, fmax(spent, 0), seconds * NS_PER_SECOND);
		table_add(table,
		          AS_COUNT(node->parent ? rate(node->calls, then->calls, seconds) : 0));
		table_add(table, AS_COUNT(rate(sums->allocations, old->allocations, seconds)));
		table_add(table, AS_BYTES(rate(sums->bytes, old->bytes, seconds)));
		const double allocator =
		        CLAMP(sums->allocator.value - old->allocator.value, 0, spent);
		const bool busy = spent > least_busy * seconds * NS_PER_SECOND;
		table_add_share(table, allocator, sums->allocator.known && busy ? spent : 0);
		const double touch =
		        CLAMP(sums->first_touch.value - old->first_touch.value, 0, spent);
		table_add_share(table, touch, sums->first_touch.known && busy ? spent : 0);
	}
	table_print(table, stdout);
}

static int top(char **operands)
{
	enum { LINES_RESERVED = 14 }; /* The headline and the titles need them. */
	const double shortest = 0.01, longest = 3600;
	if (g_strv_length(operands) != 1 || !(interval >= shortest && interval <= longest))
		die("top takes one process id or directory, and an interval from 0.01 to 3600");
	g_autoptr(Profile) before = profile_new();
	const bool live = !once && isatty(STDOUT_FILENO);
	for (gint64 last = 0;; g_usleep((gulong)(interval * G_USEC_PER_SEC))) {
		struct profile *now = snapshot_of(operands[0]);
		const gint64 taken = g_get_monotonic_time();
		if (!now && !last)
			die("%s: no running process with a wallprof record was found", operands[0]);
		if (!now)
			return 0;
		struct winsize window = {0};
		if (live) {
			ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
			fputs("\033[H\033[J", stdout);
		} else if (last) {
			putchar('\n');
		}
		print_headline(now, stdout);
		const double age_us = (double)now->wall_ns / now->processes->len / NS_PER_US;
		const double elapsed_us = last ? (double)(taken - last) : fmax(age_us, 1);
		const int rows = window.ws_row - LINES_RESERVED;
		print_rates(now, before, elapsed_us / G_USEC_PER_SEC,
		            rows > 1 ? (guint)rows : DEFAULT_TOP);
		fflush(stdout);
		profile_free(before);
		before = now;
		last = taken;
		if (once)
			return 0;
	}
}

const struct command top_command = {
        .name = "top",
        .operands = "PID|DIR",
        .summary = "Watch a running process: stages, rates and the allocator's share",
        .example = "--once 4242",
        .options = options,
        .run = top};
