#include "reader/headerless.h"

#include "profile/estimate.h"

#include <math.h>
#include <string.h>

#define APPEND(lines, line_type, ...)                                                              \
	g_array_append_vals(lines, &(struct log_line){.type = line_type, __VA_ARGS__}, 1)

/* There is a block of buckets for each run of a stage. The bucket "other" stands for the run. */
static void convert_bucket(const struct log_profile *bucket, GArray *lines)
{
	struct log_profile row = {
	        .at = bucket->at, .kind = "", .exclusive_ns = bucket->exclusive_ns, .flat = true};
	const bool is_run = !*bucket->at.bucket && !bucket->at.of_allocator;
	if (bucket->at.of_allocator) {
		row.allocations = bucket->calls;
	} else {
		row.calls = is_run ? 1 : bucket->calls;
		row.inclusive_ns = is_run ? bucket->total_ns : bucket->inclusive_ns;
	}
	APPEND(lines, LOG_PROFILE, .profile = row);
	if (row.allocations)
		APPEND(lines, LOG_SAMPLE,
		       .sample = {.at = row.at,
		                  .op = "",

		                  .weight = 1,
		                  .events = row.allocations,
		                  .samples = row.allocations,
		                  .raw_ns = row.exclusive_ns,
		                  .corrected_ns = (double)row.exclusive_ns});
	if (is_run && !g_str_equal(row.at.stage, ROOT_NAME))
		APPEND(lines, LOG_PROFILE,
		       .profile = {.at = {.stage = ROOT_NAME, .bucket = ""},
		                   .kind = "",
		                   .inclusive_ns = row.inclusive_ns});
	const bool is_timed =
	        g_strv_contains((const char *[]){"3", "4", "full", "sampled", NULL}, bucket->mode);
	APPEND(lines, LOG_MERGED,
	       .merged = {.total_ns = is_run ? row.inclusive_ns : 0,
	                  .mode = is_timed ? "timed" : ""});
}

/* No bucket has counted the calls that the samples stand for. */
static void convert_sample(const struct log_sample *sample, GArray *lines)
{
	APPEND(lines, LOG_SAMPLE, .sample = *sample);
	if (sample->at.of_allocator) {
		APPEND(lines, LOG_PROFILE,
		       .profile = {.at = sample->at, .kind = "", .allocations = sample->events});
		APPEND(lines, LOG_MERGED, .merged.mode = "timed");
	} else {
		APPEND(lines, LOG_PROFILE,
		       .profile = {.at = sample->at,
		                   .kind = kind_names[KIND_LEAF],
		                   .calls = sample->events});
	}
}

bool headerless_convert(const struct log_line *line, GArray *lines)
{
	if (line->type == LOG_PROFILE && !*line->profile.kind)
		convert_bucket(&line->profile, lines);
	else if (line->type == LOG_SAMPLE && !line->thread_index.present)
		convert_sample(&line->sample, lines);
	else
		return false;
	return true;
}

/* Each allocation_in_BUCKET_ns is the part of the stage's allocator samples inside that bucket. */
static char *read_overlaps(char *pairs, GArray *lines)
{
	static const char prefix[] = "allocation_in_", suffix[] = "_ns=";
	const char *stage = strstr(pairs, " stage=");
	for (char *pair; (pair = strsep(&pairs, " \t"));) {
		char *name_end = g_str_has_prefix(pair, prefix)
		                         ? strstr(pair + strlen(prefix), suffix)
		                         : NULL;
		if (!name_end)
			continue;
		struct log_profile row = {.at.bucket = pair + strlen(prefix), .kind = ""};
		const char *end = scan_real(name_end + strlen(suffix), &row.overlap_ns);
		if (!stage || !end || *end)
			return g_strdup("an overlap without a stage or a number");
		*name_end = '\0';
		row.at.stage = stage + strlen(" stage=");
		APPEND(lines, LOG_PROFILE, .profile = row);
	}
	return NULL;
}

/* A name that is repeated within an input replaces its value. */
static char *read_perf(char *pair, GHashTable *perf)
{
	static const char family[] = "decision.";
	const size_t length = strcspn(pair, "= ");
	if (!length || pair[length] != '=')
		return NULL; /* It is another program's line. */
	struct log_counter row = {.amounts.count = 1};
	const char *end = scan_unsigned(pair + length + 1, &row.amounts.total);
	if (!end || *end)
		return g_strdup_printf("not a count: %.60s", pair);
	pair[length] = '\0';
	row.amounts.max = row.amounts.total;
	row.kind =
	        kind_names[strstr(pair, "max_") || g_str_has_suffix(pair, "_max") ? KIND_HIGH_WATER
	                                                                          : KIND_COUNT];
	/* "decision.N.NAME" is key N of "decision.NAME". */
	int64_t key;
	const char *rest =
	        g_str_has_prefix(pair, family) ? scan_signed(pair + strlen(family), &key) : NULL;
	if (rest && rest[0] == '.' && rest[1])
		row.key = (struct log_optional){key, true};
	g_autofree char *name =
	        row.key.present ? g_strconcat(family, rest + 1, NULL) : g_strdup(pair);
	row.name = g_intern_string(name);
	g_hash_table_replace(perf, g_strdup(pair), g_memdup2(&row, sizeof row));
	return NULL;
}

