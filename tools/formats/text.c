#include "formats/text.h"

#include "log/text.h"
#include "profile/estimate.h"
#include "profile/memory.h"
#include "profile/trend.h"

#include <inttypes.h>
#include <math.h>

/* Prints a line that begins with a label, and goes on under its text in a narrow terminal. */
G_GNUC_PRINTF(3, 4)
static void print_labelled(FILE *out, const char *label, const char *format, ...)
{
	enum { LABEL_WIDTH = 15 };
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_autofree char *line = g_strdup_printf("%-*s%s", LABEL_WIDTH, label, text);
	g_autofree char *lines = wrapped(line, terminal_width(out), LABEL_WIDTH, INT_MAX);
	fputs(lines, out);
}

static void print_time(const struct profile *profile, FILE *out)
{
	const struct log_process *process = profile_main_process(profile);
	g_autoptr(GString) text = g_string_new(NULL);
	if (profile->cpu_ns)
		g_string_append_printf(text, ", CPU %s", AS_TIME(profile->cpu_ns));
	if (process && profile->threads > 1)
		g_string_append_printf(
		        text,
		        ", thread time %s (the lives of %" PRIu64 " threads, on %" PRIu64 " cores)",
		        AS_TIME(profile->thread_ns), profile->threads, process->cores);
	print_labelled(out, "time", "elapsed %s%s",
	               AS_TIME(profile->headline.elapsed_ns ? profile->headline.elapsed_ns
	                                                    : profile->wall_ns),
	               text->str);
}

static void print_calls(const struct profile *profile, FILE *out)
{
	static const char *const methods[] = {[METHOD_NONE] = "",
	                                      [METHOD_SAMPLED] = "timing a sample",
	                                      [METHOD_FULL] = "timing every call",
	                                      [METHOD_OBSERVER] = "the kernel's tick"};
	const struct allocator_time *time = &profile->allocator;
	g_autofree char *cost = cost_text(profile, time->best);
	print_labelled(out, "  in calls", "%s%s", cost,
	               time->best.few ? ", from too few samples" : "");
	const double whole_ns = time->best.value;
	g_autoptr(GString) parts = g_string_new(NULL);
	for (size_t op = 0; op < OP_LEAF && !profile->unlisted.total_ns; op++)
		if (time->by_op[op].value > whole_ns / HALF_PERCENTS)
			g_string_append_printf(parts, "%s%s %.0f%%", parts->len ? ", " : "; ",
			                       op_names[op],
			                       100 * time->by_op[op].value / whole_ns);
	print_labelled(out, "", "by %s%s", methods[time->method], parts->str);
	if (profile->headline.asleep.value > 0)
		print_labelled(out, "", "of which %s asleep, as on a lock",
		               human_estimate(UNIT_NS, profile->headline.asleep).text);
}

static void print_cost(const struct profile *profile, FILE *out)
{
	const struct headline *headline = &profile->headline;
	if (profile->blind_spot)
		print_labelled(out, "blind spot", "%s", profile->blind_spot);
	if (!profile->allocator.best.known || profile->work_is_unseen) {
		print_labelled(out, "allocator", "time not measured");
		return;
	}
	g_autofree char *cost = cost_text(profile, headline->time),
	                *touch = first_touch_text(profile);
	print_labelled(out, "allocator", "%s",
	               headline->share.known ? cost : "whole cost not measured");
	print_calls(profile, out);
	print_labelled(out, "  first touch", "%s", touch);
}

