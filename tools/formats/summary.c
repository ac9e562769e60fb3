#include "formats/summary.h"

#include "formats/sites.h"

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
	print_warnings(profile, out);
}
