#include "report/overview.h"

#include "formats/advice.h"
#include "formats/text.h"
#include "log/text.h"
#include "profile/memory.h"
#include "sites/groups.h"
#include "sites/site_estimate.h"
#include "symbols/function_names.h"

#include <math.h>

#define NOT_MEASURED "not measured"

G_GNUC_PRINTF(1, 2) static json_t *json_of_sentence(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments), *safe = printable(text);
	va_end(arguments);
	return json_of_text(safe);
}

static json_t *json_of_subtitle(const struct profile *profile)
{
	const struct log_process *process = profile_main_process(profile);
	const uint64_t elapsed_ns = profile->headline.elapsed_ns;
	g_autoptr(GString) text = g_string_new(NULL);
	g_string_printf(text, "elapsed %s", AS_TIME(elapsed_ns ? elapsed_ns : profile->wall_ns));
	if (profile->cpu_ns)
		g_string_append_printf(text, ", CPU %s", AS_TIME(profile->cpu_ns));
	if (process)
		g_string_append_printf(text, ", %s allocator, %s mode",
		                       base_name(process->allocator), process->mode);
	return json_of_sentence("%s", text->str);
}

static json_t *json_of_cost(const struct profile *profile)
{
	const struct headline *headline = &profile->headline;
	if (profile->work_is_unseen || !profile->allocator.best.known)
		return json_string("The allocator's time was not measured.");
	if (!headline->share.known)
		return json_sprintf("Calls to the allocator cost %s. First touch was not measured.",
		                    human_estimate(UNIT_NS, profile->allocator.best).text);
	return json_sprintf("The allocator cost %s, or %s of working time (likely %s to %s).",
	                    AS_TIME(headline->time.value), AS_PERCENT(headline->share.value),
	                    AS_PERCENT(headline->share.low), AS_PERCENT(headline->share.high));
}

/* Returns the site that has most of the measure, or null. */
static json_t *json_of_place(const struct profile *profile, const GPtrArray *stacks,
                             enum site_measure measure)
{
	static const char *const words[SITE_MEASURES] = {[SITE_COST] = "in calls and first touch",
	                                                 [SITE_GROWTH] = "of growth",
	                                                 [SITE_PINNED] = "pinned",
	                                                 [SITE_PEAK] = "in use at the peak"};
	const size_t widest_label = 60;
	g_autoptr(GPtrArray) groups = group_stacks(stacks, label_by_site, measure);
	const struct stack_group *first = groups->len ? groups->pdata[0] : NULL;
	if (!first || first->measures[measure].sum < 1)
		return json_null();
	g_autofree char *label = shortened_name(first->label, widest_label);
	const struct short_text figure =
	        human_estimate(measure == SITE_COST ? UNIT_NS : UNIT_BYTES,
	                       site_estimate(profile, first->measures, measure));
	return json_of_sentence("%s, with %s %s", label, figure.text, words[measure]);
}

static json_t *json_of_causes(const struct profile *profile, const GPtrArray *stacks, char **logs)
{
	json_t *list = json_array();
	bool named[SITE_MEASURES] = {false};
	g_autoptr(GArray) findings = profile_findings(profile);
	EACH_VALUE (const struct finding, finding, findings) {
		g_autofree char *text = advice_text(profile, finding);
		g_autofree char *setting = advice_setting(profile, finding);
		g_autofree char *command =
		        advice_command(profile, finding, &(struct subject){.logs = logs}, INT_MAX);
		json_t *object = append_json(list, json_object());
		set_text(object, "cause", cause_names[finding->cause]);
		set_text(object, "text", text);
		set_text(object, "setting", setting);
		set_text(object, "command", command);
		/* Several causes share a measure, and its largest site is worth naming once. */
		const enum site_measure measure = advice_measure(profile, finding->cause);
		if (finding->cause == CAUSE_MAPPED || named[measure])
			continue;
		named[measure] = true;
		set_json(object, "site", json_of_place(profile, stacks, measure));
	}
	return list;
}

/* The note is dropped with a figure that is not known. */
static void add_card(json_t *cards, const char *label, enum unit unit, struct estimate figure,
                     json_t *note)
{
	append_json(cards,
	            json_pack("{ss ss sO}", "label", label, "figure",
	                      figure.known ? human_estimate(unit, figure).text : NOT_MEASURED,
	                      "note", figure.known ? note : json_null()));
	json_decref(note);
}

static struct estimate known_if(bool known, struct estimate figure)
{
	return known ? figure : (struct estimate){0};
}

static json_t *json_of_cards(const struct profile *profile)
{
	const struct headline *headline = &profile->headline;
	const struct log_process *process = profile_main_process(profile);
	const bool seen = !profile->work_is_unseen, several = profile->processes->len > 1;
	json_t *cards = json_array();
	add_card(cards, "In calls", UNIT_NS, known_if(seen, profile->allocator.best),
	         json_sprintf("%s of %s time", AS_PERCENT(profile->share.value),
	                      profile->threads > 1 ? "thread" : "wall"));
	add_card(cards, "First touch", UNIT_NS, known_if(seen, headline->first_touch),
	         json_sprintf("%s page faults on first using blocks",
	                      AS_COUNT(round(headline->touched_pages.value))));
	add_card(cards, "Allocations", UNIT_COUNT,
	         known_if(profile->allocations || !process || !process->bypassed,
	                  estimate_exact((double)profile->allocations)),
	         process ? json_sprintf("of %s, %s frees", AS_BYTES(profile->bytes),
	                                AS_COUNT(profile->frees))
	                 : json_null());
	g_autofree char *live = live_heap_text(profile);
	add_card(cards, "Peak heap", UNIT_BYTES, heap_estimate(profile, profile->heap_peak),
	         json_string(live));
	uint64_t rss_bytes = profile->memory.rss_bytes;
	EACH (const struct log_process, each, profile->processes)
		rss_bytes = MAX(rss_bytes, each->rss_bytes);
	add_card(cards, "Peak RSS", UNIT_BYTES,
	         known_if(rss_bytes, estimate_exact((double)rss_bytes)),
	         several ? json_string("of the largest process") : json_null());
	return cards;
}

json_t *report_overview(const struct profile *profile, const GPtrArray *stacks, char **logs)
{
	g_autofree char *title = profile_title(profile);
	json_t *object = json_object();
	set_json(object, "title", json_of_sentence("%s", title));
	set_json(object, "subtitle", json_of_subtitle(profile));
	set_json(object, "cost", json_of_cost(profile));
	json_t *remarks = set_json(object, "remarks", json_array());
	if (profile->blind_spot)
		append_json(remarks, json_of_sentence("Blind spot: %s.", profile->blind_spot));
	const json_t *causes = set_json(object, "causes", json_of_causes(profile, stacks, logs));
	if (!json_array_size(causes) && profile->headline.share.known && !profile->work_is_unseen) {
		g_autofree char *sentence = no_advice_text(profile);
		append_json(remarks, json_string(sentence));
	}
	set_json(object, "cards", json_of_cards(profile));
	json_t *warnings = set_json(object, "warnings", json_array());
	EACH (const struct warning, warning, profile->warnings) {
		g_autofree char *text = warning_text(warning);
		if (warning->text != profile->blind_spot)
			append_json(warnings, json_of_sentence("%s", text));
	}
	return object;
}
