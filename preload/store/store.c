/* The file is sparse and has its full size from the start, because no descriptor stays open to
 * extend it. The mapping grows in place, in an empty part of the address space, so that a limit on
 * that space or an mlockall meets only what is used. Pages are populated before they are touched:
 * a full disk is then an error and not SIGBUS. */
#include "store/store.h"

#include "base/lock.h"
#include "base/system.h"
#include "base/warn.h"
#include "store/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>

struct record *record;

static struct {
	char path[RECORD_PATH_BYTES];
	size_t mapped;
	bool in_file;
	struct lock growth;
} store;

static size_t whole_pages(size_t size)
{
	const size_t page = getauxval(AT_PAGESZ);
	return (size + page - 1) / page * page;
}

/* Well below the stack and the libraries, and far above the heap. */
static uintptr_t next_address(void)
{
	if (record)
		return (uintptr_t)record + RECORD_BYTES;
	const uintptr_t stack = getauxval(AT_RANDOM);
	return (stack - stack / 8) / RECORD_BYTES * RECORD_BYTES;
}

/* An exec leaves its record behind, since the exec might have failed. The next image clears it. */
static bool remove_if_logged(const char *path)
{
	const long fd = sys(openat, AT_FDCWD, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	uint32_t state = RECORD_RUNNING;
	if (fd < 0)
		return false;
	sys(pread64, fd, &state, sizeof state, offsetof(struct record, state));
	const bool litter = state == RECORD_LOGGED && sys(flock, fd, LOCK_EX | LOCK_NB) == 0;
	sys(close, fd);
	return litter && sys(unlinkat, AT_FDCWD, path) == 0;
}

static long create_file(void)
{
	struct rlimit limit = {0};
	long fd = paths_record(store.path, 0);
	if (fd < 0 || (fd = sys(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit)) < 0)
		return fd;
	if (limit.rlim_cur < RECORD_BYTES)
		return -EFBIG;
	for (uint32_t attempt = 0; attempt < PATH_ATTEMPTS;) {
		fd = sys(openat, AT_FDCWD, store.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (fd != -EEXIST)
			break;
		if (!remove_if_logged(store.path))
			paths_record(store.path, ++attempt);
	}
	return fd;
}

static long map_file(uintptr_t hint, size_t size)
{
	const long fd = create_file();
	if (fd < 0)
		return fd;
	/* The mapping keeps this lock, which tells readers that the process is alive. */
	sys(flock, fd, LOCK_SH | LOCK_NB);
	long address = sys(ftruncate, fd, RECORD_BYTES);
	if (address == 0)
		address = sys(mmap, hint, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
	sys(close, fd);
	if (address >= 0) {
		sys(madvise, address, size, MADV_RANDOM); /* or each fault reads ahead */
		const long error = sys(madvise, address, size, MADV_POPULATE_WRITE);
		if (!error)
			return address;
		sys(munmap, address, size);
		address = error == -EFAULT ? -ENOSPC : error;
	}
	sys(unlinkat, AT_FDCWD, store.path);
	return address;
}

static long map_memory(uintptr_t address, size_t size, int flags)
{
	return sys(mmap, address, size, PROT_READ | PROT_WRITE,
	           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1);
}

bool store_open(void)
{
	const uintptr_t hint = next_address();
	store.mapped = whole_pages(12 << 10);
	store.growth = (struct lock){0};
	long address = map_file(hint, store.mapped);
	store.in_file = address >= 0;
	if (!store.in_file) {
		warn_about_output("cannot create", store.path, address, "the profile may be lost");
		store.path[0] = '\0';
		address = map_memory(hint, store.mapped, 0);
	}
	if (address < 0)
		return false;
	record = (struct record *)address;
	record->identity.base = (uint64_t)address;
	record->used = sizeof *record;
	return true;
}

void store_disown(void)
{
	/* Another thread may have been growing the mapping, so its size is not certain. */
	if (store.growth.held)
		sys(munmap, record, RECORD_BYTES);
	map_memory((uintptr_t)record, store.mapped, MAP_FIXED);
	store.path[0] = '\0';
}

const char *store_path(void)
{
	return store.path[0] ? store.path : NULL;
}

void store_remove(void)
{
	if (store.path[0])
		sys(unlinkat, AT_FDCWD, store.path);
	store.path[0] = '\0';
}

static bool grow_file(size_t size)
{
	char *const end = (char *)record + store.mapped;
	if (sys(mremap, record, store.mapped, size) < 0)
		return false;
	if (sys(madvise, end, size - store.mapped, MADV_POPULATE_WRITE) == 0)
		return true;
	sys(munmap, end, size - store.mapped);
	return false;
}

static bool grow_memory(size_t size)
{
	const uintptr_t end = (uintptr_t)record + store.mapped;
	const long address = map_memory(end, size - store.mapped, 0);
	if (address >= 0 && (uintptr_t)address != end)
		sys(munmap, address, size - store.mapped);
	if ((uintptr_t)address != end)
		return false;
	if (store.in_file) {
		record->spilled = true;
		warn_about_output("cannot extend", store.path, -ENOSPC,
		                  "a crash would lose the profile");
	}
	store.in_file = false;
	return true;
}

static bool grow(size_t needed)
{
	if (needed <= __atomic_load_n(&store.mapped, __ATOMIC_ACQUIRE))
		return true;
	if (needed > RECORD_BYTES || !lock_take(&store.growth))
		return false;
	const size_t roomy = whole_pages(needed + needed / 4),
	             size = roomy < RECORD_BYTES ? roomy : RECORD_BYTES;
	if (needed > store.mapped && ((store.in_file && grow_file(size)) || grow_memory(size)))
		__atomic_store_n(&store.mapped, size, __ATOMIC_RELEASE);
	lock_release(&store.growth);
	return needed <= store.mapped;
}

void store_reserve(size_t size)
{
	grow(record->used + size);
}

void *store_take_aligned(size_t size, size_t alignment)
{
	uint32_t used = __atomic_load_n(&record->used, __ATOMIC_RELAXED);
	for (;;) {
		const size_t start = (used + alignment - 1) & -alignment;
		if (!grow(start + size)) {
			store_trouble(TROUBLE_RECORD_FULL);
			return NULL;
		}
		if (__atomic_compare_exchange_n(&record->used, &used, (uint32_t)(start + size),
		                                false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
			return (char *)record + start;
	}
}

void *store_take(size_t size)
{
	return store_take_aligned(size, RECORD_ALIGNMENT);
}

record_offset store_text(const char *text)
{
	const size_t length = text ? strnlen(text, RECORD_PATH_BYTES - 1) : 0;
	char *copy = length ? store_take(length + 1) : NULL;
	return copy ? offset_of(memcpy(copy, text, length)) : 0;
}

void store_push(record_offset *list, void *object, record_offset *link)
{
	*link = __atomic_load_n(list, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(list, link, offset_of(object), false, __ATOMIC_RELEASE,
	                                    __ATOMIC_RELAXED))
		;
}

void store_note(const char *text)
{
	struct record_note *note = store_take(sizeof *note);
	if (note && (note->text = store_text(text)))
		store_push(&record->notes, note, &note->next);
}

void store_trouble(enum trouble trouble)
{
	__atomic_fetch_add(&record->troubles[trouble], 1, __ATOMIC_RELAXED);
}
