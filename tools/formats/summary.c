#include "formats/summary.h"

#include "cli/command.h"
#include "formats/sites.h"
#include "formats/text.h"

void print_summary(const struct view *view, struct profile *profile, FILE *out)
{
	enum { TOP_SITES = 5 };
	print_headline(profile, out);
	print_tables(view, profile, out);
	g_autoptr(GPtrArray) stacks = profile_stacks(profile, NAME_SITES);
	print_sites(stacks, profile, profile->allocator.best.known ? SITE_TIME : SITE_BYTES,
	            TOP_SITES, false, out);
	print_warnings(profile, out);
}
