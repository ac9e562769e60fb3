#include "formats/text.h"

#include "profile/estimate.h"
#include "profile/memory.h"

#include <inttypes.h>
#include <math.h>

char *profile_title(const struct profile *profile)
{
	const struct log_process *process = profile_main_process(profile);
	if (profile->title || !process)
		return g_strdup(profile->title ? profile->title : "headerless log");
	g_autofree char *name = g_path_get_basename(process->exe);
	const guint others = profile->processes->len - 1;
	if (!others)
		return g_strdup_printf("%s, pid %" PRIu64, name, process->pid);
	return g_strdup_printf("%s and %u more process%s", name, others, others > 1 ? "es" : "");
}

static void print_allocator(const struct profile *profile, FILE *out)
{
	static const char *const methods[] = {[METHOD_NONE] = "",
	                                      [METHOD_SAMPLED] = "sampled timing",
	                                      [METHOD_FULL] = "timing every call",
	                                      [METHOD_OBSERVER] = "the observer"};
	const struct allocator_time *time = &profile->allocator;
	const struct log_process *process = profile_main_process(profile);
	fprintf(out, "allocator  %s%s of %s time%s (95%% interval %s to %s)%s, by %s\n",
	        style(out, BOLD), AS_PERCENT(profile->share.value),
	        profile->threads > profile->processes->len ? "thread" : "wall", style(out, PLAIN),
	        AS_PERCENT(profile->share.low), AS_PERCENT(profile->share.high),
	        time->best.few ? ", from too few samples" : "", methods[time->method]);
	fprintf(out, "           %s", AS_TIME(time->best.value));
	/* An unfinished process's CPU time is milliseconds old, which spoils a short run. */
	const double cpu_ns = (double)profile->cpu_ns, long_run_ns = 200e6, mostly_busy = 0.75;
	const bool cpu_known = cpu_ns > 0 && process && (process->complete || cpu_ns > long_run_ns);
	if (cpu_known)
		fprintf(out, ", %s of CPU time", AS_PERCENT(time->best.value / cpu_ns));
	const char *separator = "; of which ";
	for (size_t op = 0; op < OP_LEAF && !profile->unlisted.total_ns; op++) {
		if (time->by_op[op].value <= time->sampled.value / HALF_PERCENTS)
			continue;
		fprintf(out, "%s%s %.0f%%", separator, op_names[op],
		        100 * time->by_op[op].value / time->sampled.value);
		separator = ", ";
	}
	fputc('\n', out);
	if (cpu_known && cpu_ns < mostly_busy * (double)profile->thread_ns)
		fprintf(out,
		        "           threads were idle or waiting for a CPU for %s of their time, "
		        "so the share of CPU time says more\n",
		        AS_PERCENT(1 - cpu_ns / (double)profile->thread_ns));
}

void print_headline(const struct profile *profile, FILE *out)
{
	const struct log_process *process = profile_main_process(profile);
	g_autofree char *title = profile_title(profile), *safe_title = printable(title);
	g_autofree char *allocator = process ? printable(process->allocator) : NULL;
	fprintf(out, "%s%s", style(out, BOLD), safe_title);
	if (process)
		fprintf(out, ": %s allocator, %s mode", allocator, process->mode);
	fprintf(out, "%s\ntime       wall %s", style(out, PLAIN), AS_TIME(profile->wall_ns));
	if (profile->cpu_ns)
		fprintf(out, ", CPU %s", AS_TIME(profile->cpu_ns));
	if (process && profile->threads > profile->processes->len)
		fprintf(out,
		        ", thread time %s (%" PRIu64 " threads' lifetimes summed, on %" PRIu64
		        " cores)",
		        AS_TIME(profile->thread_ns), profile->threads, process->cores);
	fputc('\n', out);
	if (profile->allocator.best.known)
		print_allocator(profile, out);
	else if (process && process->bypassed)
		fputs("allocator  time not seen: the program has its own malloc\n", out);
	else
		fputs("allocator  time not measured\n", out);
	if (process && (profile->allocations || !process->bypassed))
		fprintf(out, "calls      %s allocations of %s, %s frees\n",
		        AS_COUNT(profile->allocations), AS_BYTES(profile->bytes),
		        AS_COUNT(profile->frees));
	const struct estimate peak = heap_estimate(profile, profile->heap_peak);
	const struct estimate live = heap_estimate(profile, profile->heap.live);
	if (profile->has_heap)
		fprintf(out, "heap       peak %s, not freed at exit %s%s\n",
		        human_estimate(UNIT_BYTES, peak).text,
		        human_estimate(UNIT_BYTES, live).text,
		        profile->processes->len > 1 ? " (summed over processes)" : "");
}

