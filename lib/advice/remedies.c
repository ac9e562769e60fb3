#include "advice/remedies.h"

#include "advice/settings.h"
#include "profile/memory.h"
#include "sites/python_sites.h"
#include "sites/site_estimate.h"

#include <math.h>

/* A change at one site is the first remedy only if the site has this share of the cause. */
static const double least_site_share = 0.3;

bool is_held(enum cause cause)
{
	return cause >= CAUSE_HELD_AT_TOP && cause <= CAUSE_HELD_IN_GAPS;
}

static bool is_pinned(const struct profile *profile, const struct finding *finding)
{
	return finding->cause != CAUSE_HELD_AT_TOP && !finding->is_in_pools &&
	       widely_pinned_bytes(profile) >= finding->cost / 4;
}

enum site_measure measure_of_cause(const struct profile *profile, const struct finding *finding)
{
	if (finding->cause < CAUSE_GROWTH)
		return SITE_COST;
	if (finding->is_in_pools)
		return HELD_AT_PEAK;
	if (is_held(finding->cause))
		return is_pinned(profile, finding) ? SITE_PINNED : SITE_PEAK;
	if (!profile->heap.has_resident)
		return finding->cause == CAUSE_GROWTH ? SITE_GROWTH : SITE_PEAK;
	return finding->cause == CAUSE_GROWTH ? HELD_PER_SECOND : HELD_AT_PEAK;
}

/* What a child has copied was allocated by its parent. */
static const struct footprint *owner_of(const struct profile *profile,
                                        const struct finding *finding)
{
	const struct footprint *parent = finding->cause == CAUSE_COPIES
	                                         ? footprint_parent(profile, finding->footprint)
	                                         : NULL;
	return parent ? parent : finding->footprint;
}

static bool belongs_to(const struct finding *finding, const struct stack *stack)
{
	const enum site_kind kind = stack->source->kind;
	if (finding->cause == CAUSE_REFAULTS && kind != SITE_PYTHON)
		return true;
	if (finding->cause < CAUSE_GROWTH || is_held(finding->cause))
		return kind == (finding->is_in_pools ? SITE_PYTHON : SITE_HEAP);
	if (finding->cause == CAUSE_PEAK)
		return stack->measures[HELD_BRIEFLY].sum > 0;
	return finding->cause != CAUSE_MAPPED || kind == SITE_MMAP;
}

GPtrArray *stacks_of_cause(const struct profile *profile, const GPtrArray *stacks,
                           const struct finding *finding)
{
	const enum site_measure measure = measure_of_cause(profile, finding);
	const bool is_of_process = measure == HELD_PER_SECOND || measure == HELD_AT_PEAK;
	GPtrArray *chosen =
	        is_of_process ? held_stacks(stacks, owner_of(profile, finding)) : g_ptr_array_new();
	for (guint i = 0; !is_of_process && i < stacks->len; i++)
		g_ptr_array_add(chosen, stacks->pdata[i]);
	for (guint i = chosen->len; i--;)
		if (!belongs_to(finding, chosen->pdata[i]))
			g_ptr_array_remove_index_fast(chosen, i);
	return chosen;
}

/* The standard libraries' containers grow through these. */
static bool grows_a_container(const struct stack *stack)
{
	static const char *const names[] = {"_M_realloc_insert", "_M_realloc_append", "_M_mutate",
	                                    "_M_range_insert",   "_M_default_append", "_M_rehash",
	                                    "_slow_path",        "__grow_by",         "finish_grow",
	                                    "grow_amortized",    "reserve_rehash"};
	for (guint i = 0; i < stack->site; i++)
		for (size_t name = 0; name < COUNT_OF(names); name++)
			if (strstr(stack_frame(stack, i)->symbol.function, names[name]))
				return true;
	return false;
}

/* Returns the share of a group's measure that goes into making larger blocks in place of smaller.
 * A site whose blocks are of all sorts, such as an interpreter's, has such requests among others.
 */
static double regrown_share(const struct stack_group *group, enum site_measure measure)
{
	double regrown = 0;
	EACH (const struct stack, stack, group->stacks) {
		const struct weighted *measures = stack->source->measures;
		const double requests =
		        measures[SITE_REGROWN].sum / fmax(measures[SITE_ALLOCATIONS].sum, 1);
		if (requests >= 0.25 || grows_a_container(stack))
			regrown += stack->measures[measure].sum;
	}
	return regrown / fmax(group->measures[measure].sum, 1);
}

