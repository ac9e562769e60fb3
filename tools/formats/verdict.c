#include "formats/verdict.h"

#include "formats/sites.h"
#include "formats/text.h"
#include "log/text.h"
#include "profile/memory.h"
#include "sites/site_estimate.h"
#include "symbols/function_names.h"

#include <math.h>

/* A line is kept for the blank one that sets the verdict apart from the program's output. */
enum { WIDTH = 78, LINES = 23, MOST_ROWS = 3, INDENT = 2, WIDEST_NAME = 56, HEADING_LINES = 2 };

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
	g_autofree char *sentence = headline_sentence(profile);
	const bool has_parts = headline->share.known && profile->allocator.best.known;
	if (profile->blind_spot && !profile->work_is_unseen)
		add_text(text, 3, "Part of the work was not measured: %s.", profile->blind_spot);
	add_text(text, has_parts ? 1 : 4, "%s%s", sentence, has_parts ? ":" : ".");
	if (!has_parts)
		return;
	add_text(text, 1, "  %s in %s calls to allocate and free",
	         human_estimate(UNIT_NS, profile->allocator.best).text,
	         AS_COUNT(profile->allocations + profile->frees));
	add_text(text, 1, "  %s in first touch: the page faults of its new blocks",
	         human_estimate(UNIT_NS, headline->first_touch).text);
	if (headline->mapped_touch.value >= headline->working_ns / 20)
		add_text(text, 1,
		         "Beyond that, %s went to page faults in the program's own mappings.",
		         human_estimate(UNIT_NS, headline->mapped_touch).text);
}

