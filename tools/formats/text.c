#include "formats/text.h"

#include "cli/table.h"
#include "profile/estimate.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

char *profile_title(const struct profile *profile)
{
	const struct process *process = profile_longest_process(profile);
	if (profile->title || !process)
		return g_strdup(profile->title ? profile->title : "headerless log");
	g_autofree char *name = g_path_get_basename(process->exe);
	if (profile->processes->len == 1)
		return g_strdup_printf("%s, pid %" PRIu64, name, process->pid);
	return g_strdup_printf("%s and %u more process%s", name, profile->processes->len - 1,
	                       profile->processes->len > 2 ? "es" : "");
}

static void print_allocator(const struct profile *profile, FILE *out)
{
	static const char *const methods[] = {"", "sampled timing", "timing every call",
	                                      "the observer"};
	const struct allocator_time *time = &profile->allocator;
	const struct process *process = profile_longest_process(profile);
	const char *whole =
	        profile->threads > profile->processes->len ? "thread time" : "wall time";
	if (!time->best.known) {
		fprintf(out, "allocator  time %s\n",
		        process && process->bypassed ? "not seen: the program has its own malloc"
		                                     : "not measured");
		return;
	}
	fprintf(out, "allocator  %s%s of %s%s (95%% interval %s to %s)%s, by %s\n",
	        style(out, BOLD), human(UNIT_SHARE, profile->share.value).text, whole,
	        style(out, PLAIN), human(UNIT_SHARE, profile->share.low).text,
	        human(UNIT_SHARE, profile->share.high).text,
	        time->best.few ? ", from too few samples" : "", methods[time->method]);
	fprintf(out, "           %s", human(UNIT_NS, time->best.value).text);
	/* An unfinished process's CPU time is some milliseconds old. */
	const bool cpu_known =
	        profile->cpu_ns && process && (process->complete || profile->cpu_ns > 200000000);
	if (cpu_known)
		fprintf(out, ", %s of CPU time",
		        human_share(time->best.value, (double)profile->cpu_ns).text);
	const char *separator = "; of which ";
	for (size_t op = 0; op < OP_LEAF && !profile->headerless_ns; op++) {
		if (time->by_op[op].value <= time->sampled.value / 200)
			continue;
		fprintf(out, "%s%s %.0f%%", separator, op_names[op],
		        100 * time->by_op[op].value / time->sampled.value);
		separator = ", ";
	}
	fputc('\n', out);
	if (cpu_known && (double)profile->cpu_ns < 0.75 * (double)profile->thread_ns)
		fprintf(out,
		        "           threads were idle or waiting for a CPU for %s of their time, "
		        "so the share of CPU time says more\n",
		        human(UNIT_SHARE, 1 - (double)profile->cpu_ns / (double)profile->thread_ns)
		                .text);
}

void print_headline(const struct profile *profile, FILE *out)
{
	const struct process *process = profile_longest_process(profile);
	g_autofree char *title = profile_title(profile);
	g_autofree char *line =
	        process ? g_strdup_printf("%s: %s allocator, %s mode", title, process->allocator,
	                                  mode_names[process->mode])
	                : g_strdup(title);
	g_autofree char *safe = printable(line);
	fprintf(out, "%s%s%s\ntime       wall %s", style(out, BOLD), safe, style(out, PLAIN),
	        human(UNIT_NS, (double)profile->wall_ns).text);
	if (profile->cpu_ns)
		fprintf(out, ", CPU %s", human(UNIT_NS, (double)profile->cpu_ns).text);
	if (process && profile->threads > profile->processes->len)
		fprintf(out,
		        ", thread time %s (%" PRIu64 " threads' lifetimes summed, on %" PRIu64
		        " cores)",
		        human(UNIT_NS, (double)profile->thread_ns).text, profile->threads,
		        process->cores);
	fputc('\n', out);
	print_allocator(profile, out);
	if (process && (profile->allocations || !process->bypassed))
		fprintf(out, "calls      %s allocations of %s, %s frees\n",
		        human(UNIT_COUNT, (double)profile->allocations).text,
		        human(UNIT_BYTES, (double)profile->bytes).text,
		        human(UNIT_COUNT, (double)profile->frees).text);
	if (profile->has_heap)
		fprintf(out, "heap       peak %s, not freed at exit %s%s\n",
		        human_estimate(UNIT_BYTES, heap_estimate(profile, profile->peak_bytes))
		                .text,
		        human_estimate(UNIT_BYTES, heap_estimate(profile, profile->live_bytes))
		                .text,
		        profile->processes->len > 1 ? " (summed over processes)" : "");
}

static double work_ns(const struct profile *profile)
{
	return (double)profile->thread_ns - profile->off_work_ns;
}

/* Idle, collector, system and ignored time is no part of the work. */
static void add_time(Table *table, const struct profile *profile, struct estimate time,
                     double off_work_ns, bool is_work)
{
	table_text(table, human_estimate(UNIT_NS, time).text);
	table_text(table,
	           is_work ? human_share(fmax(time.value - off_work_ns, 0), work_ns(profile)).text
	                   : "-");
}

