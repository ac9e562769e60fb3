/* Each round runs every allocator once, in a random order, and is compared within itself, so that
 * the machine's drift cancels. The baseline runs twice: the second is the control. */
#include "analysis/spread.h"
#include "cli/command.h"
#include "cli/table.h"
#include "formats/json.h"
#include "reader/directory.h"
#include "run/launch.h"

#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char *format, **named;
static int runs = 8;

static const GOptionEntry options[] = {
        {"allocator", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &named,
         "Compare this one with the program's own; repeatable (default: all that are installed)",
         "NAME|PATH"},
        {"runs", 'n', 0, G_OPTION_ARG_INT, &runs, "Runs of each, after one to warm up (default: 8)",
         "N"},
        {"format", 'f', 0, G_OPTION_ARG_STRING, &format, "The output", "text|json"},
        {0},
};

struct contender {
	char *name, *path; /* the path is empty for the program's own allocator */
	bool is_control;
	const char *problem;
	double latest_ns;
	struct spread wall, log_ratio, rss, allocator;
	GHashTable *stages; /* name -> struct spread of allocator time */
};

static void contender_free(void *data)
{
	struct contender *contender = data;
	g_free(contender->name);
	g_free(contender->path);
	g_hash_table_unref(contender->stages);
	g_free(contender);
}

static void add_contender(GPtrArray *contenders, const char *name, char *path)
{
	const struct contender contender = {
	        g_path_get_basename(name), path, contenders->len == 1,
	        .stages = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
	g_ptr_array_add(contenders, g_memdup2(&contender, sizeof contender));
}

static GPtrArray *find_contenders(void)
{
	static char *known[] = {"jemalloc", "mimalloc", "tcmalloc", NULL};
	GPtrArray *contenders = g_ptr_array_new_with_free_func(contender_free);
	add_contender(contenders, "default", g_strdup(""));
	add_contender(contenders, "control", g_strdup(""));
	for (char **name = named ? named : known; *name; name++) {
		g_autofree char *path = find_allocator(*name);
		if (!path && named)
			die("cannot find the allocator '%s'", *name);
		if (!path)
			say("%s is not installed", *name);
		else if (*path)
			add_contender(contenders, *name, g_steal_pointer(&path));
	}
	if (contenders->len == 2)
		die("there is no other allocator to compare: install libjemalloc2, or name one "
		    "with --allocator");
	return contenders;
}

static struct profile *take_logs(char *directory)
{
	struct profile *profile = profile_load((char *[]){directory, NULL}, NULL, NULL);
	g_autoptr(GPtrArray) paths = list_directory(directory, NULL);
	for (guint i = 0; paths && i < paths->len; i++)
		unlink(paths->pdata[i]);
	rmdir(directory);
	return profile;
}

/* The busiest process decides which allocator the run was on. */
static const char *check_use(const struct profile *profile, struct contender *contender,
                             const struct contender *baseline)
{
	const struct process *busiest = NULL;
	for (guint i = 0; profile && i < profile->processes->len; i++)
		if (!busiest ||
		    ((struct process *)profile->processes->pdata[i])->cpu_ns > busiest->cpu_ns)
			busiest = profile->processes->pdata[i];
	if (!busiest)
		return "the command left no profile, so no allocator can be preloaded into it";
	if (busiest->bypassed)
		return "the program has its own malloc, which a preloaded allocator cannot replace";
	if (contender == baseline && strcmp(contender->name, busiest->allocator) != 0) {
		g_free(contender->name);
		contender->name = g_strdup(busiest->allocator);
	}
	const bool is_same = strcmp(busiest->allocator, baseline->name) == 0;
	return *contender->path && is_same && !strstr(contender->path, busiest->allocator)
	               ? "it was not in use: the library did not load, or has no malloc"
	               : NULL;
}

static void run_once(char **command, struct contender *contender, const struct contender *baseline,
                     bool counts)
{
	g_autofree char *directory = make_run_directory();
	g_auto(GStrv) environment = g_environ_setenv(launch_environment(directory, contender->path),
	                                             "WALLPROF_STACKS", "off", true);
	environment = g_environ_setenv(environment, "WALLPROF_MODE", "sampled", true);

	const gint64 start = g_get_monotonic_time();
	const int status = launch(command, environment, true);
	contender->latest_ns = 1e3 * (double)(g_get_monotonic_time() - start);
	g_autoptr(Profile) profile = take_logs(directory);
	if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGINT || WTERMSIG(status) == SIGTERM))
		die("interrupted");
	if (status && !*contender->path)
		die("the command failed (%s %d); run it by itself to see why",
		    WIFEXITED(status) ? "exit status" : "signal",
		    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	contender->problem =
	        status ? "the command failed on it" : check_use(profile, contender, baseline);
	if (contender->problem && !*contender->path)
		die("%s", contender->problem);
	if (contender->problem || !counts)
		return;
	spread_add(&contender->wall, contender->latest_ns);
	uint64_t rss_bytes = 0;
	EACH (const struct process, process, profile->processes)
		rss_bytes = MAX(rss_bytes, process->peak_rss_bytes);
	spread_add(&contender->rss, (double)rss_bytes);
	spread_add(&contender->allocator, profile->allocator.best.value);
	EACH (const struct node, stage, profile->root->children) {
		if (!g_hash_table_contains(contender->stages, stage->name->text))
			g_hash_table_insert(contender->stages, g_strdup(stage->name->text),
			                    g_new0(struct spread, 1));
		spread_add(g_hash_table_lookup(contender->stages, stage->name->text),
		           stage->subtree.allocator.value);
	}
}

