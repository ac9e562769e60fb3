#include "attach/search.h"

#include "log/text.h"
#include "proc/mappings.h"
#include "proc/process.h"
#include "proc/safe_open.h"
#include "profile/profile.h"
#include "record/injection.h"
#include "record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool open_record(const struct mapping *mapping, struct found_record *found, GError **error)
{
	found->fd = open_mapped_file(found->tid, mapping, O_RDWR);
	const int problem = errno;
	if (found->fd < 0 && mapping->is_deleted)
		return FAIL(error, "its record %s was deleted, and only root can still reach it",
		            mapping->path);
	if (found->fd < 0)
		return FAIL(error, "cannot open its record %s: %s%s", mapping->path,
		            g_strerror(problem),
		            problem == EACCES
		                    ? "; run this command as the user who started it, or as root"
		                    : "");
	g_autofree char *directory = g_path_get_dirname(mapping->path);
	const int root = open_root_of_mapping(found->tid, mapping);
	found->directory_fd = resolve_in_root(root, directory, false);
	close(root);
	return true;
}

bool find_record_of(pid_t pid, struct found_record *found, GError **error)
{
	*found = (struct found_record){
	        .tid = live_thread_of(OUR_PROC, pid), .fd = -1, .directory_fd = -1};
	if (!found->tid)
		return FAIL(error, "there is no such process");
	g_autoptr(GArray) mappings = read_mappings(found->tid);
	if (!mappings)
		return FAIL(error, "permission denied: run this command as its user, or as root if "
		                   "it has changed its user");
	const struct mapping *record = NULL;
	EACH_VALUE (const struct mapping, mapping, mappings) {
		const char *name = base_name(mapping->path);
		found->has_library |= g_str_has_prefix(name, "libwallprof.so");
		if (!record && !mapping->offset &&
		    g_pattern_match_simple("wallprof.*" RECORD_SUFFIX, name))
			record = mapping;
	}
	if (!record)
		return true;
	found->address = record->from;
	found->is_injected = g_str_has_suffix(record->path, INJECTED_SUFFIX RECORD_SUFFIX);
	return (found->is_injected && record->is_deleted) || open_record(record, found, error);
}

void found_record_deinit(struct found_record *found)
{
	if (found->fd >= 0)
		close(found->fd);
	if (found->directory_fd >= 0)
		close(found->directory_fd);
}
