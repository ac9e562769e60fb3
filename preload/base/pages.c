#include "base/pages.h"

#include "base/clock.h"
#include "base/inherited_filter.h"
#include "base/system.h"

#include <sys/mman.h>

/* The first round builds page tables and warms the kernel's code, so it does not count. */
enum { ROUNDS = 5, SHORT_ROUND = 4, LONG_ROUND = 16, SCRATCH_PAGES = ROUNDS * LONG_ROUND };

static volatile char *scratch;
static size_t page_bytes;

static bool read_with_mincore(const struct residency *residency, uint64_t address, size_t pages)
{
	return sys(mincore, address, pages * page_bytes, residency->vector) == 0;
}

struct residency pages_residency(uint8_t *vector)
{
	return (struct residency){
	        .read = read_with_mincore, .vector = vector, .page_bytes = page_bytes};
}

/* Some sandboxes answer that every page is resident. */
static bool scratch_looks_absent(void)
{
	uint8_t resident = 1;
	return sys(mincore, scratch, page_bytes, &resident) == 0 && !resident;
}

bool pages_init(void)
{
	page_bytes = system_page_size();
	scratch = system_map(SCRATCH_PAGES * page_bytes);
	if (!scratch)
		return false;
	sys(madvise, scratch, SCRATCH_PAGES * page_bytes, MADV_NOHUGEPAGE);
	return attempt_safely(scratch_looks_absent);
}

static double time_touches(volatile char *first, size_t count, size_t stride)
{
	const uint64_t start = clock_now_fenced();
	for (size_t i = 0; i < count; i++)
		first[i * stride] = 1;
	return (double)(clock_now_fenced() - start) / (double)count;
}

/* The kernel does some work only once in many faults, so the mean is taken and not the median. */
double pages_time_fault(bool is_thorough)
{
	const size_t faults = is_thorough ? LONG_ROUND : SHORT_ROUND;
	const double interrupted_ratio = 3;
	double rounds[ROUNDS], quickest = __builtin_inf(), sum = 0;
	for (size_t i = 0; i < ROUNDS; i++) {
		rounds[i] = time_touches(scratch + i * faults * page_bytes, faults, page_bytes);
		quickest = LESSER(quickest, rounds[i]);
	}
	/* Pages that cannot be dropped are locked, and were resident all along. */
	if (sys(madvise, scratch, SCRATCH_PAGES * page_bytes, MADV_DONTNEED) != 0)
		return 0;
	for (size_t i = 1; i < ROUNDS; i++)
		sum += LESSER(rounds[i], interrupted_ratio * quickest);
	return sum / (ROUNDS - 1);
}

/* A page that was just freed is much quicker to clear than a new one, above all in a virtual
 * machine. So each is kept until the next has been timed. */
double pages_time_huge_fault(void)
{
	static char *previous;
	const size_t huge_bytes = pages_per_huge_page(page_bytes) * page_bytes;
	char *const mapping = system_allows(SYS_munmap) ? system_map(2 * huge_bytes) : NULL;
	if (!mapping)
		return 0;
	char *const huge = mapping + -(uintptr_t)mapping % huge_bytes;
	uint8_t is_huge = 0;
	sys(madvise, huge, huge_bytes, MADV_HUGEPAGE);
	const double ticks = time_touches(huge, 1, 0);
	sys(mincore, huge + huge_bytes - page_bytes, page_bytes, &is_huge);
	if (previous)
		system_unmap(previous, 2 * huge_bytes);
	previous = mapping;
	return is_huge ? ticks : 0;
}
