#include "reader/ledger.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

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
	        .rss_bytes = process->rss_bytes,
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
	g_free(snapshot->image);
	if (snapshot->text)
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
	if (ledger->spool)
		fclose(ledger->spool);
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

static struct snapshot *spooled(struct ledger *ledger, struct snapshot *snapshot)
{
	enum { MOST_KEPT_BYTES = 4 << 20 };
	const GString *text = snapshot->text;
	ledger->kept_bytes += text->len;
	if (ledger->kept_bytes > MOST_KEPT_BYTES && !ledger->spool)
		ledger->spool = tmpfile();
	if (!ledger->spool)
		return snapshot;
	snapshot->spooled_at = (uint64_t)ftello(ledger->spool);
	snapshot->spooled_bytes = text->len;
	if (fwrite(text->str, text->len, 1, ledger->spool) == 1 && fflush(ledger->spool) == 0)
		g_string_free(g_steal_pointer(&snapshot->text), true);
	return snapshot;
}

GString *ledger_text(struct ledger *ledger, struct snapshot *snapshot)
{
	if (snapshot->text)
		return g_steal_pointer(&snapshot->text);
	GString *text = g_string_sized_new(snapshot->spooled_bytes);
	const ssize_t size = pread(fileno(ledger->spool), text->str, snapshot->spooled_bytes,
	                           (off_t)snapshot->spooled_at);
	return g_string_set_size(text, (gsize)MAX(size, 0));
}

void ledger_add_snapshot(struct ledger *ledger, struct snapshot *snapshot)
{
	const struct snapshot *rival = g_hash_table_lookup(ledger->snapshots, snapshot->identity);
	if (g_hash_table_contains(ledger->finals, snapshot->identity) ||
	    (rival && !is_later(snapshot, rival)))
		snapshot_free(snapshot);
	else
		g_hash_table_replace(ledger->snapshots, snapshot->identity,
		                     spooled(ledger, snapshot));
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

/* The windows of one image that give its levels and its two peaks. */
struct givers {
	struct snapshot *levels, *heap_peak, *rss_peak;
};

static char *image_of(const struct snapshot *snapshot)
{
	return snapshot->image ? snapshot->image : snapshot->identity;
}

/* The windows are in order. */
static void mark_superseded(const GPtrArray *snapshots)
{
	g_autoptr(GHashTable) by_image =
	        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	EACH (struct snapshot, window, snapshots) {
		if (!g_hash_table_contains(by_image, image_of(window)))
			g_hash_table_insert(by_image, image_of(window),
			                    g_memdup2(&(struct givers){window, window, window},
			                              sizeof(struct givers)));
		struct givers *givers = g_hash_table_lookup(by_image, image_of(window));
		givers->levels = window;
		if (window->heap_peak > givers->heap_peak->heap_peak)
			givers->heap_peak = window;
		if (window->rss_bytes >= givers->rss_peak->rss_bytes)
			givers->rss_peak = window;
	}
	EACH (struct snapshot, window, snapshots) {
		const struct givers *givers = g_hash_table_lookup(by_image, image_of(window));
		window->superseded =
		        (struct superseded){givers->levels != window, givers->heap_peak != window,
		                            givers->rss_peak != window};
	}
}

GPtrArray *ledger_take_snapshots(struct ledger *ledger)
{
	g_autoptr(GPtrArray) all = sorted_values(ledger->snapshots, NULL);
	EACH (const struct snapshot, snapshot, all)
		if (snapshot->image && is_covered(ledger, snapshot))
			g_hash_table_remove(ledger->snapshots, snapshot->identity);
	GPtrArray *snapshots = sorted_values(ledger->snapshots, started_earlier);
	mark_superseded(snapshots);
	g_hash_table_steal_all(ledger->snapshots);
	g_ptr_array_set_free_func(snapshots, snapshot_free);
	return snapshots;
}
