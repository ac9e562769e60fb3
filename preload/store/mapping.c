#include "store/mapping.h"

#include "base/lock.h"
#include "base/system.h"
#include "base/warn.h"
#include "store/awaited.h"
#include "store/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { FIRST_BYTES = 16 << 10 };

struct record *record;
struct record_identity identity;
uint32_t record_used;

static struct {
	char path[RECORD_PATH_BYTES];
	size_t size;
	uint64_t inode;
	bool in_file;
	struct lock growth;
} mapping;

/* An exec leaves its record behind, since the exec might have failed. The next image clears it. */
static bool remove_if_logged(const char *path)
{
	const long fd = sys(openat, AT_FDCWD, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	uint32_t state = RECORD_RUNNING;
	if (fd < 0)
		return false;
	sys(pread64, fd, &state, sizeof state, offsetof(struct record, state));
	const bool unused = state == RECORD_LOGGED && sys(flock, fd, LOCK_EX | LOCK_NB) == 0;
	sys(close, fd);
	return unused && !record_is_awaited(path, &(uint32_t){0}) &&
	       sys(unlinkat, AT_FDCWD, path) == 0;
}

static long create_file(uint32_t place)
{
	const long error = paths_record(mapping.path, place, 0);
	struct rlimit limit = {0};
	if (error)
		return error;
	/* Passing the limit would raise SIGXFSZ in the host. */
	sys(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	if (limit.rlim_cur < RECORD_BYTES)
		return -EFBIG;
	long fd = -EEXIST;
	for (uint32_t attempt = 0; attempt < PATH_ATTEMPTS && fd == -EEXIST;) {
		fd = sys(openat, AT_FDCWD, mapping.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
		         0600);
		if (fd == -EEXIST && !remove_if_logged(mapping.path))
			paths_record(mapping.path, place, ++attempt);
	}
	return fd;
}

/* Before Linux 5.14, and in some sandboxes, a system call has to make each page's first write. It
 * fails where the host's own write would raise SIGBUS. */
static long write_each_page(uintptr_t address, size_t size)
{
	for (uintptr_t page = address; page < address + size; page += system_page_size()) {
		const long error = sys(clock_gettime, CLOCK_MONOTONIC, page);
		if (error)
			return error;
		memset((void *)page, 0, sizeof(struct timespec));
	}
	return 0;
}

/* Unmaps the pages again if the disk has no room for them. */
static long populate(uintptr_t address, size_t size)
{
	long error = sys(madvise, address, size, MADV_POPULATE_WRITE);
	if (error == -EINVAL || error == -ENOSYS || error == -EPERM)
		error = write_each_page(address, size);
	if (error)
		sys(munmap, address, size);
	return error == -EFAULT ? -ENOSPC : error;
}

static long map_file(uint32_t place, uintptr_t hint, size_t size)
{
	const long fd = create_file(place);
	if (fd < 0)
		return fd;
	/* The mapping keeps this lock, which tells readers that the process is alive. */
	sys(flock, fd, LOCK_SH | LOCK_NB);
	struct stat status = {0};
	sys(newfstatat, fd, "", &status, AT_EMPTY_PATH);
	mapping.inode = status.st_ino;
	long result = sys(ftruncate, fd, RECORD_BYTES);
	if (result == 0)
		result = sys(mmap, hint, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
	sys(close, fd);
	if (result >= 0) {
		sys(madvise, result, size,
		    MADV_RANDOM); /* Otherwise each fault would read ahead. */
		const long error = populate((uintptr_t)result, size);
		result = error ? error : result;
	}
	if (result < 0)
		sys(unlinkat, AT_FDCWD, mapping.path);
	return result;
}

static long map_memory(uintptr_t address, size_t size, int flags)
{
	return sys(mmap, address, size, PROT_READ | PROT_WRITE,
	           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1);
}

static long map_file_anywhere(uintptr_t hint)
{
	long address = -ENOENT;
	for (uint32_t place = 0; place < RECORD_PLACES && address < 0; place++)
		address = map_file(place, hint, mapping.size);
	return address;
}

bool mapping_open(void)
{
	const uintptr_t hint = record ? (uintptr_t)record + RECORD_BYTES : system_own_address();
	mapping.size = system_round_up_to_page(FIRST_BYTES);
	lock_release(&mapping.growth);
	long address = map_file_anywhere(hint);
	mapping.in_file = address >= 0;
	if (!mapping.in_file) {
		warn_about_output("cannot create", mapping.path, address,
		                  "a crash would lose the profile");
		mapping.path[0] = '\0';
		address = map_memory(hint, mapping.size, 0);
	}
	if (address < 0)
		return false;
	record = (struct record *)address;
	record->used = record_used = sizeof *record;
	return true;
}

bool mapping_move_to_new_file(void)
{
	if (!lock_take(&mapping.growth))
		return false;
	const long copy = map_file_anywhere(0);
	if (copy >= 0)
		memcpy((void *)copy, record, mapping.size);
	mapping.in_file = copy >= 0 && sys(mremap, copy, mapping.size, mapping.size,
	                                   MREMAP_MAYMOVE | MREMAP_FIXED, record) >= 0;
	lock_release(&mapping.growth);
	return mapping.in_file;
}

void mapping_disown(void)
{
	/* Another thread may have been growing the mapping, so its size is not certain. */
	if (mapping.growth.held)
		sys(munmap, record, RECORD_BYTES);
	map_memory((uintptr_t)record, mapping.size, MAP_FIXED);
	mapping.path[0] = '\0';
}

bool mapping_is_sound(void)
{
	return sys(madvise, record, mapping.size, MADV_POPULATE_READ) != -EFAULT &&
	       record_is_sealed(record, sizeof *record);
}

const char *mapping_path(void)
{
	return mapping.in_file && mapping.path[0] ? mapping.path : NULL;
}

uint64_t mapping_inode(void)
{
	return mapping.inode;
}

void mapping_remove_file(void)
{
	if (mapping.path[0])
		sys(unlinkat, AT_FDCWD, mapping.path);
	mapping.path[0] = '\0';
}

void mapping_give_up_file(void)
{
	if (mapping.path[0] && !record_is_awaited(mapping.path, &record->left_for))
		mapping_remove_file();
}

static bool grow_in_file(size_t size)
{
	return mapping.in_file && sys(mremap, record, mapping.size, size) >= 0 &&
	       populate((uintptr_t)record + mapping.size, size - mapping.size) == 0;
}

static bool grow_in_memory(size_t size)
{
	const uintptr_t end = (uintptr_t)record + mapping.size;
	const long address = map_memory(end, size - mapping.size, 0);
	if ((uintptr_t)address != end) {
		if (address >= 0)
			sys(munmap, address, size - mapping.size);
		return false;
	}
	if (mapping.in_file) {
		record->spilled = true;
		warn_about_output("cannot extend", mapping.path, -ENOSPC,
		                  "a crash would lose the profile");
	}
	mapping.in_file = false;
	return true;
}

bool mapping_grow(size_t size)
{
	if (size <= __atomic_load_n(&mapping.size, __ATOMIC_ACQUIRE))
		return true;
	if (size > RECORD_BYTES || !lock_take(&mapping.growth))
		return false;
	const size_t roomy = LESSER(system_round_up_to_page(size + size / 4), RECORD_BYTES);
	if (size > mapping.size && (grow_in_file(roomy) || grow_in_memory(roomy)))
		__atomic_store_n(&mapping.size, roomy, __ATOMIC_RELEASE);
	lock_release(&mapping.growth);
	return size <= mapping.size;
}
