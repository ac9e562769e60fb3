/* Programs whose resident memory has planted owners, and a planted course over time. */
#include "scenario.h"

#include "blocks.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define SITE __attribute__((noinline, noclone)) static

static void *volatile kept;

static inline __attribute__((always_inline)) char *mapped(size_t size, int flags, int fd)
{
	char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
	CHECK(bytes != MAP_FAILED);
	madvise(bytes, size, MADV_NOHUGEPAGE);
	return bytes;
}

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

static void *sleep_for_ever(void *unused)
{
	pause();
	return unused;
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

SCENARIO(child_touches_first)
{
	kept = aligned_alloc(PAGE, 16 * MIB);
	madvise(kept, 16 * MIB, MADV_NOHUGEPAGE);
	if (fork() == 0) {
		touch(kept, 16 * MIB, PAGE);
		exit(0);
	}
	wait(NULL);
}

enum { STEPS = 100, STEP_BYTES = 256 << 10 };

SITE void *leak(void)
{
	touch(kept = malloc(STEP_BYTES), STEP_BYTES, PAGE);
	return kept;
}

SITE void *tooth(void)
{
	return kept = touched(4 * (size_t)STEP_BYTES);
}

/* Steps keep to the clock, so that a busy machine cannot bend the trend. */
static void wait_for_step(int step)
{
	static struct timespec start;
	if (!step)
		clock_gettime(CLOCK_MONOTONIC, &start);
	const long ns = start.tv_nsec + step * 10000000L;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
	                &(struct timespec){start.tv_sec + ns / 1000000000, ns % 1000000000}, NULL);
}

/* 25 MiB a second leak for a second. The argument says what else happens. */
SCENARIO(leaks)
{
	static void *leaked[STEPS], *teeth[STEPS];
	const int period = 12;
	if (strstr(argument, "thread"))
		CHECK(pthread_create(&(pthread_t){0}, NULL, sleep_for_ever, NULL) == 0);
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		leaked[step] = strstr(argument, "not") ? NULL : leak();
		teeth[step % period] = strstr(argument, "sawtooth") ? tooth() : NULL;
		for (int i = 0; step % period == period - 1 && i < period; i++)
			free(teeth[i]);
	}
	if (strstr(argument, "killed"))
		raise(SIGKILL);
	for (int step = 0; strstr(argument, "tidy") && step < STEPS; step++)
		free(leaked[step]);
}

/* This plays a kernel that swaps each leaked block out. The argument stands in for its status file.
 */
SCENARIO(leaks_into_swap)
{
	const int fd = open(argument, O_WRONLY);
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		const uintptr_t block = (uintptr_t)leak();
		CHECK(madvise((void *)((block + PAGE) & -(uintptr_t)PAGE), STEP_BYTES - PAGE,
		              MADV_DONTNEED) == 0);
		CHECK(lseek(fd, 0, SEEK_SET) == 0);
		dprintf(fd, "\nVmHWM: 3000 kB\nVmRSS: 3000 kB\nVmSwap: %8d kB\n",
		        (step + 1) * (STEP_BYTES >> 10));
	}
}

SCENARIO(fills_a_pool)
{
	char *pool = mapped(1024 * MIB, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		touch(pool + (size_t)step * STEP_BYTES, STEP_BYTES, PAGE);
		churn(1, 10);
	}
}

SCENARIO(grows_by_copying)
{
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		void *const old = kept;
		kept = touched((size_t)(step + 1) * STEP_BYTES / 2);
		free(old);
	}
}

/* libc's own mmap() is not interposed. */
SCENARIO(leaks_unseen)
{
	__typeof__(mmap) *const unseen = dlsym(dlopen("libc.so.6", RTLD_LAZY), "mmap");
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		touch(unseen(NULL, STEP_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		      STEP_BYTES, PAGE);
		churn(1, 10);
	}
}

/* It writes to the first half of each mapping, and only reads the rest. */
SCENARIO(leaks_copies_of_a_file)
{
	const int fd = memfd_create("planted", 0);
	CHECK(ftruncate(fd, 2 * (off_t)STEP_BYTES) == 0);
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		char *bytes = mapped(2 * (size_t)STEP_BYTES, MAP_PRIVATE, fd);
		touch(bytes, STEP_BYTES, PAGE);
		(void)((volatile char *)bytes)[2 * STEP_BYTES - 1];
	}
}