char *headerless_read(char *text, GHashTable *perf, GArray *lines)
{
	if (g_str_has_prefix(text, "wall.sample_overlap "))
		return read_overlaps(text, lines);
	return g_str_has_prefix(text, "perf ") ? read_perf(g_strchug(text + strlen("perf ")), perf)
	                                       : NULL;
}

void headerless_end(GHashTable *perf, bool is_whole_run, GArray *lines)
{
	g_autoptr(GPtrArray) counters = sorted_values(perf, NULL);
	EACH (const struct log_counter, counter, counters)
		APPEND(lines, LOG_COUNTER, .counter = *counter);
	if (is_whole_run)
		APPEND(lines, LOG_MERGED, .merged.count = 1);
}

/* The result is as if the other samples had been of zero length. */
static struct stratum part_of(struct stratum stratum, double share)
{
	stratum.sums.corrected_ns *= share;
	stratum.sums.squares_ns2 *= share;
	stratum.sums.cubes_ns3 *= share;
	stratum.calibration_ns *= share;
	return stratum;
}

/* Moves the stage's allocator samples to the sampled buckets that they were in. */
static void share_allocator(struct node *stage)
{
	struct costs *own = stage->costs[ROLE_OWN];
	double whole_ns = 0, left = 1;
	EACH_VALUE (const struct stratum, stratum, own->strata)
		whole_ns += stratum->op == OP_LEAF ? 0 : stratum->sums.corrected_ns;
	EACH (struct node, child, stage->children) {
		struct costs *costs = child->costs[ROLE_OWN];
		const double share =
		        whole_ns > 0 ? CLAMP(costs->sums.overlap_ns / whole_ns, 0, left) : 0;
		EACH_VALUE (const struct stratum, stratum, own->strata) {
			const struct stratum part = part_of(*stratum, share);
			if (share > 0 && stratum->op != OP_LEAF)
				costs_add_stratum(costs, &part);
		}
		left -= share;
	}
	EACH_VALUE (struct stratum, stratum, own->strata)
		*stratum = part_of(*stratum, stratum->op == OP_LEAF ? 1 : left);
}

/* A node whose own time may be up to `ns` less than it seems. */
struct slack {
	struct node *node;
	double ns;
	bool is_exact; /* It cannot be any more. */
};

/* The log does not say in which exactly timed bucket a sampled call was made. If there are several,
 * any of them may hold all of the sampled time, or none of it. The estimate takes that time out of
 * the stage, so it is added here first. */
static void find_slack(struct node *stage, GArray *slacks)
{
	struct costs *own = stage->costs[ROLE_OWN];
	struct uncertain sampled = {0};
	bool has_exact_child = false, has_gaps = false;
	EACH (const struct node, child, stage->children) {
		has_exact_child |= child->costs[ROLE_OWN]->sums.exclusive_ns > 0;
		uncertain_add(&sampled, strata_time(child->costs[ROLE_OWN]->strata, OP_LEAF), 1);
	}
	if (!has_exact_child)
		return;
	/* Allocator calls that were all timed are known to be in the stage's own time. */
	EACH_VALUE (const struct stratum, stratum, own->strata)
		has_gaps |= stratum->sums.weight > 1;
	if (has_gaps)
		uncertain_add(&sampled, strata_time(own->strata, OP_MALLOC), 1);
	ADD(own->sums.exclusive_ns, round_unsigned(sampled.value));
	const double ns = estimate_of(sampled).high;
	g_array_append_vals(slacks, &(struct slack){stage, ns, true}, 1);
	EACH (struct node, child, stage->children)
		if (child->costs[ROLE_OWN]->sums.exclusive_ns)
			g_array_append_vals(slacks, &(struct slack){child, ns, false}, 1);
}

static void apply_slack(const struct slack *slack)
{
	struct estimate *own = &slack->node->exclusive, *of_name = &slack->node->name->exclusive;
	const struct estimate before = *own;
	if (slack->is_exact)
		*own = estimate_exact(round(own->value));
	own->low = fmax(own->low - slack->ns, 0);
	of_name->low = CLAMP(of_name->low + own->low - before.low, 0, of_name->value);
	of_name->high = fmax(of_name->high + own->high - before.high, of_name->value);
}

void headerless_estimate(struct profile *profile)
{
	g_autoptr(GArray) slacks = g_array_new(false, false, sizeof(struct slack));
	EACH (struct node, stage, profile->root->children) {
		if (!stage->costs[ROLE_OWN]->sums.flat)
			continue;
		share_allocator(stage);
		find_slack(stage, slacks);
		EACH (const struct node, child, stage->children)
			if (child->kind == KIND_LEAF && child->costs[ROLE_OWN]->sums.calls)
				profile_warn(profile, 0, PROBLEM_DERIVED,
				             "a headerless log does not say how its buckets nest: "
				             "sampled rows also lie within the exactly timed ones");
	}
	profile_estimate(profile);
	EACH_VALUE (const struct slack, slack, slacks)
		apply_slack(slack);
}
