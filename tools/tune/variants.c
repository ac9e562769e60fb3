#include "tune/variants.h"

#include "advice/settings.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum {
	TIME_CAUSES = (1 << CAUSE_GROWTH) - 1,
	HELD_CAUSES = 1 << CAUSE_HELD_AT_TOP | 1 << CAUSE_HELD_IN_ARENAS | 1 << CAUSE_HELD_IN_GAPS,
};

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

/* Without the parts of RSS from near its peak, whatever is not the heap may be held. */
static bool may_hold_memory(const struct profile *profile, const struct rusage *usage)
{
	const double least_bytes = 16 << 20, least_share = 0.25;
	const double rss_bytes = (double)usage->ru_maxrss * 1024;
	return (double)profile->memory.peak.rss_bytes < (1 - least_share) * rss_bytes &&
	       rss_bytes - profile->heap_peak.sum >= fmax(least_share * rss_bytes, least_bytes);
}

unsigned causes_to_tune(const struct profile *profile, const struct rusage *usage, enum aim aim)
{
	g_autoptr(GArray) findings = profile_findings(profile);
	unsigned causes = 0;
	EACH_VALUE (const struct finding, finding, findings)
		causes |= 1U << finding->cause;
	if (aim == AIM_TIME && (profile->blind_spot || !profile->headline.first_touch.known))
		causes |= causes_in_faults(profile, usage);
	if (aim == AIM_TIME)
		return causes & TIME_CAUSES;
	if (!(causes & HELD_CAUSES) && !may_hold_memory(profile, usage))
		return 0;
	/* A finding names only the largest kind, and the kinds differ between allocators. */
	const bool has_threads = profile->threads > profile->processes->len;
	return has_threads ? HELD_CAUSES : HELD_CAUSES & ~(1U << CAUSE_HELD_IN_ARENAS);
}

char **allocator_variables(char **environment)
{
	static const char *const prefixes[] = {"LD_PRELOAD=", "GLIBC_TUNABLES=", "MALLOC_",
	                                       "MIMALLOC_", "TCMALLOC_"};
	g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
	for (char **variable = environment; *variable; variable++)
		for (size_t i = 0; i < COUNT_OF(prefixes); i++)
			if (g_str_has_prefix(*variable, prefixes[i]) && strchr(*variable, '='))
				g_strv_builder_add(variables, *variable);
	return g_strv_builder_end(variables);
}

static char *join(const char *first, const char *separator, const char *second)
{
	if (first && *first && second && *second)
		return g_strconcat(first, separator, second, NULL);
	return g_strdup(first && *first ? first : second);
}

char **with_library(char **variables, const char *path)
{
	g_autofree char *list = join(path, ":", g_environ_getenv(variables, "LD_PRELOAD"));
	return g_environ_setenv(g_strdupv(variables), "LD_PRELOAD", list, true);
}

/* Two variables are lists of options, in which a later one overrides an earlier one. */
static char *merged_value(const struct variable *variable, const char *before)
{
	if (strcmp(variable->name, "GLIBC_TUNABLES") == 0)
		return join(before, ":", variable->value);
	if (strcmp(variable->name, "MALLOC_CONF") == 0)
		return join(before, ",", variable->value);
	return g_strdup(variable->value);
}

static char **with_setting(char **variables, const struct setting *setting)
{
	char **merged = g_strdupv(variables);
	for (int i = 0; i < SETTING_VARIABLES && setting->variables[i].name; i++) {
		const struct variable *variable = &setting->variables[i];
		g_autofree char *value =
		        merged_value(variable, g_environ_getenv(merged, variable->name));
		merged = g_environ_setenv(merged, variable->name, value, true);
	}
	return merged;
}

void add_settings(GPtrArray *variants, const struct variant *plain, const char *allocator,
                  unsigned causes)
{
	for (const struct setting *setting = allocator_settings; setting->allocator; setting++) {
		if (strcmp(setting->allocator, allocator) != 0 || !(setting->causes & causes))
			continue;
		g_autofree char *name = g_strdup_printf("%s, %s", plain->name, setting->label);
		struct variant *variant =
		        variants_add(variants, name, with_setting(plain->variables, setting));
		variant->changes = plain->changes + 1;
	}
}
