#include "reader/ledger.h"

#include <inttypes.h>
#include <string.h>

static char *identity_of(const struct log_process *process)
{
	return g_strdup_printf("%" PRIu64 " %" PRIu64 " %s", process->pid, process->start_ns,
	                       process->host);
}

struct snapshot *snapshot_new(const struct log_process *process, const char *input_name)
{
	const struct snapshot snapshot = {.identity = identity_of(process),
	                                  .number = process->snapshot,
	                                  .start_ns = process->start_ns,
	                                  .wall_ns = process->wall_ns,
	                                  .input_name = input_name,
	                                  .text = g_string_new(NULL)};
	return g_memdup2(&snapshot, sizeof snapshot);
}

static void snapshot_free(void *data)
{
	struct snapshot *snapshot = data;
	g_free(snapshot->identity);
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

GPtrArray *ledger_take_snapshots(struct ledger *ledger)
{
	GPtrArray *snapshots = sorted_values(ledger->snapshots, started_earlier);
	g_hash_table_steal_all(ledger->snapshots);
	g_ptr_array_set_free_func(snapshots, snapshot_free);
	return snapshots;
}
