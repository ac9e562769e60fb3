#include "formats/verdict.h"

#include "formats/sites.h"
#include "formats/text.h"
#include "log/text.h"
#include "profile/memory.h"
#include "sites/site_estimate.h"
#include "symbols/function_names.h"

#include <math.h>

/* A line is kept for the blank one that sets the verdict apart from the program's output. */
enum { WIDTH = 78, LINES = 23, MOST_ROWS = 3, INDENT = 2 };

static int count_lines(const char *text)
{
	int lines = 0;
	for (; *text; text++)
		lines += *text == '\n';
	return lines;
}

G_GNUC_PRINTF(3, 4) static void add_text(GString *text, int most_lines, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *sentence = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_autofree char *lines = wrapped(sentence, WIDTH, INDENT, most_lines);
	g_string_append(text, lines);
}

static void add_cost(GString *text, const struct profile *profile)
{
	const struct headline *headline = &profile->headline;
	const struct short_text calls = human_estimate(UNIT_NS, profile->allocator.best);
	if (profile->work_is_unseen) {
		add_text(text, 4, "The allocator's cost was not measured: %s.",
		         profile->blind_spot);
		return;
	}
	if (profile->blind_spot)
		add_text(text, 3, "Part of the work was not measured: %s.", profile->blind_spot);
	if (!profile->allocator.best.known) {
		add_text(text, 1, "The time of %s allocations was not measured in this mode.",
		         AS_COUNT(profile->allocations));
	} else if (!headline->share.known) {
		add_text(text, 2,
		         "%s allocations and their frees cost %s. The page faults that they caused "
		         "were not measured.",
		         AS_COUNT(profile->allocations), calls.text);
	} else {
		add_text(text, 1, "The allocator cost %s, or %s of working time (likely %s to %s):",
		         AS_TIME(headline->time.value), AS_PERCENT(headline->share.value),
		         AS_PERCENT(headline->share.low), AS_PERCENT(headline->share.high));
		add_text(text, 1, "  %s in %s calls to allocate and free", calls.text,
		         AS_COUNT(profile->allocations + profile->frees));
		add_text(text, 1, "  %s in first touch: page faults on first using its blocks",
		         human_estimate(UNIT_NS, headline->first_touch).text);
	}
}

static void add_memory(GString *text, const struct profile *profile, bool is_at_fault)
{
	const struct log_memory *memory = &profile->memory;
	const struct log_split *split = worse_split(profile);
	const struct rss_parts parts = rss_parts_of(profile, split);
	if (is_at_fault)
		add_text(text, 2,
		         "Memory at the %s was %s: %s in use, %s more held by the allocator, %s "
		         "mapped by the program, %s of files and the rest.",
		         split == &memory->peak ? "peak" : "end", AS_BYTES(parts.rss),
		         AS_BYTES(parts.live.value), AS_BYTES(parts.held.value),
		         AS_BYTES(parts.mapped), AS_BYTES(parts.file + parts.other));
	else if (memory->rss_bytes && !profile->work_is_unseen)
		add_text(text, 1, "Peak memory: %s resident, %s of blocks in use.",
		         AS_BYTES(memory->rss_bytes),
		         human_estimate(UNIT_BYTES, heap_estimate(profile, profile->heap_peak))
		                 .text);
}

static bool fits(const char *command, int most_lines)
{
	g_auto(GStrv) lines = g_strsplit(command, "\n", -1);
	for (char **line = lines; *line; line++)
		if (text_width(*line) > WIDTH + 2)
			return false;
	return count_lines(command) < most_lines;
}

static void add_advice(GString *text, const struct profile *profile, const GArray *findings,
                       const struct subject *subject)
{
	const struct finding *first = (const void *)findings->data;
	g_autofree char *evidence = advice_text(profile, first);
	g_autofree char *command = advice_command(profile, first, subject, WIDTH);
	/* A command that is cut short could not be pasted, so a long one gets a placeholder. */
	g_autofree char *outline = advice_command(profile, first, &(struct subject){0}, WIDTH);
	g_string_append_c(text, '\n');
	add_text(text, 3, "Likely cause: %s", evidence);
	if (findings->len > 1) {
		g_autofree char *second = advice_text(profile, first + 1);
		add_text(text, 3, "Also: %s", second);
	}
	g_string_append_printf(text, "%s\n%s\n",
	                       strstr(outline, " --tune ")
	                               ? "Next, find the setting or allocator that helps most:"
	                               : "Next, find the code that is behind it:",
	                       fits(command, 3) ? command : outline);
}

/* Returns the lines about warnings, of which there are at most `room`, but at least one. */
static GString *warnings_within(const struct profile *profile, int room)
{
	GString *text = g_string_new(NULL);
	guint left_out = 0;
	EACH (const struct warning, warning, profile->warnings) {
		if (warning->text == profile->blind_spot)
			continue;
		g_autofree char *sentence = warning_text(warning);
		const gsize before = text->len;
		add_text(text, 3, "warning: %s", sentence);
		if (count_lines(text->str) >= room) {
			g_string_truncate(text, before);
			left_out++;
		}
	}
	if (left_out)
		add_text(text, 1, "warning: the summary has %u more", left_out);
	return text;
}

