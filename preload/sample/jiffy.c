#include "sample/jiffy.h"

#include "base/system.h"

#include <errno.h>
#include <sys/auxv.h>

/* The kernel's data lies in the few pages below the vDSO. Which of them has the time depends on the
 * kernel's version and on the time namespace. */
enum { PAGES_SEARCHED = 8, BYTES_SEARCHED = 1024, TRIES = 3, USUAL_JIFFY_NS = 4000000 };

/* The page has one of these for each clock, in the order of their ids. */
struct base_time {
	uint64_t seconds, fraction;
};

const uint64_t jiffy_constant = 0;
struct jiffy jiffy = {.word = &jiffy_constant, .ns = USUAL_JIFFY_NS};

/* The kernel reads the mask before it refuses the request, so a bad address gives EFAULT. */
static bool is_readable(uintptr_t address)
{
	return sys(rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

/* The coarse clock can be matched exactly, but its nanoseconds repeat every second. So the word is
 * the fine clock's, whose fractions of a nanosecond do not. */
static const volatile uint64_t *search_page(uintptr_t page)
{
	struct timespec now = {0};
	sys(clock_gettime, CLOCK_REALTIME_COARSE, &now);
	for (uintptr_t at = page; now.tv_sec && at < page + BYTES_SEARCHED;
	     at += sizeof(uint64_t)) {
		const volatile struct base_time *const times = (const void *)at;
		if (times[CLOCK_REALTIME].seconds == (uint64_t)now.tv_sec &&
		    times[CLOCK_REALTIME_COARSE].seconds == (uint64_t)now.tv_sec &&
		    times[CLOCK_REALTIME_COARSE].fraction == (uint64_t)now.tv_nsec)
			return &times[CLOCK_REALTIME].fraction;
	}
	return NULL;
}

void jiffy_find(void)
{
	const uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
	struct timespec period = {0};
	jiffy_forget();
	if (!vdso || sys(clock_getres, CLOCK_MONOTONIC_COARSE, &period) != 0 || !period.tv_nsec)
		return;
	jiffy.ns = (uint64_t)period.tv_nsec;
	/* A jiffy that fires during a search makes it fail. */
	for (size_t i = 0; i < TRIES * PAGES_SEARCHED && !jiffy.is_found; i++) {
		const uintptr_t page = vdso - (i / TRIES + 1) * system_page_size();
		const volatile uint64_t *const found = is_readable(page) ? search_page(page) : NULL;
		if (found)
			jiffy = (struct jiffy){found, jiffy.ns, .is_found = true};
	}
}

void jiffy_forget(void)
{
	jiffy.word = &jiffy_constant;
	jiffy.is_found = false;
}
