/* Programs that take page faults on their blocks. Each counts and times those faults itself, and
 * prints them as JSON, which is the truth for first touch. */
#include "scenario.h"

#include "blocks.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define SITE __attribute__((noinline, noclone)) static

static long faults, fault_ns;
static void *volatile kept;

static long thread_faults(void)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt;
}

static long thread_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void use(void *block, size_t size, size_t stride)
{
	faults -= thread_faults();
	fault_ns -= thread_ns();
	touch(block, size, stride);
	fault_ns += thread_ns();
	faults += thread_faults();
}

__attribute__((destructor)) static void report(void)
{
	dprintf(1, "{\"pages\": %ld, \"time_ns\": %ld}\n", faults, fault_ns);
}

SITE void *make_block(size_t size)
{
	return kept = malloc(size);
}

SITE void *make_unused(size_t size)
{
	return kept = malloc(size);
}

static int rounds(const char *argument)
{
	return argument ? atoi(argument) : 1;
}

SCENARIO(large)
{
	for (int i = 0; i < 4 * rounds(argument); i++) {
		wallprof_stage_begin("make");
		void *block = make_block(40 * MIB);
		wallprof_stage_end();
		WALLPROF_STAGE("fill");
		use(block, 40 * MIB, PAGE);
		free(block);
	}
}

SCENARIO(never_freed)
{
	for (int i = 0; i < 64 * rounds(argument); i++)
		use(make_block(MIB), MIB, PAGE);
	make_unused(64 * MIB);
}

SCENARIO(medium)
{
	for (int i = 0; i < 8192 * rounds(argument); i++)
		use(make_block(5 * PAGE), 5 * PAGE, PAGE / 2);
}

/* Neighbours share a page here, and the first to write to it may be the allocator. */
SCENARIO(unused_ends)
{
	const size_t size = 7 * PAGE / 2;
	for (int i = 0; i < 8192; i++)
		use(make_block(size), size - PAGE / 2, PAGE / 2);
}

SCENARIO(used_ends)
{
	const size_t size = 7 * PAGE / 2;
	for (int i = 0; i < 8192; i++)
		use(make_block(size), size, size / 4 - 1);
}

/* The allocator may touch these pages before the program does, and then they are not first touch.
 */
SCENARIO(small)
{
	for (int i = 0; i < 200000 * rounds(argument); i++)
		use(make_block(512), 512, 511);
}

SCENARIO(sparse)
{
	kept = calloc(1024, MIB);
	use(kept, 1024 * MIB, 16 * PAGE);
}

SCENARIO(grown)
{
	char *block = NULL;
	for (size_t size = 0; size < 128 * MIB; size += 8 * MIB) {
		block = realloc(block, size + 8 * MIB);
		use(block + size, 8 * MIB, PAGE);
	}
	free(block);
}

static void *fill(void *block)
{
	use(block, 40 * MIB, PAGE);
	return NULL;
}

SCENARIO(other_thread)
{
	for (int i = 0; i < 2 * rounds(argument); i++) {
		pthread_t thread;
		void *block = make_block(40 * MIB);
		CHECK(pthread_create(&thread, NULL, fill, block) == 0);
		pthread_join(thread, NULL);
		free(block);
	}
}

SCENARIO(huge_pages)
{
	for (int i = 0; i < 4 * rounds(argument); i++) {
		void *block = aligned_alloc(2 * MIB, 64 * MIB);
		madvise(block, 64 * MIB, MADV_HUGEPAGE);
		use(block, 64 * MIB, PAGE);
		free(block);
	}
}

SCENARIO(own_mapping)
{
	touch(mmap(NULL, 64 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	      64 * MIB, PAGE);
}