/* Adds a time, and its share of the work, which leaves out idle, gc, system and ignored time. */
static void add_time(Table *table, const struct profile *profile, struct estimate time,
                     double off_work_ns, bool is_work)
{
	const double work_ns = (double)profile->thread_ns - profile->off_work_ns;
	table_add_estimate(table, UNIT_NS, time);
	if (is_work)
		table_add_share(table, fmax(time.value - off_work_ns, 0), work_ns);
	else
		table_add(table, "-");
}

void table_add_node(Table *table, const struct node *node, const char *kind)
{
	enum { DEEPEST_INDENT = 20 };
	const int indent = 2 * (int)MIN(node->depth, DEEPEST_INDENT);
	const char *name = node->name ? node->name->text : ROOT_NAME;
	if (kind && !g_str_equal(name, kind))
		table_add_format(table, "%*s%s [%s]", indent, "", name, kind);
	else
		table_add_format(table, "%*s%s", indent, "", name);
}

static void add_node_row(Table *table, const struct profile *profile, const struct node *node)
{
	const struct subtree *subtree = &node->subtree;
	const bool ordinary = node->kind <= KIND_STAGE || node->kind == KIND_OVERFLOW;
	table_add_node(table, node, ordinary ? NULL : kind_names[node->kind]);
	table_add(table, node->parent ? AS_COUNT(node->calls) : "");
	add_time(table, profile, node->inclusive, subtree->off_work_ns, node->is_work);
	add_time(table, profile, node->exclusive, 0, node->is_work);
	table_add_nonzero(table, UNIT_NS, node->other_threads_ns);
	if (subtree->allocator.known && subtree->allocator.high > 0) {
		add_time(table, profile, subtree->allocator, 0, true);
	} else {
		table_add(table, "");
		table_add(table, "");
	}
	const bool show_method = profile->observation.looks && subtree->allocator.high > 0;
	table_add(table, show_method ? method_names[subtree->method] : "");
	table_add_nonzero(table, UNIT_COUNT, (double)subtree->allocations);
	table_add_nonzero(table, UNIT_BYTES, (double)subtree->bytes);
	const bool has_bytes = subtree->bytes && !profile->unlisted.total_ns;
	table_add_share(table, (double)subtree->bytes, has_bytes ? (double)profile->bytes : 0);
	table_add_if(table, node->rss_delta_bytes.present, "%s%s",
	             node->rss_delta_bytes.value > 0 ? "+" : "",
	             AS_BYTES(node->rss_delta_bytes.value));
}

static void print_tree(const struct view *view, const struct profile *profile, FILE *out)
{
	g_autoptr(Table) table = table_new("stage tree|calls>|total>|%>|own>|%>|other threads>|"
	                                   "allocator>|%>|method|allocations>|bytes>|%>|RSS>");
	guint left_out;
	g_autoptr(GPtrArray) nodes = view_nodes(view, profile, &left_out);
	EACH (const struct node, node, nodes)
		add_node_row(table, profile, node);
	if (profile->probe_ns > 0) {
		table_add(table, "(wallprof's own cost)");
		table_add(table, "");
		add_time(table, profile, estimate_exact(profile->probe_ns), 0, true);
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
		        AS_TIME(profile->off_work_ns));
}

static void print_names(const GPtrArray *names, const struct profile *profile, FILE *out)
{
	g_autoptr(Table) table =
	        table_new("name|self>|%>|total>|calls>|cache hits>|blocked>|load>|source");
	EACH (const struct name, name, names) {
		table_add(table, name->text);
		add_time(table, profile, name->exclusive, 0, kind_is_work(name->kind));
		table_add_estimate(table, UNIT_NS, name->inclusive);
		table_add(table, AS_COUNT(name->calls));
		table_add_nonzero(table, UNIT_COUNT, (double)name->cache_hits);
		table_add_nonzero(table, UNIT_NS, (double)name->flat.blocked_ns);
		table_add_nonzero(table, UNIT_NS, (double)name->flat.load_ns);
		g_autofree char *file =
		        g_path_get_basename(name->source.file ? name->source.file : "");
		table_add_if(table, name->source.file && *name->source.file, "%s:%" PRIu64, file,
		             name->source.line);
	}
	table_print(table, out);
}

static void print_durations(const GPtrArray *names, FILE *out)
{
	g_autoptr(Table) table = table_new("duration of|runs>|p50>|p90>|p99>|max>|spikes>");
	EACH (const struct name, name, names) {
		if (!name->histogram || (name->calls < 2 && !name->spikes_seen))
			continue;
		table_add(table, name->text);
		table_add(table, AS_COUNT(name->calls));
		for (size_t i = 0; i < COUNT_OF(quantiles); i++)
			table_add(table, AS_TIME(histogram_quantile(name, quantiles[i].fraction)));
		table_add(table, AS_TIME(name->flat.max_ns));
		table_add_nonzero(table, UNIT_COUNT, (double)name->spikes_seen);
	}
	table_print(table, out);
}

