/* `wallprof top` reads the records of running processes again and again. Its rates are those of the
 * window between two readings. */
#include "attach/search.h"
#include "attach/window.h"
#include "cli/command.h"
#include "formats/text.h"
#include "proc/safe_open.h"
#include "reader/directory.h"
#include "reader/record_file.h"
#include "symbols/file_search.h"
#include "symbols/symbols.h"

#include <fcntl.h>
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

/* One reading of all processes. */
struct reading {
	struct reader *whole, *recent;
	GHashTable *earlier, *copies; /* They map an image to its struct record_copy. */
};

static void copy_free(void *copy)
{
	record_copy_deinit(copy);
	g_free(copy);
}

static void read_record(struct reading *reading, int fd, const char *name)
{
	g_auto(RecordFile) record = {.takes_injected = true};
	struct record_copy last;
	if (fd < 0 || !record_file_read(fd, &record, NULL) || !record.alive || !record.log ||
	    !record_copy_take(&last, fd))
		return;
	void *const key = GSIZE_TO_POINTER(record.identity.start_ns ^ record.identity.pid);
	const struct record_copy *first = g_hash_table_lookup(reading->earlier, key);
	g_autoptr(GString) log = g_string_new(NULL);
	reader_text(reading->whole, name, record.log, NULL);
	if (window_render(&(struct window){.first = first ? first : &(struct record_copy){0},
	                                   .last = &last},
	                  log))
		reader_text(reading->recent, name, log, NULL);
	g_hash_table_insert(reading->copies, key, g_memdup2(&last, sizeof last));
}

static void read_directory(struct reading *reading, const char *directory)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) paths = list_directory(directory, &error);
	if (!paths)
		die("%s", error->message);
	add_records_meant_for(directory, 0, paths);
	EACH (const char, path, paths) {
		const int fd = g_str_has_suffix(path, RECORD_SUFFIX)
		                       ? open_regular(AT_FDCWD, path, O_RDONLY)
		                       : -1;
		read_record(reading, fd, path);
		if (fd >= 0)
			close(fd);
	}
}

static void read_target(struct reading *reading, const char *target)
{
	const struct read_options how = {.name_function = symbolize_function};
	guint64 pid;
	reading->whole = reader_new(how);
	reading->recent = reader_new(how);
	reading->earlier = g_steal_pointer(&reading->copies);
	reading->copies = g_hash_table_new_full(NULL, NULL, NULL, copy_free);
	if (g_ascii_string_to_unsigned(target, 10, 1, INT32_MAX, &pid, NULL)) {
		g_auto(FoundRecord) found;
		search_process((pid_t)pid);
		if (find_record_of((pid_t)pid, &found, NULL))
			read_record(reading, found.fd, target);
	} else {
		read_directory(reading, target);
	}
	g_hash_table_unref(reading->earlier);
}

/* Finds the node with the same path, and adds an empty one if there is none. */
static struct node *matching_node(const struct node *node, struct profile *profile)
{
	if (!node->parent)
		return profile->root;
	return profile_child(profile, matching_node(node->parent, profile), node->name->text);
}

/* The two shares are of the node's own time in the window. */
static void print_rates(const struct profile *whole, struct profile *recent, guint rows)
{
	g_autoptr(Table) table = table_new(
	        "stage tree|open|total>|busy>|calls/s>|allocations/s>|bytes/s>|allocator>|first "
	        "touch>");
	const double least_busy = 0.001; /* Below this, the allocator's share is noise. */
	const double ns = fmax((double)recent->headline.elapsed_ns, 1),
	             seconds = ns / NS_PER_SECOND;
	g_autoptr(GPtrArray) nodes = view_nodes(&(struct view){.top = rows}, whole, NULL);
	EACH (const struct node, node, nodes) {
		const struct node *lately = matching_node(node, recent);
		const struct subtree *sums = &lately->subtree;
		const double busy_ns =
		        lately->inclusive.value > least_busy * ns ? lately->inclusive.value : 0;
		table_add_node(table, node, NULL);
		table_add(table, node->open ? "*" : "");
		table_add(table, AS_TIME(node->inclusive.value));
		table_add_share(table, lately->inclusive.value, ns);
		table_add(table, AS_COUNT(node->parent ? (double)lately->calls / seconds : 0));
		table_add(table, AS_COUNT((double)sums->allocations / seconds));
		table_add(table, AS_BYTES((double)sums->bytes / seconds));
		table_add_share(table, sums->allocator.value, sums->allocator.known ? busy_ns : 0);
		table_add_share(table, sums->first_touch.value,
		                sums->first_touch.known ? busy_ns : 0);
	}
	table_print(table, stdout);
}

static int top(char **operands)
{
	enum { LINES_RESERVED = 16 }; /* The headline and the titles need them. */
	const double shortest = 0.01, longest = 3600;
	if (g_strv_length(operands) != 1 || !(interval >= shortest && interval <= longest))
		die("top takes one process id or directory, and an interval from 0.01 to 3600");
	struct reading reading = {.copies = g_hash_table_new(NULL, NULL)};
	const bool live = !once && isatty(STDOUT_FILENO);
	for (bool is_first = true;; is_first = false) {
		read_target(&reading, operands[0]);
		g_autoptr(Profile) whole = reader_finish(reading.whole),
		                   recent = reader_finish(reading.recent);
		if (!whole->processes->len && is_first)
			die("%s: no running process with a wallprof record was found", operands[0]);
		if (!whole->processes->len)
			break;
		struct winsize window = {0};
		if (live) {
			ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
			fputs("\033[H\033[J", stdout);
		} else if (!is_first) {
			putchar('\n');
		}
		print_headline(whole, stdout);
		const int rows = window.ws_row - LINES_RESERVED;
		print_rates(whole, recent, rows > 1 ? (guint)rows : DEFAULT_TOP);
		fflush(stdout);
		if (once)
			break;
		g_usleep((gulong)(interval * G_USEC_PER_SEC));
	}
	g_hash_table_unref(reading.copies);
	return 0;
}

const struct command top_command = {
        .name = "top",
        .operands = "PID|DIR",
        .summary = "Watch a running process: stages, rates and the allocator's share",
        .example = "--once 4242",
        .options = options,
        .run = top};