/* A row is worth its line if it has a twentieth of what the first row has. Returns the rows. */
static int print_places(const struct site_view *view, stack_labeller *label_of, const char *title,
                        int rows, FILE *out)
{
	static const char *const titles[] = {[SITE_COST] = "in calls>|first touch>",
	                                     [SITE_GROWTH] = "growth>|in use at the end>",
	                                     [SITE_PINNED] = "memory pinned>|in use at the end>",
	                                     [SITE_PEAK] =
	                                             "in use at the peak>|in use at the end>"};
	const enum site_measure measures[] = {view->rank == SITE_COST ? SITE_TIME : view->rank,
	                                      view->rank == SITE_COST ? SITE_FIRST_TOUCH
	                                                              : SITE_LIVE};
	const size_t widest_label = 38;
	g_autofree char *all_titles = g_strconcat(title, "|", titles[view->rank], NULL);
	g_autoptr(Table) table = table_new(all_titles);
	g_autoptr(GPtrArray) groups = group_stacks(view->stacks, label_of, view->rank);
	double least = 0;
	int shown = 0;
	EACH (const struct stack_group, group, groups) {
		const double sum = group->measures[view->rank].sum;
		least = fmax(least, sum / 20);
		if (shown >= MIN(rows, MOST_ROWS) || sum <= least)
			break;
		g_autofree char *label = shortened_name(group->label, widest_label);
		table_add(table, label);
		for (size_t i = 0; i < COUNT_OF(measures); i++)
			table_add(table,
			          group->measures[measures[i]].sum < 1
			                  ? ""
			                  : human_estimate(
			                            view->rank == SITE_COST ? UNIT_NS : UNIT_BYTES,
			                            site_estimate(view->profile, group->measures,
			                                          measures[i]))
			                            .text);
		shown++;
	}
	table_print_within(table, WIDTH, out);
	return shown;
}

/* Sites come first where there is room for only one table. A calm program gets only its stages. */
static void print_where(struct profile *profile, const struct finding *finding, int room, FILE *out)
{
	const int heading_lines = 2;
	g_autoptr(GPtrArray) stacks = profile_stacks(profile, finding ? NAME_SITES : NAME_NOTHING);
	struct site_view view = {.profile = profile,
	                         .stacks = stacks,
	                         .rank = finding ? advice_measure(profile, finding->cause)
	                                         : SITE_COST};
	room--; /* This line is for a hint. */
	if (profile->nodes->len > 1) {
		const int rows =
		        print_places(&view, label_by_node, "stage", room / 2 - heading_lines, out);
		room -= rows ? rows + heading_lines : 0;
	}
	if (!finding)
		return;
	view.top =
	        (guint)print_places(&view, label_by_site, "call site", room - heading_lines, out);
	if (!view.top)
		return;
	g_autoptr(GPtrArray) hints = site_hints(&view, 1);
	EACH (const char, hint, hints) {
		g_autofree char *line = wrapped(hint, WIDTH, INDENT, 1);
		fputs(line, out);
	}
}

static void add_summary_command(GString *text, const struct subject *subject)
{
	g_autofree char *command = command_on_logs("summary", subject, INT_MAX);
	g_autofree char *line = g_strconcat("Full tables: ", command, NULL);
	g_autofree char *continued = command_on_logs("summary", subject, WIDTH);
	if (fits(line, 1))
		g_string_append_printf(text, "%s\n", line);
	else
		g_string_append_printf(text, "Full tables:\n%s\n", continued);
}

void print_verdict(struct profile *profile, const struct subject *subject, FILE *out)
{
	const int least_for_places = 4, most_for_warnings = 10;
	g_autoptr(GArray) findings = profile_findings(profile);
	const struct finding *first = findings->len ? (const void *)findings->data : NULL;
	g_autoptr(GString) title = g_string_new(NULL);
	g_autoptr(GString) top = g_string_new(NULL);
	g_autoptr(GString) advice = g_string_new(NULL);
	g_autoptr(GString) end = g_string_new(NULL);
	g_autofree char *name = profile_title(profile);
	add_text(title, 1, "wallprof: %s, %s on %s", name, AS_TIME(profile->headline.elapsed_ns),
	         base_name(profile_main_process(profile)->allocator));
	add_cost(top, profile);
	add_memory(top, profile, first && first->cause > CAUSE_GROWTH);
	if (first) {
		add_advice(advice, profile, findings, subject);
	} else if (profile->headline.share.known) {
		g_autofree char *sentence = no_advice_text(profile);
		add_text(advice, 2, "%s", sentence);
	}
	add_summary_command(end, subject);

	const int room = LINES - 1 - count_lines(top->str) - count_lines(advice->str) -
	                 count_lines(end->str);
	g_autoptr(GString) warnings = warnings_within(
	        profile, MIN(room - (first ? least_for_places : 0), most_for_warnings));
	fprintf(out, "\n%s%s%s%s", style(out, BOLD), title->str, style(out, PLAIN), top->str);
	if (first ? first->cause != CAUSE_MAPPED : profile->nodes->len > 1)
		print_where(profile, first, room - count_lines(warnings->str), out);
	fprintf(out, "%s%s%s%s%s", advice->str, style(out, YELLOW), warnings->str,
	        style(out, PLAIN), end->str);
}