static void add_optional(Table *table, enum unit unit, double value)
{
	table_text(table, value != 0 ? human(unit, value).text : "");
}

static void add_node(Table *table, const struct profile *profile, const struct node *node)
{
	const struct estimate allocator = node->subtree.allocator;
	const bool counted = !profile->headerless_ns;
	const bool plain = node->kind <= KIND_STAGE || node->kind == KIND_OVERFLOW ||
	                   (node->name && strcmp(node->name->text, kind_names[node->kind]) == 0);
	table_cell(table, "%*s%s%s%s%s", 2 * (int)MIN(node->depth, 20), "",
	           node->name ? node->name->text : ROOT_NAME, plain ? "" : " [",
	           plain ? "" : kind_names[node->kind], plain ? "" : "]");
	table_text(table, node->parent ? human(UNIT_COUNT, (double)node->calls).text : "");
	add_time(table, profile, node->inclusive, node->subtree.off_work_ns, node->is_work);
	add_time(table, profile, node->exclusive, 0, node->is_work);
	add_optional(table, UNIT_NS, node->other_threads_ns);
	table_text(table, allocator.known && allocator.high > 0
	                          ? human_estimate(UNIT_NS, allocator).text
	                          : "");
	table_text(table, allocator.known && allocator.high > 0
	                          ? human_share(allocator.value, work_ns(profile)).text
	                          : "");
	table_text(table, profile->watching.looks && allocator.high > 0
	                          ? method_names[node->subtree.method]
	                          : "");
	add_optional(table, UNIT_COUNT, (double)node->subtree.allocations);
	add_optional(table, UNIT_BYTES, (double)node->subtree.bytes);
	table_text(table,
	           counted && node->subtree.bytes
	                   ? human_share((double)node->subtree.bytes, (double)profile->bytes).text
	                   : "");
	table_cell(table, "%s%s", node->rss_delta_bytes > 0 ? "+" : "",
	           node->has_rss ? human(UNIT_BYTES, (double)node->rss_delta_bytes).text : "");
}

static void print_tree(const struct view *view, const struct profile *profile, FILE *out)
{
	g_autoptr(Table) table =
	        table_new("stage tree|calls>|total>|%>|own>|%>|other "
	                  "threads>|allocator>|%>|method|allocations>|bytes>|%>|RSS>");
	guint left_out;
	g_autoptr(GPtrArray) nodes = view_nodes(view, profile, &left_out);
	EACH (const struct node, node, nodes)
		add_node(table, profile, node);
	if (profile->probe_ns > 0) {
		table_text(table, "(wallprof's own cost)");
		table_text(table, "");
		for (int twice = 0; twice < 2; twice++)
			add_time(table, profile, estimate_exact(profile->probe_ns), 0, true);
		table_end_row(table);
	}
	table_print(table, out);
	if (left_out)
		fprintf(out, "... and %u smaller nodes (--top 0 shows all)\n", left_out);
	if (profile->off_work_ns > 0)
		fprintf(out,
		        "Percentages are of work, which leaves out %s of idle, gc, system and "
		        "ignored time.\n",
		        human(UNIT_NS, profile->off_work_ns).text);
}

static void print_names(const struct view *view, const struct profile *profile, FILE *out)
{
	g_autoptr(Table) table =
	        table_new("name|self>|%>|total>|calls>|cache hits>|blocked>|load>|source");
	g_autoptr(Table) spread = table_new("duration of|runs>|p50>|p90>|p99>|max>|spikes>");
	g_autoptr(GPtrArray) names = view_names(view, profile);
	EACH (const struct name, name, names) {
		g_autofree char *file =
		        name->file && *name->file ? g_path_get_basename(name->file) : NULL;
		table_text(table, name->text);
		add_time(table, profile, name->exclusive, 0, kind_is_work(name->kind));
		table_text(table, human_estimate(UNIT_NS, name->inclusive).text);
		table_text(table, human(UNIT_COUNT, (double)name->calls).text);
		add_optional(table, UNIT_COUNT, (double)name->cache_hits);
		add_optional(table, UNIT_NS, (double)name->blocked_ns);
		add_optional(table, UNIT_NS, (double)name->load_ns);
		if (file)
			table_cell(table, "%s:%" PRIu64, file, name->line);
		table_end_row(table);

		if (!name->histogram || (name->calls < 2 && !name->spikes_seen))
			continue;
		table_text(spread, name->text);
		table_text(spread, human(UNIT_COUNT, (double)name->calls).text);
		for (size_t i = 0; i < COUNT_OF(quantiles); i++)
			table_text(spread,
			           human(UNIT_NS, histogram_quantile(name, quantiles[i].fraction))
			                   .text);
		table_text(spread, human(UNIT_NS, (double)name->longest_ns).text);
		add_optional(spread, UNIT_COUNT, (double)name->spikes_seen);
	}
	table_print(table, out);
	table_print(spread, out);
}

