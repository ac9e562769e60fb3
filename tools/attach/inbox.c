#include "attach/inbox.h"

#include "log/text.h"
#include "observe/observer.h"
#include "proc/process.h"
#include "proc/safe_open.h"
#include "reader/record_file.h"
#include "recover/injected_records.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

struct directory {
	int fd, watch; /* Without a watch, the directory is listed. */
	dev_t device;
	ino_t inode;
};

struct newcomer {
	int fd, directory;
	uint64_t since;
};

struct claim {
	int directory;
	uint64_t start_ns;
	bool has_ended;
	bool stays; /* Its log was never written, so it is for `wallprof recover`. */
	char name[];
};

struct inbox {
	record_handler handle;
	void *context;
	int inotify_fd;
	GArray *directories, *newcomers;
	GHashTable *claims; /* An image's pid and start lead to its struct claim. */
	bool needs_listing;
	enum collection collection;
};

struct inbox *inbox_new(record_handler handle, void *context)
{
	const struct inbox inbox = {
	        .handle = handle,
	        .context = context,
	        .inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
	        .directories = g_array_new(false, false, sizeof(struct directory)),
	        .newcomers = g_array_new(false, false, sizeof(struct newcomer)),
	        .claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
	return g_memdup2(&inbox, sizeof inbox);
}

int inbox_descriptor(const struct inbox *inbox)
{
	return inbox->inotify_fd;
}

bool inbox_is_waiting(const struct inbox *inbox)
{
	return inbox->newcomers->len;
}

/* Returns the inbox's own descriptor, which keeps the directory in reach if the process ends. */
static int watch_directory(struct inbox *inbox, int fd)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return -1;
	EACH_VALUE (const struct directory, known, inbox->directories)
		if (known->device == status.st_dev && known->inode == status.st_ino)
			return known->fd;
	g_autofree char *path = path_of_descriptor(fd);
	const struct directory directory = {
	        .fd = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC),
	        .watch = inotify_add_watch(inbox->inotify_fd, path, IN_CREATE),
	        .device = status.st_dev,
	        .inode = status.st_ino};
	inbox->needs_listing = true; /* Records that are there already may be left for us too. */
	spare_injected_records(directory.fd);
	g_array_append_val(inbox->directories, directory);
	return directory.fd;
}

bool inbox_claim(struct inbox *inbox, int fd, int directory)
{
	struct record header;
	record_read_header(fd, &header);
	g_autofree char *image = g_strdup_printf("%u %" G_GUINT64_FORMAT, header.identity.pid,
	                                         header.identity.start_ns);
	if (g_hash_table_contains(inbox->claims, image))
		return false;
	g_autofree char *link = path_of_descriptor(fd), *path = g_file_read_link(link, NULL);
	const char *name = base_name(path ? path : "");
	struct claim *claim = g_malloc0(sizeof *claim + strlen(name) + 1);
	claim->directory = watch_directory(inbox, directory);
	claim->start_ns = header.identity.start_ns;
	g_stpcpy(claim->name, name);
	return g_hash_table_insert(inbox->claims, g_steal_pointer(&image), claim);
}

/* A parent's header is complete before its child has a record, so it is handed over first. */
static void hand_over_complete(struct inbox *inbox)
{
	for (guint i = 0; i < inbox->newcomers->len;) {
		const struct newcomer newcomer =
		        g_array_index(inbox->newcomers, struct newcomer, i);
		struct record header;
		if (record_read_header(newcomer.fd, &header)) {
			inbox->handle(newcomer.fd, newcomer.directory, inbox->context);
		} else if (monotonic_ns() - newcomer.since < SETUP_TIMEOUT_NS) {
			i++;
			continue;
		}
		close(newcomer.fd);
		g_array_remove_index(inbox->newcomers, i);
	}
}

static void note_doubt(struct inbox *inbox, enum collection collection)
{
	inbox->collection = MAX(inbox->collection, collection);
	inbox->needs_listing |= collection == COLLECTED_SOME;
}