void print_headline(const struct profile *profile, FILE *out)
{
	const struct log_process *process = profile_main_process(profile);
	g_autofree char *title = profile_title(profile), *safe_title = printable(title);
	g_autofree char *allocator = process ? printable(process->allocator) : NULL;
	fprintf(out, "%s%s", style(out, BOLD), safe_title);
	if (process)
		fprintf(out, ": %s allocator, %s mode", allocator, process->mode);
	fprintf(out, "%s\n", style(out, PLAIN));
	print_time(profile, out);
	print_cost(profile, out);
	if (process && !profile->heap_is_unseen)
		print_labelled(out, "calls", "%s allocations of %s, %s frees",
		               AS_COUNT(profile->allocations), AS_BYTES(profile->bytes),
		               AS_COUNT(profile->frees));
	if (profile->headline.has_faults)
		print_labelled(out, "page faults", "%s minor, %s major",
		               AS_COUNT(profile->headline.minor_faults),
		               AS_COUNT(profile->headline.major_faults));
	if (profile->headline.mapped_pages.value >= 1)
		print_labelled(out, "  in mappings",
		               "%s, in %s page faults on memory that is not from malloc",
		               human_estimate(UNIT_NS, profile->headline.mapped_touch).text,
		               AS_COUNT(round(profile->headline.mapped_pages.value)));
	g_autofree char *live = live_heap_text(profile), *rss = peak_rss_text(profile);
	if (profile->largest->memory.rss_bytes)
		print_labelled(out, "peak memory", "%s", rss);
	if (profile->has_heap && !profile->heap_is_unseen)
		print_labelled(
		        out, "heap", "peak %s, %s",
		        human_estimate(UNIT_BYTES, heap_estimate(profile, profile->heap_peak)).text,
		        live);
}

#define PART_TITLES "all>|live>|held>|mapped>|files>|other>"

static void add_split(Table *table, const char *moment, struct rss_parts parts)
{
	table_add(table, moment);
	if (!parts.known) {
		table_add(table, "not measured");
	} else {
		table_add_exact(table, UNIT_BYTES, parts.rss);
		table_add_estimate(table, UNIT_BYTES, parts.live);
		table_add_estimate(table, UNIT_BYTES, parts.held);
		table_add_exact(table, UNIT_BYTES, parts.mapped);
		table_add_exact(table, UNIT_BYTES, parts.file);
		table_add_exact(table, UNIT_BYTES, parts.other);
	}
	table_end_row(table);
}

Table *memory_table(const struct profile *profile)
{
	const struct footprint *largest = profile->largest;
	g_autofree char *titles = largest->process && profile_has_family(profile)
	                                  ? g_strdup_printf("RSS of pid %" PRIu64 "|" PART_TITLES,
	                                                    largest->process->pid)
	                                  : g_strdup("RSS|" PART_TITLES);
	Table *table = table_new(titles);
	if (!largest->memory.rss_bytes)
		return table;
	add_split(table, "peak", rss_parts_of(profile, &largest->memory.peak));
	add_split(table, "end", rss_parts_of(profile, &largest->memory.end));
	return table;
}

char *process_title(const struct log_process *process)
{
	g_autofree char *name = printable(base_name(process->exe));
	return g_strdup_printf("%s (pid %" PRIu64 ")", name, process->pid);
}

static int larger_footprint(const void *left, const void *right)
{
	const struct footprint *a = *(void *const *)left, *b = *(void *const *)right;
	const int order = COMPARE(b->memory.rss_bytes, a->memory.rss_bytes);
	return order ? order : COMPARE(a->process->pid, b->process->pid);
}

GPtrArray *largest_footprints(const struct profile *profile, guint top)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	EACH (struct footprint, footprint, profile->footprints)
		if (footprint->process && footprint->memory.rss_bytes)
			g_ptr_array_add(all, footprint);
	g_ptr_array_sort(all, larger_footprint);
	GPtrArray *chosen = g_ptr_array_new();
	EACH (struct footprint, footprint, all)
		if (!top || chosen->len < (footprint_growth(footprint) ? 2 * top : top))
			g_ptr_array_add(chosen, footprint);
	return chosen;
}

