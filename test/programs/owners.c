/* Programs whose resident memory has planted owners. */
#include "scenario.h"

#include "planted.h"

#include <fcntl.h>
#include <pthread.h>

SITE void map_and_fill_half(void)
{
	touch(mapped(32 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1), 16 * MIB, PAGE);
}

/* 12 MiB stay, on both sides of a hole. */
SITE void map_and_cut(void)
{
	char *bytes = mapped(20 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	touch(bytes, 20 * MIB, PAGE);
	CHECK(munmap(bytes + 4 * MIB, 6 * MIB) == 0 && munmap(bytes + 18 * MIB, 2 * MIB) == 0);
}

SITE void grow_by_mremap(void)
{
	char *bytes = mapped(PAGE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	for (size_t size = PAGE; size < 10 * MIB; size += PAGE) {
		bytes[size - 1] = 1;
		bytes = mremap(bytes, size, size + PAGE, MREMAP_MAYMOVE);
	}
}

SITE void move_the_break(void)
{
	touch(sbrk(8 * MIB), 8 * MIB, PAGE);
}

SITE void share_a_memfd(void)
{
	const int fd = memfd_create("planted", 0);
	CHECK(ftruncate(fd, 6 * MIB) == 0);
	touch(mapped(6 * MIB, MAP_SHARED, fd), 6 * MIB, PAGE);
}

SITE void allocate_and_fill_some(void)
{
	kept = malloc(200 * MIB);
	madvise((char *)kept + PAGE - (uintptr_t)kept % PAGE, 199 * MIB, MADV_NOHUGEPAGE);
	touch(kept, 24 * MIB, PAGE);
}

static pthread_barrier_t all_deep;

static void *go_deep(void *unused)
{
	char frame[MIB];
	touch(frame, sizeof frame, PAGE);
	pthread_barrier_wait(&all_deep);
	pause();
	return unused;
}

SITE void start_threads(void)
{
	enum { THREADS = 14 };
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setguardsize(&attributes, 0);
	pthread_attr_setstacksize(&attributes, 2 * MIB - 16 * (size_t)PAGE);
	pthread_barrier_init(&all_deep, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&(pthread_t){0}, &attributes, go_deep, NULL) == 0);
	pthread_barrier_wait(&all_deep);
}

/* Reading maps the kernel's page of zeros, which is not in RSS. */
SITE void only_read(void)
{
	const volatile char *bytes = mapped(64 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	for (size_t at = 0; at < 64 * MIB; at += PAGE)
		(void)bytes[at];
}

SCENARIO(kinds)
{
	map_and_cut();
	map_and_fill_half();
	grow_by_mremap();
	move_the_break();
	share_a_memfd();
	allocate_and_fill_some();
	start_threads();
	only_read();
}

/* With an argument there is a second thread, so the host may not read its RSS from a file. */
SCENARIO(brief_peak)
{
	if (argument)
		CHECK(pthread_create(&(pthread_t){0}, NULL, sleep_for_ever, NULL) == 0);
	kept = touched(8 * MIB);
	char *bytes = mapped(40 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	touch(bytes, 40 * MIB, PAGE);
	free(touched(64 * MIB));
	munmap(bytes, 40 * MIB);
}

SITE void *enqueue(void)
{
	char *item = malloc(MIB / 16);
	touch(item, MIB / 16, PAGE);
	return item;
}

/* The oldest block goes first, so RSS stays at its peak until the queue is empty. */
SCENARIO(drains_slowly)
{
	enum { QUEUED = 1536 };
	static void *queue[QUEUED];
	for (size_t i = 0; i < QUEUED; i++)
		queue[i] = enqueue();
	for (size_t i = 0; i < QUEUED; i++) {
		usleep(1000);
		free(queue[i]);
	}
}

SCENARIO(uses_one_byte)
{
	char *block = malloc(8 * MIB);
	touch(block + 4 * MIB, 1, PAGE);
	uint8_t is_resident = 0;
	char *const neighbour = (char *)((uintptr_t)(block + 4 * MIB) / PAGE * PAGE ^ PAGE);
	CHECK(mincore(neighbour, PAGE, &is_resident) == 0);
	puts(is_resident ? "huge" : "small");
	free(block);
}

/* The same 8 MiB are faulted in three times. */
SCENARIO(given_back)
{
	char *bytes = mapped(8 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	for (int i = 0; i < 3; i++) {
		touch(bytes, 8 * MIB, PAGE);
		madvise(bytes, 8 * MIB, MADV_DONTNEED);
	}
}

SCENARIO(maps_again_and_again)
{
	for (int i = 0; i < 200; i++) {
		char *bytes = mapped(MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
		touch(bytes, MIB, PAGE);
		munmap(bytes, MIB);
	}
}

SCENARIO(reads_much_and_writes_little)
{
	only_read();
	only_read();
	kept = touched(24 * MIB);
}

/* 40 MiB are faulted in. With an argument they are shared, and otherwise populated. */
SCENARIO(maps_what_is_there)
{
	const int fd = memfd_create("planted", 0);
	const int flags = argument ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
	CHECK(ftruncate(fd, MIB) == 0);
	for (int i = 0; i < 40; i++) {
		char *bytes = mapped(MIB, flags, argument ? fd : -1);
		touch(bytes, MIB, PAGE);
		munmap(bytes, MIB);
	}
}

/* Only the block takes faults, since the shared memory is full and is never used. */
SCENARIO(maps_what_it_does_not_use)
{
	static const char page[PAGE];
	const int fd = memfd_create("planted", 0);
	for (size_t at = 0; at < 24 * MIB; at += PAGE)
		CHECK(write(fd, page, PAGE) == PAGE);
	kept = aligned_alloc(PAGE, 24 * MIB);
	madvise(kept, 24 * MIB, MADV_NOHUGEPAGE);
	mapped(24 * MIB, MAP_SHARED, fd);
	touch(kept, 24 * MIB, PAGE);
}

/* The mapping is populated or, with an argument, is the private copy of a file. */
SCENARIO(unmaps_its_peak)
{
	const int fd = argument ? memfd_create("planted", 0) : -1;
	CHECK(!argument || ftruncate(fd, 96 * MIB) == 0);
	nap(20);
	char *bytes =
	        mapped(96 * MIB, MAP_PRIVATE | (argument ? 0 : MAP_ANONYMOUS | MAP_POPULATE), fd);
	touch(bytes, 96 * MIB, PAGE);
	nap(100);
	munmap(bytes, 96 * MIB);
}

/* Four sites hold the same 40 MiB in turn, so the peak is the usual level. */
SCENARIO(takes_turns)
{
	for (const time_t end = time(NULL) + 2; time(NULL) < end;) {
		free(touched(40 * MIB));
		free(touched(40 * MIB));
		free(touched(40 * MIB));
		free(touched(40 * MIB));
	}
}

/* It writes nonsense over all of its own record, and works on. */
SCENARIO(overwritten)
{
	char path[64];
	static unsigned noise[1 << 16];
	snprintf(path, sizeof path, "logs/wallprof.%d.0.record", getpid());
	const int fd = open(path, O_WRONLY);
	CHECK(fd >= 0);
	srandom((unsigned)strtoul(argument, NULL, 10));
	for (int round = 0; round < 20; round++) {
		WALLPROF_STAGE("stage");
		WALLPROF_COUNT("count", 1);
		allocate_in_nodes(5);
		churn(2000, 3000);
		free(touched(MIB));
		munmap(mapped(MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1), MIB / 2);
		if (round % 5 == 4)
			wallprof_reset();
		/* Small numbers look like links, and large ones like pointers. */
		for (size_t i = 0; i < sizeof noise / sizeof *noise; i++)
			noise[i] = (unsigned)random() % (round % 2 ? 1 << 15 : -1U) & ~15U;
		CHECK(pwrite(fd, noise, sizeof noise, 0) > 0);
	}
	puts("unharmed");
}