/* A gain is a forecast, so its interval reaches down to half. */
static struct estimate gain_of(struct estimate most)
{
	most.low = fmin(most.low, most.value / 2);
	return most;
}

/* Whatever the remedy, the site's largest holding still has to be faulted in once. */
static void find_time_remedy(const struct profile *profile, struct finding *finding,
                             const struct stack_group *group)
{
	const double several_times = 3;
	const struct weighted *sums = group->measures;
	const double mean_bytes = sums[SITE_BYTES].sum / fmax(sums[SITE_ALLOCATIONS].sum, 1);
	const double turnover =
	        sums[SITE_BYTES].sum / fmax(fmax(sums[SITE_PEAK].sum, mean_bytes), 1);
	if (finding->site.trims)
		finding->gain_ns =
		        gain_of(estimate_exact(fmax(finding->cost, sums[SITE_COST].sum)));
	else if (regrown_share(group, SITE_COST) >= 0.5)
		finding->remedy = REMEDY_RESERVE;
	else if (turnover >= several_times)
		finding->remedy = REMEDY_REUSE;
	if (finding->remedy)
		finding->gain_ns = gain_of(estimate_scaled(site_estimate(profile, sums, SITE_COST),
		                                           1 - 1 / fmax(turnover, 1.5)));
}

static void find_memory_remedy(const struct profile *profile, struct finding *finding,
                               const struct stack_group *group)
{
	if (finding->cause == CAUSE_GROWTH || finding->cause == CAUSE_PEAK)
		finding->remedy = REMEDY_BOUND;
	else if (finding->cause == CAUSE_COPIES ||
	         (is_held(finding->cause) && is_pinned(profile, finding)))
		finding->remedy = REMEDY_GROUP;
	const double bytes = is_held(finding->cause)
	                             ? fmin(group->measures[SITE_PINNED].sum, finding->cost)
	                             : finding->cost * finding->site.share;
	if (finding->remedy)
		finding->gain_bytes = gain_of(estimate_exact(bytes));
}

/* Pages that the program gives back itself are faulted in again at other sites, which are innocent.
 */
static const struct stack_group *first_to_blame(const GPtrArray *groups,
                                                const struct finding *finding)
{
	EACH (const struct stack_group, group, groups)
		if (finding->cause == CAUSE_REFAULTS && group->heaviest->source->trims &&
		    group->measures[SITE_COST].sum >= finding->cost / 20)
			return group;
	return groups->len ? groups->pdata[0] : NULL;
}

/* Any line may be the one that happens to ask for Python's next arena. */
static bool maps_python_arenas(const struct stack_group *group)
{
	const double arena_bytes = 1 << 20;
	const struct stack *stack = group->heaviest;
	const struct weighted *sums = stack->source->measures;
	if (stack->source->kind != SITE_MMAP || !is_python_frame(stack_frame(stack, stack->site)) ||
	    fabs(sums[SITE_BYTES].sum / fmax(sums[SITE_ALLOCATIONS].sum, 1) - arena_bytes) > 1)
		return false;
	/* The mmap module and extensions call from code of their own. */
	return is_interpreter_frame(stack_frame(stack, 0));
}

/* CPython hands a freed dict, list or tuple to the next line that makes one, past its allocator. A
 * line that keeps those leaves the line that dropped them to allocate new ones. */
static const char *rival_of(struct profile *profile, const GPtrArray *groups, double least)
{
	const struct stack_group *first = groups->pdata[0];
	if (first->heaviest->source->kind != SITE_PYTHON)
		return NULL;
	EACH (const struct stack_group, group, groups) {
		if (group == first || group->heaviest->source->kind != SITE_PYTHON ||
		    group->measures[HELD_PER_SECOND].sum < least)
			continue;
		g_autofree char *title = group_title(group);
		return profile_string(profile, title);
	}
	return NULL;
}

static void find_site(struct profile *profile, const GPtrArray *all, struct finding *finding)
{
	const enum site_measure measure = measure_of_cause(profile, finding);
	g_autoptr(GPtrArray) stacks = stacks_of_cause(profile, all, finding);
	g_autoptr(GPtrArray) groups = group_stacks(stacks, label_by_site, measure);
	const struct stack_group *first = first_to_blame(groups, finding);
	double whole = 0;
	EACH (const struct stack_group, group, groups)
		whole += fmax(group->measures[measure].sum, 0);
	if (measure == HELD_PER_SECOND)
		whole = fmax(whole, finding->bytes_per_s);
	if (!first || first->measures[measure].sum < whole / 20 || whole < 1 ||
	    !first->heaviest->source->depth)
		return;
	finding->is_in_arenas = measure == HELD_PER_SECOND && maps_python_arenas(first);
	if (finding->is_in_arenas)
		return;
	if (measure == HELD_PER_SECOND)
		finding->rival = rival_of(profile, groups, whole / 20);
	const struct stack *stack = first->heaviest;
	g_autofree char *title = group_title(first);
	finding->site = (struct place){.label = profile_string(profile, title),
	                               .symbol = stack_frame(stack, stack->site)->symbol,
	                               .kind = stack->source->kind,
	                               .trims = stack->source->trims,
	                               .share = first->measures[measure].sum / whole};
	if (finding->cause < CAUSE_GROWTH)
		find_time_remedy(profile, finding, first);
	else
		find_memory_remedy(profile, finding, first);
}