static void open_newcomer(struct inbox *inbox, int directory, const char *name)
{
	if (!g_str_has_suffix(name, RECORD_SUFFIX))
		return;
	const struct newcomer newcomer = {open_regular(directory, name, O_RDWR | O_NOFOLLOW),
	                                  directory, monotonic_ns()};
	if (newcomer.fd >= 0)
		g_array_append_val(inbox->newcomers, newcomer);
	else
		note_doubt(inbox,
		           errno == EMFILE || errno == ENFILE ? COLLECTED_SOME : COLLECTED_REST);
	hand_over_complete(inbox);
}

static int directory_of(const struct inbox *inbox, int watch)
{
	EACH_VALUE (const struct directory, directory, inbox->directories)
		if (directory->watch == watch)
			return directory->fd;
	return -1;
}

/* Events that come meanwhile wait for the next call, or a storm of forks would never let it end. */
enum collection inbox_collect(struct inbox *inbox)
{
	int queued = 0;
	ioctl(inbox->inotify_fd, FIONREAD, &queued);
	g_autofree char *events = g_malloc((gsize)queued);
	const ssize_t size = queued ? read(inbox->inotify_fd, events, (size_t)queued) : 0;
	inbox->collection = COLLECTED_ALL;
	for (ssize_t at = 0; at < size;) {
		const struct inotify_event *event = (const void *)(events + at);
		at += (ssize_t)(sizeof *event + event->len);
		if (event->mask & IN_Q_OVERFLOW)
			note_doubt(inbox, COLLECTED_SOME);
		else if (event->len)
			open_newcomer(inbox, directory_of(inbox, event->wd), event->name);
	}
	hand_over_complete(inbox);
	EACH_VALUE (const struct directory, directory, inbox->directories)
		if (directory->watch < 0)
			note_doubt(inbox, COLLECTED_SOME);
	return inbox->collection;
}

static void list_directories(struct inbox *inbox)
{
	inbox->needs_listing = false;
	/* The handler may add to the array. */
	for (guint i = 0; i < inbox->directories->len; i++) {
		const int directory = g_array_index(inbox->directories, struct directory, i).fd;
		g_autofree char *path = path_of_descriptor(directory);
		g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
		for (const char *name; entries && (name = g_dir_read_name(entries));)
			open_newcomer(inbox, directory, name);
	}
}

/* Returns true when the file is gone. Once the leases are over, a process that has finished with
 * its record may have left it and still be on its way out. */
static gboolean tidy_claim(G_GNUC_UNUSED void *image, void *value, void *leases_are_over)
{
	struct claim *claim = value;
	if (claim->stays)
		return false;
	struct record header;
	const int fd = open_regular(claim->directory, claim->name, O_RDONLY | O_NOFOLLOW);
	if (fd < 0 && errno == EMFILE)
		return false;
	const bool is_there =
	        record_read_header(fd, &header) && header.identity.start_ns == claim->start_ns;
	const bool is_running = header.state == RECORD_RUNNING;
	/* On overlayfs an injected host that is idle does not show in its record. */
	const bool has_ended = !is_there || (leases_are_over && !is_running) ||
	                       (!record_is_alive(fd) &&
	                        !(is_running && process_is_running((pid_t)header.identity.pid)));
	const bool is_due = has_ended && (claim->has_ended || leases_are_over);
	if (fd >= 0)
		close(fd);
	claim->has_ended = has_ended;
	claim->stays =
	        is_due && is_there && header.state != RECORD_LOGGED && !header.identity.is_injected;
	if (is_due && is_there && !claim->stays)
		unlinkat(claim->directory, claim->name, 0);
	return is_due && !claim->stays;
}

void inbox_tidy(struct inbox *inbox)
{
	if (inbox->needs_listing)
		list_directories(inbox);
	g_hash_table_foreach_remove(inbox->claims, tidy_claim, GINT_TO_POINTER(false));
}

void inbox_free(struct inbox *inbox)
{
	list_directories(inbox);
	g_hash_table_foreach_remove(inbox->claims, tidy_claim, GINT_TO_POINTER(true));
	EACH_VALUE (const struct newcomer, newcomer, inbox->newcomers)
		close(newcomer->fd);
	EACH_VALUE (const struct directory, directory, inbox->directories)
		close(directory->fd);
	/* The inotify descriptor stays open. Closing it would wait some 10 ms for the kernel. */
	g_array_unref(inbox->newcomers);
	g_array_unref(inbox->directories);
	g_hash_table_unref(inbox->claims);
	g_free(inbox);
}
