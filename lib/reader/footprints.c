#include "reader/footprints.h"

#include "profile/holdings.h"
#include "profile/trend.h"

#include <inttypes.h>

static const char bad_history[] = "a history that is not a list of NS:LEVEL:LEVEL";

struct image_memory {
	struct footprint *footprint;
	GHashTable *tracks;
	GPtrArray *ordered;
	guint logs;
	bool is_highest; /* The present log has the highest RSS so far. */
};

struct footprints {
	struct profile *profile;
	GHashTable *open;    /* It maps the identity of an image to its struct image_memory. */
	GHashTable *members; /* It maps an identity to a process, up to `indexed` of them. */
	guint indexed;
	struct footprint *merged; /* A merged log's holdings belong to this. */
};

static void track_free(void *track)
{
	g_array_unref(((struct track *)track)->history);
	g_free(track);
}

static void image_memory_free(void *data)
{
	struct image_memory *image = data;
	g_hash_table_unref(image->tracks);
	g_ptr_array_unref(image->ordered);
	g_free(image);
}

struct footprints *footprints_new(struct profile *profile)
{
	const struct footprints footprints = {
	        .profile = profile,
	        .open = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, image_memory_free),
	        .members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
	return g_memdup2(&footprints, sizeof footprints);
}

static char *identity_of(uint64_t pid, uint64_t start_ns, const char *host)
{
	return g_strdup_printf("%" PRIu64 " %" PRIu64 " %s", pid, start_ns, host);
}

static char *image_identity(const struct log_process *process)
{
	return identity_of(process->pid,
	                   process->image_start_ns ? process->image_start_ns : process->start_ns,
	                   process->host);
}

static struct image_memory *image_of(struct footprints *footprints,
                                     const struct log_process *process)
{
	g_autofree char *identity = image_identity(process);
	struct image_memory *image = g_hash_table_lookup(footprints->open, identity);
	if (image)
		return image;
	image = g_new(struct image_memory, 1);
	*image = (struct image_memory){.footprint = profile_add_footprint(footprints->profile),
	                               .tracks = g_hash_table_new(NULL, NULL),
	                               .ordered = g_ptr_array_new_with_free_func(track_free),
	                               .is_highest = true};
	image->footprint->start_ns = process->start_ns;
	g_hash_table_insert(footprints->open, g_steal_pointer(&identity), image);
	return image;
}

static const char *append_points(GArray *history, const char *text, uint64_t offset_ns)
{
	for (const char *at = text; *at; at += *at == ',' ? 1 : 0) {
		struct log_point point;
		at = scan_unsigned(at, &point.ns);
		for (size_t level = 0; level < COUNT_OF(point.levels); level++)
			at = at && *at == ':' ? scan_unsigned(at + 1, &point.levels[level]) : NULL;
		if (!at)
			return bad_history;
		ADD(point.ns, offset_ns);
		history_append(history, point);
	}
	return NULL;
}

/* Older logs leave what a child inherited out of its splits. */
static struct log_memory kept_memory(struct log_memory line)
{
	line.peak.live.sum += (double)line.inherited_bytes;
	line.end.live.sum += (double)line.inherited_bytes;
	line.inherited_bytes = 0;
	line.history = line.owners = (struct log_list){0};
	return line;
}

/* An older merged log has one wall.memory, which does not say whose it is. */
static const struct log_process *member_with(struct footprints *footprints,
                                             const struct log_memory *line)
{
	const GPtrArray *processes = footprints->profile->processes;
	for (; footprints->indexed < processes->len; footprints->indexed++) {
		struct log_process *member = processes->pdata[footprints->indexed];
		g_hash_table_insert(footprints->members,
		                    identity_of(member->pid, member->start_ns, ""), member);
	}
	g_autofree char *identity = identity_of(line->pid, line->start_ns, "");
	return line->pid ? g_hash_table_lookup(footprints->members, identity) : NULL;
}

static const char *add_merged(struct footprints *footprints, const struct log_memory *line)
{
	struct footprint *footprint = footprints->merged =
	        profile_add_footprint(footprints->profile);
	footprint->process = member_with(footprints, line);
	footprint->start_ns = line->start_ns;
	footprint->memory = kept_memory(*line);
	const char *problem = append_points(footprint->history, line->history.text, 0);
	return problem ? problem : append_points(footprint->owners, line->owners.text, 0);
}