static void print_counters(const struct view *view, const struct profile *profile, FILE *out)
{
	enum { ROWS_PER_NODE = 4 }; /* A counter takes a row for each key. */
	const guint limit = view->top ? ROWS_PER_NODE * view->top : G_MAXUINT;
	g_autoptr(Table) table = table_new("counter|key>|total>|count>|mean>|max>|hit rate>");
	g_autoptr(GArray) rows = view_counters(view, profile);
	guint count = 0;
	EACH_VALUE (const struct counter_row, row, rows) {
		const struct counter *counter = &row->counter;
		const struct amounts *amounts = &counter->amounts;
		if (counter->kind == KIND_CACHE_HIT || ++count > limit)
			continue;
		const bool is_value = counter->kind == KIND_VALUE;
		const double mean = (double)amounts->total / (double)amounts->count;
		table_add_format(table, "%s%s", counter->name,
		                 counter->kind == KIND_MARK ? " [mark]" : "");
		table_add_if(table, counter->keyed, "%" PRId64, counter->key);
		table_add_if(table, counter->kind != KIND_HIGH_WATER, "%" PRIu64, amounts->total);
		table_add_if(table, is_value, "%" PRIu64, amounts->count);
		table_add(table, is_value && amounts->count ? AS_COUNT(mean) : "");
		table_add_if(table, counter->kind >= KIND_VALUE, "%" PRIu64, amounts->max);
		table_add(table, isnan(row->hit_rate) ? "" : AS_PERCENT(row->hit_rate));
	}
	table_print(table, out);
	if (count > limit)
		fprintf(out, "... and %u more counter rows (--top 0 shows all)\n", count - limit);
}

static void print_stalls(const struct view *view, const struct profile *profile, FILE *out)
{
	enum { SHOWN = 3, WORTH_SHOWING_NS = 20000 };
	g_autoptr(Table) table = table_new("slowest calls|time>|size>|in");
	guint shown = 0;
	EACH_VALUE (const struct stall, stall, profile->stalls) {
		if (view->top && (shown++ >= SHOWN || stall->line.duration_ns < WORTH_SHOWING_NS))
			break;
		g_autofree char *path = node_path(stall->node, "/");
		table_add(table, stall->line.op);
		table_add(table, AS_TIME(stall->line.duration_ns));
		table_add_nonzero(table, UNIT_BYTES, (double)stall->line.bytes);
		table_add(table, *path ? path : ROOT_NAME);
	}
	table_print(table, out);
}

static void print_sparkline(const char *label, enum unit unit, const char *per,
                            const double *values, guint count, FILE *out)
{
	static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	const double tallest_bar = 7.99; /* It rounds down to the last index. */
	double highest = 0;
	for (guint i = 0; i < count; i++)
		highest = fmax(highest, values[i]);
	fprintf(out, "%-12s", label);
	for (guint i = 0; i < count; i++)
		fputs(bars[values[i] > 0 ? (size_t)(values[i] / highest * tallest_bar) : 0], out);
	fprintf(out, "  up to %s%s\n", human(unit, highest).text, per);
}

static void print_timeline(const struct profile *profile, FILE *out)
{
	enum { FEWEST_POINTS = 8, COLUMNS = 48 };
	const struct log_timeline *points = (const void *)profile->timeline->data;
	const guint count = profile->timeline->len, columns = MIN(count, COLUMNS);
	double shares[COLUMNS], rates[COLUMNS], sizes[COLUMNS];
	if (count < FEWEST_POINTS)
		return;
	for (guint column = 0, i = 0; column < columns; column++) {
		const double start_ns = i ? (double)points[i - 1].end_ns : 0;
		struct log_timeline sum = {0};
		for (; i < (column + 1) * count / columns; i++)
			log_add(LOG_TIMELINE, &sum, &points[i]);
		const double length_ns = fmax((double)sum.end_ns - start_ns, 1);
		shares[column] = sum.allocator_ns / fmax(sum.watched_ns, 1);
		rates[column] = (double)sum.allocations * NS_PER_SECOND / length_ns;
		sizes[column] = (double)sum.rss_bytes;
	}
	fprintf(out, "\n%stimeline    0 to %s%s\n", style(out, BOLD),
	        AS_TIME(points[count - 1].end_ns), style(out, PLAIN));
	print_sparkline("allocator", UNIT_SHARE, "", shares, columns, out);
	print_sparkline("allocations", UNIT_COUNT, "/s", rates, columns, out);
	print_sparkline("RSS", UNIT_BYTES, "", sizes, columns, out);
}

void print_tables(const struct view *view, const struct profile *profile, FILE *out)
{
	struct view half = *view; /* Names fill two tables. */
	half.top -= view->top / 2;
	g_autoptr(GPtrArray) names = view_names(&half, profile);
	print_tree(view, profile, out);
	print_names(names, profile, out);
	print_durations(names, out);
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