/* The parts are those of one process: the one at fault, or else the only one. */
static void add_memory(GString *text, const struct profile *profile, const struct finding *first)
{
	const struct footprint *footprint = first ? first->footprint : NULL;
	const struct log_split *split = footprint ? worse_split(profile, footprint) : NULL;
	const bool is_alone = !profile_has_family(profile);
	g_autofree char *peak = peak_rss_text(profile);
	if (split && split->rss_bytes && is_alone && first->cause != CAUSE_GROWTH &&
	    first->cause != CAUSE_PEAK && !profile->heap_is_unseen) {
		const struct rss_parts parts = rss_parts_of(profile, split);
		add_text(text, 2,
		         "Memory at the %s was %s: %s in use, %s more held by the allocator, %s "
		         "mapped by the program, %s of files and the rest.",
		         split == &footprint->memory.peak ? "peak" : "end", AS_BYTES(parts.rss),
		         AS_BYTES(parts.live.value), AS_BYTES(parts.held.value),
		         AS_BYTES(parts.mapped), AS_BYTES(parts.file + parts.other));
	} else if (profile->largest->memory.rss_bytes && is_alone && profile->has_heap &&
	           !profile->work_is_unseen) {
		add_text(text, 2, "Peak memory: %s, %s in heap blocks.", peak,
		         human_estimate(UNIT_BYTES, heap_estimate(profile, profile->heap_peak))
		                 .text);
	} else if (profile->largest->memory.rss_bytes) {
		add_text(text, 2, "Peak memory: %s.", peak);
	}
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
	g_autofree char *evidence = evidence_text(profile, first),
	                *remedy = remedy_text(first, WIDEST_NAME);
	g_autofree char *setting = advice_setting(first);
	g_autofree char *command = advice_command(profile, first, subject, WIDTH);
	/* A command that is cut short could not be pasted, so a long one gets a placeholder. */
	g_autofree char *outline = advice_command(profile, first, &(struct subject){0}, WIDTH);
	g_string_append_c(text, '\n');
	add_text(text, 3, "Likely cause: %s", evidence);
	if (*remedy)
		add_text(text, 4, "%s %s",
		         first->remedy || first->site.trims ? "Change:" : "Where:", remedy);
	if (setting)
		g_string_append_printf(text, "  %s\n", setting);
	if (findings->len > 1) {
		g_autofree char *second = evidence_text(profile, first + 1);
		add_text(text, 2, "Also: %s", second);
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
		add_text(text, 1, "warning: the summary has %u that did not fit here", left_out);
	return text;
}

/* Two columns go with each order of the sites. */
static const struct columns {
	const char *titles;
	enum site_measure measures[2];
} columns_by_rank[SITE_MEASURES] = {
        [SITE_COST] = {"in calls>|first touch>", {SITE_TIME, SITE_FIRST_TOUCH}},
        [SITE_GROWTH] = {"growth>|in use at the end>", {SITE_GROWTH, SITE_LIVE}},
        [SITE_PINNED] = {"memory pinned>|in use at the end>", {SITE_PINNED, SITE_LIVE}},
        [SITE_PEAK] = {"in use at the peak>|in use at the end>", {SITE_PEAK, SITE_LIVE}},
        [HELD_PER_SECOND] = {"growth a second>|resident at end>", {HELD_PER_SECOND, HELD_AT_END}},
        [HELD_AT_PEAK] = {"resident at peak>|at the end>", {HELD_AT_PEAK, HELD_AT_END}},
        [HELD_AT_END] = {"resident at end>|growth a second>", {HELD_AT_END, HELD_PER_SECOND}}};

/* A row is worth its line if it has a twentieth of what the first row has. Returns the rows. */
static int print_places(const struct site_view *view, stack_labeller *label_of, const char *title,
                        int rows, FILE *out)
{
	const struct columns *columns = &columns_by_rank[view->rank];
	g_autofree char *all_titles = g_strconcat(title, "|", columns->titles, NULL);
	g_autoptr(Table) table = table_new(all_titles);
	g_autoptr(GPtrArray) groups = group_stacks(view->stacks, label_of, view->rank);
	double least = 0;
	int shown = 0;
	EACH (const struct stack_group, group, groups) {
		const double sum = group->measures[view->rank].sum;
		least = fmax(least, sum / 20);
		if (shown >= MIN(rows, MOST_ROWS) || sum <= least)
			break;
		g_autofree char *label = shortened_name(group->label, WIDEST_NAME);
		table_add(table, label);
		for (size_t i = 0; i < COUNT_OF(columns->measures); i++) {
			const enum site_measure measure = columns->measures[i];
			const struct estimate figure =
			        site_estimate(view->profile, group->measures, measure);
			table_add(table, figure.value < 1 ? ""
			                                  : human_estimate(view->rank == SITE_COST
			                                                           ? UNIT_NS
			                                                           : UNIT_BYTES,
			                                                   figure)
			                                            .text);
		}
		shown++;
	}
	/* A whole name is worth more than a second figure. */
	if (table_column_width(table, 0) + table_column_width(table, 1) +
	            table_column_width(table, 2) >
	    WIDTH)
		table_hide_column(table, 2);
	table_print_within(table, WIDTH, out);
	return shown;
}

/* Sites come first where there is room for only one table. A calm program gets only its stages. */
static void print_where(struct profile *profile, const struct finding *finding, int room, FILE *out)
{
	g_autoptr(GPtrArray) all = profile_stacks(profile, finding ? NAME_SITES : NAME_NOTHING);
	g_autoptr(GPtrArray) stacks =
	        stacks_of_cause(profile, all, finding ? finding : &(struct finding){0});
	struct site_view view = {.profile = profile,
	                         .stacks = stacks,
	                         .rank = finding ? measure_of_cause(profile, finding) : SITE_COST};
	room--; /* This line is for a hint. */
	if (profile->nodes->len > 1) {
		const int rows =
		        print_places(&view, label_by_node, "stage", room / 2 - HEADING_LINES, out);
		room -= rows ? rows + HEADING_LINES : 0;
	}
	if (!finding)
		return;
	view.top =
	        (guint)print_places(&view, label_by_site, "call site", room - HEADING_LINES, out);
	if (!view.top)
		return;
	g_autoptr(GPtrArray) hints = site_hints(&view, 1);
	EACH (const char, hint, hints) {
		g_autofree char *line = wrapped(hint, WIDTH, INDENT, 1);
		fputs(line, out);
	}
}

/* Workers are often killed in the normal course, so a death matters if it is that of a large
 * process. */
const struct footprint *notable_death(const struct profile *profile)
{
	const struct footprint *dead = NULL;
	EACH (const struct footprint, footprint, profile->footprints)
		if (process_has_died(footprint->process) &&
		    footprint->memory.rss_bytes >= profile->largest->memory.rss_bytes / 2 &&
		    (!dead || footprint->memory.rss_bytes > dead->memory.rss_bytes))
			dead = footprint;
	return dead;
}

/* Blocks may have been filled since they were last checked. What was asked for then says more. */
static void print_holdings(struct profile *profile, const struct footprint *footprint, int room,
                           FILE *out)
{
	double held_bytes = 0;
	EACH_VALUE (const struct holding, holding, footprint->holdings)
		held_bytes += holding->end_bytes;
	const bool is_checked =
	        held_bytes > (double)footprint->memory.rss_bytes / 2 ||
	        (held_bytes > 0 && (double)profile->touch.unchecked_ns <= profile->touch.time.sum);
	g_autoptr(GPtrArray) all = profile_stacks(profile, NAME_SITES);
	g_autoptr(GPtrArray) held = held_stacks(all, footprint);
	const struct site_view view = {
	        .profile = profile,
	        .stacks = is_checked || profile_has_family(profile) ? held : all,
	        .rank = is_checked || profile_has_family(profile) ? HELD_AT_END : SITE_PEAK};
	print_places(&view, label_by_site, "call site", room - HEADING_LINES, out);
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
	g_autoptr(GArray) findings = find_remedies(profile);
	const struct footprint *dead = notable_death(profile);
	g_autofree char *death = dead ? death_text(dead) : NULL;
	const struct finding *first = findings->len ? (const void *)findings->data : NULL;
	g_autoptr(GString) title = g_string_new(NULL);
	g_autoptr(GString) top = g_string_new(NULL);
	g_autoptr(GString) advice = g_string_new(NULL);
	g_autoptr(GString) end = g_string_new(NULL);
	g_autofree char *name = profile_title(profile);
	add_text(title, 1, "wallprof: %s, %s on %s", name, AS_TIME(profile->headline.elapsed_ns),
	         base_name(profile_main_process(profile)->allocator));
	g_autoptr(GString) opening = g_string_new(NULL);
	if (death)
		add_text(opening, 3, "%s", death);
	add_cost(top, profile);
	if (!death)
		add_memory(top, profile, first);
	if (first) {
		add_advice(advice, profile, findings, subject);
	} else if (profile->headline.share.known) {
		g_autofree char *sentence = no_advice_text(profile);
		add_text(advice, 2, "%s", sentence);
	}
	add_summary_command(end, subject);

	const int room = LINES - 1 - count_lines(opening->str) - count_lines(top->str) -
	                 count_lines(advice->str) - count_lines(end->str);
	g_autoptr(GString) warnings = warnings_within(
	        profile, MIN(room - (first || dead ? least_for_places : 0), most_for_warnings));
	fprintf(out, "\n%s%s%s%s", style(out, BOLD), title->str, style(out, PLAIN), opening->str);
	if (dead)
		print_holdings(profile, dead, room - count_lines(warnings->str), out);
	fputs(top->str, out);
	if (!dead && (first ? first->cause != CAUSE_UNEXPLAINED && !first->is_in_arenas
	                    : profile->nodes->len > 1))
		print_where(profile, first, room - count_lines(warnings->str), out);
	fprintf(out, "%s%s%s%s%s", advice->str, style(out, YELLOW), warnings->str,
	        style(out, PLAIN), end->str);
}
