#include "report/overview.h"

#include "formats/summary.h"
#include "formats/verdict.h"
#include "log/text.h"
#include "profile/memory.h"
#include "report/ends.h"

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

static json_t *json_of_gain(const struct finding *finding)
{
	const enum unit unit = finding->gain_ns.known ? UNIT_NS : UNIT_BYTES;
	const struct estimate gain =
	        finding->gain_ns.known ? finding->gain_ns : finding->gain_bytes;
	json_t *ends = json_of_ends(unit, gain);
	return ends ? ends : json_null();
}

static json_t *json_of_causes(const struct profile *profile, const GArray *findings, char **logs)
{
	const size_t widest_name = 120;
	json_t *list = json_array();
	EACH_VALUE (const struct finding, finding, findings) {
		g_autofree char *text = evidence_text(profile, finding),
		                *change = remedy_text(finding, widest_name);
		g_autofree char *process = finding->process && profile_has_family(profile)
		                                   ? process_title(finding->process)
		                                   : NULL;
		g_autofree char *setting = advice_setting(finding);
		g_autofree char *command =
		        advice_command(profile, finding, &(struct subject){.logs = logs}, INT_MAX);
		json_t *object = append_json(list, json_object());
		set_text(object, "cause", cause_title(profile, finding));
		set_json(object, "text", json_of_sentence("%s", text));
		set_text(object, "process", process);
		set_text(object, "remedy", finding->remedy ? remedy_names[finding->remedy] : NULL);
		set_json(object, "change", json_of_sentence("%s", change));
		set_json(object, "gain", json_of_gain(finding));
		set_text(object, "setting", setting);
		set_text(object, "command", command);
	}
	return list;
}

/* The note is dropped with a figure that is not known. */
static void add_card(json_t *cards, const char *label, enum unit unit, struct estimate figure,
                     json_t *note)
{
	append_json(cards,
	            json_pack("{ss ss so* sO}", "label", label, "figure",
	                      figure.known ? human_estimate(unit, figure).text : NOT_MEASURED,
	                      "ends", json_of_ends(unit, figure), "note",
	                      figure.known ? note : json_null()));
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
	const bool seen = !profile->work_is_unseen, several = profile_has_family(profile);
	json_t *cards = json_array();
	add_card(cards, "In calls", UNIT_NS, known_if(seen, profile->allocator.best),
	         headline->working_ns > 0 ? json_sprintf("%s of working time",
	                                                 AS_PERCENT(profile->allocator.best.value /
	                                                            headline->working_ns))
	                                  : json_null());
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
	uint64_t rss_bytes = profile->largest->memory.rss_bytes;
	EACH (const struct log_process, each, profile->processes)
		rss_bytes = MAX(rss_bytes, each->rss_bytes);
	g_autofree char *largest = several && profile->largest->process
	                                   ? process_title(profile->largest->process)
	                                   : NULL;
	add_card(cards, "Peak RSS", UNIT_BYTES,
	         known_if(rss_bytes, estimate_exact((double)rss_bytes)),
	         largest ? json_sprintf("in %s", largest) : json_null());
	if (largest)
		add_card(cards, "All processes", UNIT_BYTES,
		         estimate_exact((double)profile->total_peak_bytes),
		         json_string("resident at once, with shared pages counted once"));
	return cards;
}

json_t *report_overview(const struct profile *profile, const GArray *findings, char **logs)
{
	g_autofree char *title = profile_title(profile), *cost = headline_sentence(profile);
	json_t *object = json_object();
	set_json(object, "title", json_of_sentence("%s", title));
	set_json(object, "subtitle", json_of_subtitle(profile));
	const struct footprint *dead = notable_death(profile);
	g_autofree char *death = dead ? death_text(dead) : NULL;
	set_json(object, "death", death ? json_of_sentence("%s", death) : json_null());
	set_json(object, "cost", json_of_sentence("%s.", cost));
	json_t *remarks = set_json(object, "remarks", json_array());
	if (profile->blind_spot && !profile->work_is_unseen)
		append_json(remarks, json_of_sentence("Blind spot: %s.", profile->blind_spot));
	const json_t *causes = set_json(object, "causes", json_of_causes(profile, findings, logs));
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
