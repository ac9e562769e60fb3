#include "tune/variants.h"

#include "advice/settings.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum {
	TIME_CAUSES = (1 << CAUSE_GROWTH) - 1,
	HELD_CAUSES = 1 << CAUSE_HELD_AT_TOP | 1 << CAUSE_HELD_IN_ARENAS | 1 << CAUSE_HELD_IN_GAPS,
};

static const double least_memory_share = 0.25;

double timeval_ns(struct timeval time)
{
	return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

/* This guess stands in where the profile missed the allocator, as when it is in the program. */
static unsigned causes_in_faults(const struct profile *profile, const struct rusage *usage)
{
	const double slowest_fault_ns = 10e3, least_ns = 20e6, least_share = 0.1;
	const double faults = fmax((double)usage->ru_minflt, 1),
	             system_ns = timeval_ns(usage->ru_stime);
	const double fault_ns = fmin(system_ns / faults, slowest_fault_ns);
	const double notable_ns =
	        fmax(least_share * (timeval_ns(usage->ru_utime) + system_ns), least_ns);
	/* Each process has to fault its peak in once. */
	double peak_bytes = 0;
	EACH (const struct log_process, process, profile->processes)
		peak_bytes += (double)process->rss_bytes;
	const double once = fmin(peak_bytes / getpagesize(), faults);
	unsigned causes = 0;
	if ((faults - once) * fault_ns >= notable_ns)
		causes |= 1 << CAUSE_REFAULTS;
	if (once * fault_ns >= notable_ns)
		causes |= 1 << CAUSE_FIRST_TOUCH;
	return causes;
}

static bool is_large_part(double bytes, double rss_bytes)
{
	const double least_bytes = 16 << 20;
	return bytes >= fmax(least_memory_share * rss_bytes, least_bytes);
}

/* Without the parts of RSS from near its peak, whatever is not the heap may be held. */
static bool may_hold_memory(const struct profile *profile, const struct rusage *usage)
{
	const double rss_bytes = (double)usage->ru_maxrss * 1024;
	const struct log_process *process = profile_main_process(profile);
	const bool has_parts = (double)profile->largest->memory.peak.rss_bytes >=
	                               (1 - least_memory_share) * rss_bytes &&
	                       !(process && process->bypassed);
	return !has_parts && is_large_part(rss_bytes - profile->heap_peak.sum, rss_bytes);
}

/* Small pages take a fault each, so RSS that the faults do not explain may be in huge ones. */
static bool may_have_huge_pages(const struct rusage *usage)
{
	const double rss_bytes = (double)usage->ru_maxrss * 1024;
	return is_large_part(rss_bytes - (double)usage->ru_minflt * getpagesize(), rss_bytes);
}

unsigned causes_to_tune(const struct profile *profile, const struct rusage *usage, enum cost aim)
{
	g_autoptr(GArray) findings = profile_findings(profile);
	unsigned causes = 0;
	EACH_VALUE (const struct finding, finding, findings)
		causes |= 1U << finding->cause;
	if (aim == COST_TIME && (profile->blind_spot || !profile->headline.first_touch.known))
		causes |= causes_in_faults(profile, usage);
	if (aim == COST_TIME)
		return causes & TIME_CAUSES;
	/* A finding names only the largest kind, and the kinds differ between allocators. */
	const bool holds = causes & HELD_CAUSES || may_hold_memory(profile, usage);
	return (holds ? HELD_CAUSES : 0) |
	       (may_have_huge_pages(usage) ? 1U << CAUSE_HUGE_PAGES : 0);
}

char **allocator_variables(char **environment)
{
	static const char pattern[] =
	        "^(LD_PRELOAD|GLIBC_TUNABLES|(MI|TC)?MALLOC_[^=]*|\\w*MALLOC_CONF)=";
	g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
	for (char **variable = environment; *variable; variable++)
		if (g_regex_match_simple(pattern, *variable, G_REGEX_RAW, 0))
			g_strv_builder_add(variables, *variable);
	return g_strv_builder_end(variables);
}

char **with_library(char **variables, const char *path)
{
	const char *before = g_environ_getenv(variables, "LD_PRELOAD");
	g_autofree char *list = g_strjoin(":", path, before && *before ? before : NULL, NULL);
	return g_environ_setenv(g_strdupv(variables), "LD_PRELOAD", list, true);
}

void add_settings(GPtrArray *variants, const struct variant *plain, const char *allocator,
                  struct evidence evidence)
{
	for (const struct setting *setting = allocator_settings; setting->allocator; setting++) {
		const struct setting own =
		        setting_through(setting, evidence.variable ? evidence.variable : "");
		if (strcmp(setting->allocator, allocator) != 0 ||
		    !(setting->causes & evidence.causes) ||
		    (setting->reach == MANY_THREADS && !evidence.has_threads) ||
		    !setting_is_new(&own, plain->variables))
			continue;
		g_autofree char *name = g_strdup_printf("%s, %s", plain->name, setting->label);
		struct variant *variant =
		        variants_add(variants, name, with_setting(plain->variables, &own));
		variant->changes = plain->changes + 1;
	}
}