Table *processes_table(const struct profile *profile, guint top)
{
	Table *table = table_new("processes|pid>|peak RSS>|steady growth>|end");
	if (!profile_has_family(profile))
		return table;
	g_autoptr(GPtrArray) footprints = largest_footprints(profile, top);
	EACH (const struct footprint, footprint, footprints) {
		const struct trend *growth = footprint_growth(footprint);
		table_add(table, base_name(footprint->process->exe));
		table_add_format(table, "%" PRIu64, footprint->process->pid);
		table_add_exact(table, UNIT_BYTES, (double)footprint->memory.rss_bytes);
		if (growth)
			table_add_format(table, "%s/s", AS_BYTES(growth->per_s));
		else
			table_add(table, footprint->history->len ? "none" : "not measured");
		table_set_figure(table, UNIT_BYTES, estimate_exact(growth ? growth->per_s : 0));
		table_add(table, process_has_died(footprint->process) ? "killed or crashed" : "");
	}
	return table;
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

const char *kind_mark(enum kind kind)
{
	return kind <= KIND_STAGE || kind == KIND_OVERFLOW ? NULL : kind_names[kind];
}

char *marked_name(const char *name, const char *mark)
{
	return mark && !g_str_equal(name, mark) ? g_strdup_printf("%s [%s]", name, mark)
	                                        : g_strdup(name);
}

void table_add_node(Table *table, const struct node *node, const char *kind)
{
	enum { DEEPEST_INDENT = 20 };
	const int indent = 2 * (int)MIN(node->depth, DEEPEST_INDENT);
	g_autofree char *name = marked_name(node->name ? node->name->text : ROOT_NAME, kind);
	table_add_format(table, "%*s%s", indent, "", name);
}

static void add_node_row(Table *table, const struct profile *profile, const struct node *node)
{
	const struct subtree *subtree = &node->subtree;
	table_add_node(table, node, kind_mark(node->kind));
	table_add(table, node->parent ? AS_COUNT(node->calls) : "");
	table_set_figure(table, UNIT_COUNT, estimate_exact((double)node->calls));
	add_time(table, profile, node->inclusive, subtree->off_work_ns, node->is_work);
	add_time(table, profile, node->exclusive, 0, node->is_work);
	table_add_nonzero(table, UNIT_NS, node->other_threads_ns);
	if (subtree->allocator.known && subtree->allocator.high > 0) {
		table_add_estimate(table, UNIT_NS, subtree->allocator);
		table_add_share(table, subtree->allocator.value,
		                profile->headline.working_ns > 0 ? profile->headline.working_ns
		                                                 : (double)profile->thread_ns);
	} else {
		table_add(table, "");
		table_add(table, "");
	}
	table_add(table, subtree->first_touch.value > 0
	                         ? human_estimate(UNIT_NS, subtree->first_touch).text
	                         : "");
	table_set_figure(table, UNIT_NS, subtree->first_touch);
	const bool show_method = profile->observation.looks && subtree->allocator.high > 0;
	table_add(table, show_method ? method_names[subtree->method] : "");
	table_add_nonzero(table, UNIT_COUNT, (double)subtree->allocations);
	table_add_nonzero(table, UNIT_BYTES, (double)subtree->bytes);
	const bool has_bytes = subtree->bytes && !profile->unlisted.total_ns;
	table_add_share(table, (double)subtree->bytes, has_bytes ? (double)profile->bytes : 0);
	table_add_if(table, node->rss_delta_bytes.present, "%s%s",
	             node->rss_delta_bytes.value > 0 ? "+" : "",
	             AS_BYTES(node->rss_delta_bytes.value));
	table_set_figure(table, UNIT_BYTES, estimate_exact((double)node->rss_delta_bytes.value));
}

Table *tree_table(const GPtrArray *nodes, const struct profile *profile)
{
	Table *table = table_new("stage tree|calls>|total>|total %>|own>|own %>|other "
	                         "threads>|allocator>|of work>|"
	                         "first touch>|method|allocations>|bytes>|bytes %>|RSS>");
	EACH (const struct node, node, nodes)
		add_node_row(table, profile, node);
	if (profile->probe_ns > 0) {
		table_add(table, "(wallprof's own cost)");
		table_add(table, "");
		add_time(table, profile, estimate_exact(profile->probe_ns), 0, true);
		add_time(table, profile, estimate_exact(profile->probe_ns), 0, true);
		table_end_row(table);
	}
	return table;
}

static void print_and_free(Table *table, FILE *out)
{
	table_print(table, out);
	table_free(table);
}

static void print_tree(const struct view *view, const struct profile *profile, FILE *out)
{
	guint left_out;
	g_autoptr(GPtrArray) nodes = view_nodes(view, profile, &left_out);
	print_and_free(tree_table(nodes, profile), out);
	if (left_out)
		fprintf(out, "... and %u smaller nodes (--top 0 shows all)\n", left_out);
	if (profile->off_work_ns > 0)
		fprintf(out,
		        "Percentages are of work, which leaves out %s of idle, gc, system and "
		        "ignored time.\n",
		        AS_TIME(profile->off_work_ns));
}

Table *names_table(const GPtrArray *names, const struct profile *profile)
{
	Table *table =
	        table_new("name|self>|self %>|total>|calls>|cache hits>|blocked>|load>|source");
	EACH (const struct name, name, names) {
		table_add(table, name->text);
		add_time(table, profile, name->exclusive, 0, kind_is_work(name->kind));
		table_add_estimate(table, UNIT_NS, name->inclusive);
		table_add_exact(table, UNIT_COUNT, (double)name->calls);
		table_add_nonzero(table, UNIT_COUNT, (double)name->cache_hits);
		table_add_nonzero(table, UNIT_NS, (double)name->flat.blocked_ns);
		table_add_nonzero(table, UNIT_NS, (double)name->flat.load_ns);
		g_autofree char *file =
		        g_path_get_basename(name->source.file ? name->source.file : "");
		table_add_if(table, name->source.file && *name->source.file, "%s:%" PRIu64, file,
		             name->source.line);
	}
	return table;
}

Table *durations_table(const GPtrArray *names)
{
	Table *table = table_new("duration of|runs>|p50>|p90>|p99>|max>|spikes>");
	EACH (const struct name, name, names) {
		if (!name->histogram || (name->calls < 2 && !name->spikes_seen))
			continue;
		table_add(table, name->text);
		table_add_exact(table, UNIT_COUNT, (double)name->calls);
		for (size_t i = 0; i < COUNT_OF(quantiles); i++)
			table_add_exact(table, UNIT_NS,
			                histogram_quantile(name, quantiles[i].fraction));
		table_add_exact(table, UNIT_NS, (double)name->flat.max_ns);
		table_add_nonzero(table, UNIT_COUNT, (double)name->spikes_seen);
	}
	return table;
}

Table *counters_table(const struct view *view, const struct profile *profile, guint *left_out)
{
	enum { ROWS_PER_NODE = 4 }; /* A counter takes a row for each key. */
	const guint limit = view->top ? ROWS_PER_NODE * view->top : G_MAXUINT;
	Table *table = table_new("counter|key>|total>|count>|mean>|max>|hit rate>");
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
		table_set_figure(table, UNIT_COUNT, estimate_exact(mean));
		table_add_if(table, counter->kind >= KIND_VALUE, "%" PRIu64, amounts->max);
		table_add(table, isnan(row->hit_rate) ? "" : AS_PERCENT(row->hit_rate));
	}
	*left_out = count > limit ? count - limit : 0;
	return table;
}