static void print_counters(const struct view *view, const struct profile *profile, FILE *out)
{
	g_autoptr(Table) table = table_new("counter|key>|total>|count>|mean>|max>|hit rate>");
	g_autoptr(GArray) rows = profile_counter_rows(profile);
	guint shown = 0;
	EACH_VALUE (const struct counter, counter, rows) {
		const struct record_amounts *amounts = &counter->amounts;
		const bool is_value = counter->kind == KIND_VALUE;
		double rate;
		if (counter->kind == KIND_CACHE_HIT || !view_matches(view->filter, counter->name) ||
		    (++shown > 4 * view->top && view->top))
			continue;
		table_cell(table, "%s%s", counter->name,
		           counter->kind == KIND_MARK ? " [mark]" : "");
		table_cell(table, counter->keyed ? "%" PRId64 : "", counter->key);
		table_cell(table, counter->kind != KIND_HIGH_WATER ? "%" PRIu64 : "",
		           amounts->total);
		table_cell(table, is_value ? "%" PRIu64 : "", amounts->count);
		table_text(table, is_value && amounts->count
		                          ? human(UNIT_COUNT,
		                                  (double)amounts->total / (double)amounts->count)
		                                    .text
		                          : "");
		table_cell(table, counter->kind >= KIND_VALUE ? "%" PRIu64 : "", amounts->max);
		table_text(table,
		           hit_rate(rows, counter, &rate) ? human(UNIT_SHARE, rate).text : "");
	}
	table_print(table, out);
	if (view->top && shown > 4 * view->top)
		fprintf(out, "... and %u more counter rows (--top 0 shows all)\n",
		        shown - 4 * view->top);
}

static void print_stalls(const struct view *view, const struct profile *profile, FILE *out)
{
	enum { SHOWN = 3, WORTH_SHOWING_NS = 20000 };
	g_autoptr(Table) table = table_new("slowest calls|time>|size>|in");
	guint shown = 0;
	EACH_VALUE (const struct stall, stall, profile->stalls) {
		if (view->top && (shown++ >= SHOWN || stall->duration_ns < WORTH_SHOWING_NS))
			break;
		g_autofree char *path = node_path(stall->node, "/");
		table_text(table, op_names[stall->op]);
		table_text(table, human(UNIT_NS, (double)stall->duration_ns).text);
		add_optional(table, UNIT_BYTES, (double)stall->bytes);
		table_text(table, *path ? path : ROOT_NAME);
	}
	table_print(table, out);
}

static void print_sparkline(const char *label, enum unit unit, const char *per,
                            const double *values, guint count, FILE *out)
{
	static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	double highest = 0;
	for (guint i = 0; i < count; i++)
		highest = fmax(highest, values[i]);
	fprintf(out, "%-12s", label);
	for (guint i = 0; i < count; i++)
		fputs(bars[values[i] > 0 ? (size_t)(values[i] / highest * 7.99) : 0], out);
	fprintf(out, "  up to %s%s\n", human(unit, highest).text, per);
}

static void print_timeline(const struct profile *profile, FILE *out)
{
	enum { COLUMNS = 48 };
	const struct record_point *points = (const void *)profile->timeline->data;
	const guint count = profile->timeline->len, columns = MIN(count, COLUMNS);
	double shares[COLUMNS], rates[COLUMNS], sizes[COLUMNS];
	if (count < 8)
		return;
	for (guint column = 0, i = 0; column < columns; column++) {
		const double start_ns = i ? (double)points[i - 1].end_ns : 0;
		struct record_point sum = {0};
		for (; i < (column + 1) * count / columns; i++)
			point_absorb(&sum, &points[i]);
		shares[column] = sum.allocator_ns / fmax(sum.watched_ns, 1);
		rates[column] =
		        (double)sum.allocations * 1e9 / fmax((double)sum.end_ns - start_ns, 1);
		sizes[column] = (double)sum.rss_bytes;
	}
	fprintf(out, "\n%stimeline    0 to %s%s\n", style(out, BOLD),
	        human(UNIT_NS, (double)points[count - 1].end_ns).text, style(out, PLAIN));
	print_sparkline("allocator", UNIT_SHARE, "", shares, columns, out);
	print_sparkline("allocations", UNIT_COUNT, "/s", rates, columns, out);
	print_sparkline("RSS", UNIT_BYTES, "", sizes, columns, out);
}

void print_tables(const struct view *view, const struct profile *profile, FILE *out)
{
	print_tree(view, profile, out);
	print_names(&(struct view){view->sort, view->filter, view->top - view->top / 2}, profile,
	            out);
	print_counters(view, profile, out);
	print_timeline(profile, out);
	print_stalls(view, profile, out);
}

void print_warnings(const struct profile *profile, FILE *out)
{
	fputs(profile->warnings->len ? "\n" : "", out);
	EACH (const struct warning, warning, profile->warnings) {
		g_autofree char *text = warning_text(warning), *safe = printable(text);
		fprintf(out, "%swarning:%s %s\n", style(out, YELLOW), style(out, PLAIN), safe);
	}
}