static void run_rounds(char **command, GPtrArray *contenders)
{
	const struct contender *baseline = contenders->pdata[0];
	g_autofree void **order = g_memdup2(contenders->pdata, contenders->len * sizeof *order);
	for (int round = 0; round <= runs; round++) {
		for (guint i = 0; i < contenders->len; i++) {
			const guint pick = round ? (guint)g_random_int_range(
			                                   (gint32)i, (gint32)contenders->len)
			                         : i;
			struct contender *contender = order[pick];
			order[pick] = order[i];
			order[i] = contender;
			if (!contender->problem)
				run_once(command, contender, baseline, round > 0);
			show_progress("running", (size_t)round * contenders->len + i + 1,
			              (size_t)(runs + 1) * contenders->len);
		}
		EACH (struct contender, contender, contenders)
			if (round && !contender->problem)
				spread_add(&contender->log_ratio,
				           log(contender->latest_ns / baseline->latest_ns));
	}
}

/* Wall time over the baseline's, allowing for the number of allocators tried. */
static struct estimate ratio_of(const struct contender *contender, const GPtrArray *contenders)
{
	const struct estimate logs =
	        spread_mean(&contender->log_ratio, 0.05 / (contenders->len - 2));
	return (struct estimate){exp(logs.value), exp(logs.low), exp(logs.high), true, false};
}

static char *verdict_of(const GPtrArray *contenders)
{
	const struct contender *baseline = contenders->pdata[0], *best = NULL;
	const struct estimate control = ratio_of(contenders->pdata[1], contenders);
	double gain_at_most = 0;
	EACH (const struct contender, contender, contenders) {
		if (!*contender->path || contender->problem)
			continue;
		gain_at_most = fmax(gain_at_most, 1 - ratio_of(contender, contenders).low);
		if (!best || contender->log_ratio.sum < best->log_ratio.sum)
			best = contender;
	}
	if (!best)
		return g_strdup("No other allocator could be tried.");
	const struct estimate ratio = ratio_of(best, contenders);
	if (ratio.high < 1 && 1 - ratio.value > fabs(1 - control.value))
		return g_strdup_printf("%s would help: the run takes %.0f%% less time than on %s "
		                       "(%.0f%% to %.0f%%), with %.2f times the peak RSS.",
		                       best->name, 100 * (1 - ratio.value), baseline->name,
		                       100 * (1 - ratio.high), 100 * (1 - ratio.low),
		                       best->rss.sum / baseline->rss.sum);
	if (gain_at_most < 0.03)
		return g_strdup_printf(
		        "No other allocator would help: none is more than %.0f%% faster than %s.",
		        ceil(100 * gain_at_most), baseline->name);
	return g_strdup_printf("Inconclusive: no allocator is clearly faster than %s, but a gain "
	                       "of up to %.0f%% could hide in the noise. Try more --runs.",
	                       baseline->name, 100 * gain_at_most);
}