/* For the other causes, only a trial can say whether any setting helps. */
static bool has_likely_setting(const struct profile *profile, const struct finding *finding)
{
	const enum cause cause = finding->cause;
	if (cause == CAUSE_HELD_IN_GAPS)
		return !is_pinned(profile, finding) && finding->process &&
		       !g_str_equal(finding->process->allocator, "glibc");
	if (cause == CAUSE_REFAULTS && finding->site.kind != SITE_HEAP)
		return false;
	return !finding->site.trims && (cause == CAUSE_REFAULTS || cause == CAUSE_FIRST_TOUCH ||
	                                cause == CAUSE_HELD_AT_TOP ||
	                                cause == CAUSE_HELD_IN_ARENAS || cause == CAUSE_HUGE_PAGES);
}

/* Threads with too few arenas queue, and a fixed threshold maps blocks, whatever the code does. */
static bool is_due_to_setting(const struct finding *finding)
{
	const char *const settings = finding->process ? finding->process->settings : "";
	return (finding->cause == CAUSE_CONTENTION && strcasestr(settings, "arena_max")) ||
	       (finding->cause == CAUSE_REFAULTS && strcasestr(settings, "mmap_threshold"));
}

static void find_setting(const struct profile *profile, struct finding *finding)
{
	if (finding->process && !finding->is_in_pools &&
	    (has_likely_setting(profile, finding) || is_due_to_setting(finding)))
		finding->setting = setting_for(profile, finding->process, finding->cause);
	if (!finding->setting || (finding->remedy && finding->site.share >= least_site_share &&
	                          !is_due_to_setting(finding)))
		return;
	finding->remedy = REMEDY_SETTING;
	finding->gain_ns = finding->gain_bytes = (struct estimate){0};
	*(finding->cause < CAUSE_GROWTH ? &finding->gain_ns : &finding->gain_bytes) =
	        gain_of(estimate_exact(finding->cost));
}

/* A short script may spend most of its run in loading modules, which is no leak. */
static void drop_imports(const struct profile *profile, const GPtrArray *all, GArray *findings)
{
	for (guint i = findings->len; i--;) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);
		if (finding->cause != CAUSE_GROWTH || process_has_died(finding->process))
			continue;
		g_autoptr(GPtrArray) stacks = stacks_of_cause(profile, all, finding);
		double imported = 0, rest = 0;
		EACH (const struct stack, stack, stacks)
			*(is_python_import(stack) ? &imported : &rest) +=
			        fmax(stack->measures[HELD_PER_SECOND].sum, 0);
		if (imported > 4 * rest)
			g_array_remove_index(findings, i);
	}
}

/* A buffer that grows in steps also rises and peaks, which is the same problem seen again. */
static void drop_symptoms(GArray *findings)
{
	const char *regrown = NULL;
	EACH_VALUE (const struct finding, finding, findings)
		if (finding->remedy == REMEDY_RESERVE && !regrown)
			regrown = finding->site.label;
	for (guint i = findings->len; regrown && i--;) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);
		if (finding->remedy == REMEDY_BOUND && !process_has_died(finding->process) &&
		    !finding->footprint->memory.is_window &&
		    g_str_equal(finding->site.label, regrown))
			g_array_remove_index(findings, i);
	}
}

GArray *find_remedies(struct profile *profile)
{
	GArray *findings = profile_findings(profile);
	g_autoptr(GPtrArray) stacks = findings->len ? profile_stacks(profile, NAME_SITES) : NULL;
	drop_imports(profile, stacks, findings);
	EACH_VALUE (struct finding, finding, findings) {
		if (finding->cause != CAUSE_UNEXPLAINED)
			find_site(profile, stacks, finding);
		find_setting(profile, finding);
	}
	drop_symptoms(findings);
	return findings;
}