static void print_counters(const struct view *view, const struct profile *profile, FILE *out)
{
	guint left_out;
	print_and_free(counters_table(view, profile, &left_out), out);
	if (left_out)
		fprintf(out, "... and %u more counter rows (--top 0 shows all)\n", left_out);
}

Table *stalls_table(const struct view *view, const struct profile *profile)
{
	enum { SHOWN = 3, WORTH_SHOWING_NS = 20000 };
	Table *table = table_new("slowest calls|time>|size>|time of day|thread id>|in");
	guint shown = 0;
	EACH_VALUE (const struct stall, stall, profile->stalls) {
		if (view->top && (shown++ >= SHOWN || stall->line.duration_ns < WORTH_SHOWING_NS))
			break;
		g_autofree char *path = node_path(stall->node, "/");
		table_add(table, stall->line.op);
		table_add_exact(table, UNIT_NS, (double)stall->line.duration_ns);
		table_add_nonzero(table, UNIT_BYTES, (double)stall->line.bytes);
		table_add(table, time_of_day(stall->line.at_ns).text);
		table_add_if(table, stall->line.tid, "%" PRIu64, stall->line.tid);
		table_add(table, *path ? path : ROOT_NAME);
	}
	return table;
}

static void print_sparkline(const char *label, enum unit unit, const char *per,
                            const double *values, guint count, FILE *out)
{
	static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	const double tallest_bar = 7.99; /* It rounds down to the last index. */
	double highest = 0;
	for (guint i = 0; i < count; i++)
		highest = fmax(highest, values[i]);
	/* That no sample fell in a row does not make it zero. */
	if (highest <= 0)
		return;
	fprintf(out, "%-12s", label);
	for (guint i = 0; i < count; i++)
		fputs(bars[values[i] > 0 ? (size_t)(values[i] / highest * tallest_bar) : 0], out);
	fprintf(out, "  up to %s%s\n", human(unit, highest).text, per);
}