static struct estimate mean_of(const struct spread *spread)
{
	struct estimate mean =
	        spread && spread->runs > 1 ? spread_mean(spread, 0.05) : (struct estimate){0};
	mean.low = fmax(mean.low, 0);
	return mean;
}

static void print_as_text(const GPtrArray *contenders, const char *verdict)
{
	const struct contender *baseline = contenders->pdata[0];
	g_autoptr(Table) table = table_new(
	        "allocator|wall time>|against the first>|allocator time>|peak RSS>|problem");
	g_autoptr(Table) stages = table_new("stage|allocator|allocator time>");
	EACH (const struct contender, contender, contenders) {
		const struct estimate ratio =
		        contender->problem ? (struct estimate){0} : ratio_of(contender, contenders);
		table_cell(table, contender->is_control ? "%s again (control)" : "%s",
		           contender->is_control ? baseline->name : contender->name);
		table_text(table, human_estimate(UNIT_NS, mean_of(&contender->wall)).text);
		table_cell(table, ratio.known && contender != baseline ? "%.3f (%.3f to %.3f)" : "",
		           ratio.value, ratio.low, ratio.high);
		table_text(table, human_estimate(UNIT_NS, mean_of(&contender->allocator)).text);
		table_text(table, human_estimate(UNIT_BYTES, mean_of(&contender->rss)).text);
		table_text(table, contender->problem ? contender->problem : "");
	}
	g_autoptr(GList) names =
	        g_list_sort(g_hash_table_get_keys(baseline->stages), (GCompareFunc)strcmp);
	for (const GList *name = names; name; name = name->next) {
		EACH (const struct contender, contender, contenders) {
			if (contender->is_control || contender->problem)
				continue;
			table_text(stages, contender == baseline ? name->data : "");
			table_text(stages, contender->name);
			table_text(stages,
			           human_estimate(UNIT_NS, mean_of(g_hash_table_lookup(
			                                           contender->stages, name->data)))
			                   .text);
		}
	}
	g_autofree char *safe = printable(verdict);
	printf("%d interleaved runs of each, with 95%% intervals.\n", runs);
	table_print(table, stdout);
	table_print(stages, stdout);
	printf("\n%s%s%s\n", style(stdout, BOLD), safe, style(stdout, PLAIN));
}

static void print_as_json(const GPtrArray *contenders, const char *verdict)
{
	json_t *list = json_array();
	EACH (const struct contender, contender, contenders) {
		const struct estimate ratio =
		        contender->problem ? (struct estimate){0} : ratio_of(contender, contenders);
		json_t *stages = json_array();
		g_autoptr(GList) names =
		        g_list_sort(g_hash_table_get_keys(contender->stages), (GCompareFunc)strcmp);
		for (const GList *name = names; name; name = name->next)
			json_array_append_new(
			        stages, json_pack("{so so}", "name", json_of_text(name->data),
			                          "allocator_ns",
			                          json_of_estimate(mean_of(g_hash_table_lookup(
			                                  contender->stages, name->data)))));
		json_array_append_new(
		        list,
		        json_pack("{so so so so so so so}", "name", json_of_text(contender->name),
		                  "problem", json_of_text(contender->problem), "wall_ns",
		                  json_of_estimate(mean_of(&contender->wall)), "ratio",
		                  json_of_ratio(ratio), "allocator_ns",
		                  json_of_estimate(mean_of(&contender->allocator)),
		                  "peak_rss_bytes", json_of_estimate(mean_of(&contender->rss)),
		                  "stages", stages));
	}
	print_json(json_pack("{si so so}", "runs", runs, "allocators", list, "verdict",
	                     json_of_text(verdict)),
	           stdout);
}

static int allocators(char **command)
{
	const bool json = choose("--format", format, "text|json");
	if (!*command || runs < 3 || runs > 10000)
		die("name a command, and from 3 to 10000 runs: wallprof allocators -- CMD...");
	g_autoptr(GPtrArray) contenders = find_contenders();
	warn_if_unseen(command[0]);
	run_rounds(command, contenders);
	g_autofree char *verdict = verdict_of(contenders);
	(json ? print_as_json : print_as_text)(contenders, verdict);
	return 0;
}

const struct command allocators_command = {
        "allocators",
        "[--] CMD...",
        "Find out whether another allocator would make a command faster",
        "--runs 10 -- python3 job.py",
        options,
        true,
        allocators};