const char *footprints_add_memory(struct footprints *footprints, const struct log_process *process,
                                  const struct log_memory *line)
{
	if (!process)
		return add_merged(footprints, line);
	struct image_memory *image = image_of(footprints, process);
	struct footprint *footprint = image->footprint;
	const struct log_memory before = footprint->memory;
	const uint64_t offset_ns = rise_between(footprint->start_ns, process->start_ns);
	footprint->memory = kept_memory(*line);
	footprint->memory.wall_ns = add_saturating(offset_ns, line->wall_ns);
	if (line->peak_ns)
		ADD(footprint->memory.peak_ns, offset_ns);
	image->is_highest = line->rss_bytes >= before.rss_bytes;
	if (!image->is_highest) {
		footprint->memory.rss_bytes = before.rss_bytes;
		footprint->memory.peak = before.peak;
		footprint->memory.peak_ns = before.peak_ns;
	}
	return append_points(footprint->history, line->history.text, offset_ns);
}

/* A site that a log does not have held nothing in its time. */
static void append_nothing(struct track *track, uint64_t ns)
{
	history_append(track->history, (struct log_point){.ns = ns});
}

const char *footprints_add_site(struct footprints *footprints, const struct log_process *process,
                                struct site *site, const struct log_site *line)
{
	const struct weighted *measures = line->measures;
	const double least_mean_bytes = 1 << 20;
	if (!process ||
	    (!*line->history.text && measures[SITE_RESIDENT].sum < 1 &&
	     measures[SITE_BYTE_MS].sum * 1e6 <= least_mean_bytes * (double)process->wall_ns))
		return NULL;
	struct image_memory *image = image_of(footprints, process);
	const uint64_t offset_ns = rise_between(image->footprint->start_ns, process->start_ns);
	struct track *track = g_hash_table_lookup(image->tracks, site);
	if (!track) {
		track = g_new(struct track, 1);
		*track = (struct track){
		        .holding.site = site,
		        .history = g_array_new(false, false, sizeof(struct log_point))};
		g_hash_table_insert(image->tracks, site, track);
		g_ptr_array_add(image->ordered, track);
		if (offset_ns)
			append_nothing(track, offset_ns);
	}
	track->log = image->logs;
	track->live = measures[SITE_LIVE];
	weighted_add(&track->bytes, measures[SITE_BYTES]);
	track->byte_ms += measures[SITE_BYTE_MS].sum;
	if (image->is_highest)
		track->holding.peak_bytes = measures[SITE_RESIDENT].sum;
	if (!*line->history.text)
		append_nothing(track, offset_ns + process->wall_ns);
	return append_points(track->history, line->history.text, offset_ns);
}

const char *footprints_add_holding(struct footprints *footprints, struct site *site,
                                   const struct log_holding *line)
{
	if (!footprints->merged)
		return "a holding with no wall.memory before it";
	const struct holding holding = {.site = site,
	                                .peak_bytes = (double)line->peak_bytes,
	                                .end_bytes = (double)line->end_bytes,
	                                .mean_bytes = (double)line->mean_bytes,
	                                .bytes_per_s = line->bytes_per_s};
	g_array_append_val(footprints->merged->holdings, holding);
	return NULL;
}

void footprints_end_log(struct footprints *footprints, const struct log_process *process)
{
	footprints->merged = NULL;
	g_autofree char *identity = process ? image_identity(process) : NULL;
	struct image_memory *image =
	        identity ? g_hash_table_lookup(footprints->open, identity) : NULL;
	if (!image)
		return;
	struct footprint *footprint = image->footprint;
	const uint64_t offset_ns = rise_between(footprint->start_ns, process->start_ns);
	footprint->process = process;
	footprint->memory.wall_ns =
	        MAX(footprint->memory.wall_ns, add_saturating(offset_ns, process->wall_ns));
	footprint->memory.is_window |= process->image_start_ns != 0;
	EACH (struct track, track, image->ordered) {
		if (track->log == image->logs)
			continue;
		append_nothing(track, offset_ns);
		track->holding.peak_bytes = image->is_highest ? 0 : track->holding.peak_bytes;
	}
	image->logs++;
	if (process->image_start_ns)
		return;
	find_holdings(footprint, image->ordered);
	g_hash_table_remove(footprints->open, identity);
}

void footprints_free(struct footprints *footprints)
{
	g_autoptr(GPtrArray) images = sorted_values(footprints->open, NULL);
	EACH (const struct image_memory, image, images)
		find_holdings(image->footprint, image->ordered);
	g_hash_table_unref(footprints->open);
	g_hash_table_unref(footprints->members);
	g_free(footprints);
}