enum { FEWEST_POINTS = 8, COLUMNS = 44 };

static void print_history(const struct profile *profile, FILE *out)
{
	const struct footprint *largest = profile->largest;
	double levels[TREND_POINTS], sizes[COLUMNS] = {0};
	if (largest->history->len < 2)
		return;
	resample(largest->history, LEVEL_RSS, period_of(largest).ns, levels);
	for (size_t i = 0; i < TREND_POINTS; i++)
		sizes[i * COLUMNS / TREND_POINTS] =
		        fmax(sizes[i * COLUMNS / TREND_POINTS], levels[i]);
	fprintf(out,
	        "\n%stimeline    0 to %s, of pid %" PRIu64 ", without files or brief peaks%s\n",
	        style(out, BOLD), AS_TIME(largest->memory.wall_ns), largest->process->pid,
	        style(out, PLAIN));
	print_sparkline("RSS", UNIT_BYTES, "", sizes, COLUMNS, out);
}

static void print_timeline(const struct profile *profile, FILE *out)
{
	const struct log_timeline *points = (const void *)profile->timeline->data;
	const guint count = profile->timeline->len, columns = MIN(count, COLUMNS);
	double shares[COLUMNS], rates[COLUMNS], sizes[COLUMNS], live[COLUMNS];
	for (guint column = 0, i = 0; column < columns; column++) {
		const double start_ns = i ? (double)points[i - 1].end_ns : 0;
		struct log_timeline sum = {0};
		for (; i < (column + 1) * count / columns; i++)
			log_add(LOG_TIMELINE, &sum, &points[i]);
		const double length_ns = fmax((double)sum.end_ns - start_ns, 1);
		shares[column] = sum.allocator_ns / fmax(sum.watched_ns, 1);
		rates[column] = (double)sum.allocations * NS_PER_SECOND / length_ns;
		sizes[column] = (double)sum.rss_bytes;
		live[column] = (double)sum.live_bytes.value;
	}
	fprintf(out, "\n%stimeline    0 to %s%s\n", style(out, BOLD),
	        AS_TIME(points[count - 1].end_ns), style(out, PLAIN));
	print_sparkline("allocator", UNIT_SHARE, "", shares, columns, out);
	print_sparkline("allocations", UNIT_COUNT, "/s", rates, columns, out);
	print_sparkline("RSS", UNIT_BYTES, "", sizes, columns, out);
	print_sparkline("live heap", UNIT_BYTES, "", live, columns, out);
}

void print_tables(const struct view *view, const struct profile *profile, FILE *out)
{
	enum { TOP_PROCESSES = 5 };
	struct view half = *view; /* Names fill two tables. */
	half.top -= view->top / 2;
	g_autoptr(GPtrArray) names = view_names(&half, profile);
	print_and_free(memory_table(profile), out);
	print_and_free(processes_table(profile, view->top ? TOP_PROCESSES : 0), out);
	print_tree(view, profile, out);
	print_and_free(names_table(names, profile), out);
	print_and_free(durations_table(names), out);
	print_counters(view, profile, out);
	/* A timeline is of one window, and a history of them all. */
	if (profile->timeline->len >= FEWEST_POINTS && !profile->heap_is_unseen &&
	    profile->processes->len <= profile_image_count(profile))
		print_timeline(profile, out);
	else if (profile->largest->process)
		print_history(profile, out);
	print_and_free(stalls_table(view, profile), out);
}

void print_warnings(const struct profile *profile, FILE *out)
{
	fputs(profile->warnings->len ? "\n" : "", out);
	EACH (const struct warning, warning, profile->warnings) {
		g_autofree char *text = warning_text(warning), *safe = printable(text);
		fprintf(out, "%swarning:%s %s\n", style(out, YELLOW), style(out, PLAIN), safe);
	}
}