/* No call shows when the pages of its block come. The argument is the block's size in MiB. */
SCENARIO(fills_a_block)
{
	kept = malloc(strtoul(argument, NULL, 10) * MIB);
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		touch((char *)kept + (size_t)step * STEP_BYTES, STEP_BYTES, PAGE);
	}
	free(kept);
}

SCENARIO(fills_a_block_after_a_while)
{
	nap(250);
	scenario_fills_a_block(argument);
}

/* A leak goes on beside a table that is loaded late, at the step that the argument gives. */
SCENARIO(loads_late)
{
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		leak();
		if (step == strtol(argument, NULL, 10))
			kept = touched(48 * MIB);
		churn(1, 10);
	}
}

SCENARIO(is_killed_as_it_rises)
{
	for (int step = 0; step < STEPS; step++) {
		wait_for_step(step);
		if (step >= STEPS * 7 / 8)
			kept = touched(4 * MIB);
		churn(1, 10);
	}
	raise(SIGKILL);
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

/* Three workers each have 24 MiB: shared memory of their own, or a block, briefly and in turn. */
SCENARIO(separate_workers)
{
	for (int worker = 0; worker < 3; worker++) {
		if (fork())
			continue;
		nap(argument ? 0 : 300 * worker);
		if (argument)
			touch(mapped(24 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1), 24 * MIB, PAGE);
		else
			free(touched(24 * MIB));
		nap(argument ? 600 : 900 - 300 * worker);
		exit(0);
	}
	while (wait(NULL) > 0)
		;
}

SITE char *load_table(void)
{
	touch(kept = malloc(48 * MIB), 48 * MIB, PAGE);
	return kept;
}

/* Three workers share a table. With the argument "write" each copies it, and with "leak" the last
 * one leaks, and prints its id. */
SCENARIO(workers)
{
	char *table = load_table();
	for (int worker = 0; worker < 3; worker++) {
		if (fork())
			continue;
		if (strcmp(argument, "write") == 0)
			touch(table, 48 * MIB, PAGE);
		if (strcmp(argument, "leak") == 0 && worker == 2) {
			dprintf(1, "%d\n", getpid());
			scenario_leaks("");
		} else {
			nap(900);
		}
		free(table);
		exit(0);
	}
	while (wait(NULL) > 0)
		;
}

/* One worker comes to use a shared pool. With an argument another leaks, slower but for longer. */
SCENARIO(shared_pool)
{
	char *pool = mapped(32 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1);
	if (argument && fork() == 0) {
		dprintf(1, "%d\n", getpid());
		scenario_leaks("");
		exit(0);
	}
	if (fork() == 0) {
		for (int step = 0; step < STEPS / 2; step++) {
			wait_for_step(step);
			touch(pool + (size_t)step * 2 * STEP_BYTES, 2 * (size_t)STEP_BYTES, PAGE);
			churn(1, 10);
		}
		exit(0);
	}
	while (wait(NULL) > 0)
		;
}

/* The child lives until its parent has written to all of the table. With an argument, the parent
 * frees it and loads another. */
SCENARIO(parent_writes)
{
	int ends[2];
	char *table = load_table();
	CHECK(pipe(ends) == 0);
	if (fork() == 0)
		exit(read(ends[0], &(char){0}, 1) != 1);
	if (argument) {
		free(table);
		load_table();
	} else {
		touch(table, 48 * MIB, PAGE);
	}
	CHECK(write(ends[1], "", 1) == 1);
	wait(NULL);
}

/* A child fills shared memory and ends, and only then does its parent read it. */
SCENARIO(hands_over)
{
	const volatile char *bytes = mapped(48 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1);
	if (fork() == 0) {
		touch((char *)bytes, 48 * MIB, PAGE);
		exit(0);
	}
	wait(NULL);
	for (size_t at = 0; at < 48 * MIB; at += PAGE)
		(void)bytes[at];
}

SCENARIO(loads_and_is_killed)
{
	load_table();
	raise(SIGKILL);
}

SCENARIO(workers_in_turn)
{
	for (int worker = 0; worker < 4; worker++) {
		if (fork() == 0)
			exit(load_table() == NULL);
		wait(NULL);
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
