#include "formats/summary.h"

#include "formats/sites.h"

const char *cause_title(const struct profile *profile, const struct finding *finding)
{
	const bool is_in_calls = finding->cause == CAUSE_FIRST_TOUCH &&
	                         profile->headline.first_touch.value < finding->cost / 2;
	return is_in_calls ? "faults in calls" : cause_names[finding->cause];
}

static void print_advice(const struct view *view, struct profile *profile, FILE *out)
{
	const int width = terminal_width(out);
	g_autoptr(GArray) findings = find_remedies(profile);
	EACH_VALUE (const struct finding, finding, findings) {
		g_autofree char *text = advice_text(profile, finding),
		                *setting = advice_setting(finding);
		g_autofree char *command = advice_command(
		        profile, finding, &(struct subject){.logs = view->logs}, width);
		g_autofree char *lines = wrapped(text, width, 0, INT_MAX);
		fprintf(out, "\n%sadvice: %s%s\n%s", style(out, BOLD),
		        cause_title(profile, finding), style(out, PLAIN), lines);
		if (setting)
			fprintf(out, "  %s\n", setting);
		fprintf(out, "  %s\n", command);
	}
}

void print_summary(const struct view *view, struct profile *profile, FILE *out)
{
	enum { TOP_SITES = 5 };
	print_headline(profile, out);
	print_tables(view, profile, out);
	g_autoptr(GPtrArray) stacks = profile_stacks(profile, NAME_SITES);
	const struct site_view sites = {.profile = profile,
	                                .stacks = stacks,
	                                .rank = default_rank(profile),
	                                .top = TOP_SITES,
	                                .brief = true};
	print_sites(&sites, out);
	print_advice(view, profile, out);
	print_warnings(profile, out);
}
