#include "reader/ledger.h"

#include <inttypes.h>
#include <string.h>

static char *identity_at(const struct log_process *process, const char *sort, uint64_t start_ns)
{
	return g_strdup_printf("%s %" PRIu64 " %" PRIu64 " %s", sort, process->pid, start_ns,
	                       process->host);
}

static char *identity_of(const struct log_process *process)
{
	return identity_at(process, process->image_start_ns ? "window" : "image",
	                   process->start_ns);
}

struct snapshot *snapshot_new(const struct log_process *process, const char *input_name)
{
	const struct snapshot snapshot = {
	        .identity = identity_of(process),
	        .image = process->image_start_ns
	                         ? identity_at(process, "image", process->image_start_ns)
	                         : NULL,
	        .heap_peak = process->heap_peak.sum,
	        .number = process->snapshot,
	        .start_ns = process->start_ns,
	        .wall_ns = process->wall_ns,
	        .input_name = input_name,
	        .text = g_string_new(NULL)};
	return g_memdup2(&snapshot, sizeof snapshot);
}

void snapshot_omit_sizes(const struct snapshot *snapshot, struct log_line *line)
{
	const struct weighted nothing = {0};
	struct weighted *const measures = line->site.measures;
	if (line->type == LOG_HEAP && snapshot->omits_end)
		line->heap.live = nothing;
	if (line->type == LOG_HEAP && snapshot->omits_peak)
		line->heap.peak = nothing;
	if (line->type == LOG_SITE && snapshot->omits_end)
		measures[SITE_LIVE] = measures[SITE_LIVE_BLOCKS] = measures[SITE_PINNED] = nothing;
	if (line->type == LOG_SITE && snapshot->omits_peak)
		measures[SITE_PEAK] = nothing;
}

static void snapshot_free(void *data)
{
	struct snapshot *snapshot = data;
	g_free(snapshot->identity);
	g_free(snapshot->image);
	g_string_free(snapshot->text, true);
	g_free(snapshot);
}

struct ledger ledger_new(void)
{
	return (struct ledger){
	        .finals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	        .snapshots = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, snapshot_free)};
}

void ledger_deinit(struct ledger *ledger)
{
	g_hash_table_unref(ledger->finals);
	g_hash_table_unref(ledger->snapshots);
}

bool ledger_add_final(struct ledger *ledger, const struct log_process *process)
{
	char *identity = identity_of(process);
	g_hash_table_remove(ledger->snapshots, identity);
	/* Without a start, two runs with one pid cannot be told from one run given twice. */
	return g_hash_table_add(ledger->finals, identity) || !process->start_ns;
}

/* A live record has the number of its next dump, so the number alone may not decide. */
static bool is_later(const struct snapshot *a, const struct snapshot *b)
{
	return a->number != b->number ? a->number > b->number : a->wall_ns > b->wall_ns;
}

void ledger_add_snapshot(struct ledger *ledger, struct snapshot *snapshot)
{
	const struct snapshot *rival = g_hash_table_lookup(ledger->snapshots, snapshot->identity);
	if (g_hash_table_contains(ledger->finals, snapshot->identity) ||
	    (rival && !is_later(snapshot, rival)))
		snapshot_free(snapshot);
	else
		g_hash_table_replace(ledger->snapshots, snapshot->identity, snapshot);
}

static int started_earlier(const void *left, const void *right)
{
	const struct snapshot *a = *(void *const *)left, *b = *(void *const *)right;
	return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
	                                  : strcmp(a->identity, b->identity);
}

static bool is_covered(const struct ledger *ledger, const struct snapshot *window)
{
	const struct snapshot *whole = g_hash_table_lookup(ledger->snapshots, window->image);
	return g_hash_table_contains(ledger->finals, window->image) ||
	       (whole && window->start_ns < add_saturating(whole->start_ns, whole->wall_ns));
}

/* The windows are in order. */
static void choose_heap_sizes(const GPtrArray *snapshots)
{
	g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) highest = g_hash_table_new(g_str_hash, g_str_equal);
	EACH (struct snapshot, window, snapshots) {
		char *const image = window->image ? window->image : window->identity;
		struct snapshot *previous = g_hash_table_lookup(latest, image);
		struct snapshot *rival = g_hash_table_lookup(highest, image);
		g_hash_table_insert(latest, image, window);
		if (previous)
			previous->omits_end = true;
		window->omits_peak = rival && rival->heap_peak >= window->heap_peak;
		if (window->omits_peak)
			continue;
		g_hash_table_insert(highest, image, window);
		if (rival)
			rival->omits_peak = true;
	}
}

GPtrArray *ledger_take_snapshots(struct ledger *ledger)
{
	g_autoptr(GPtrArray) all = sorted_values(ledger->snapshots, NULL);
	EACH (const struct snapshot, snapshot, all)
		if (snapshot->image && is_covered(ledger, snapshot))
			g_hash_table_remove(ledger->snapshots, snapshot->identity);
	GPtrArray *snapshots = sorted_values(ledger->snapshots, started_earlier);
	choose_heap_sizes(snapshots);
	g_hash_table_steal_all(ledger->snapshots);
	g_ptr_array_set_free_func(snapshots, snapshot_free);
	return snapshots;
}
