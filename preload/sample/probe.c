#include "sample/probe.h"

#include "base/clock.h"
#include "sample/jiffy.h"

enum { BRANCH_HISTORY = 100 };

INLINE uint64_t time_call(entry_function function, const word *arguments, struct probed *call,
                          uint64_t (*read_clock)(void))
{
	const word a = arguments[0], b = arguments[1], c = arguments[2], d = arguments[3];
	const uint64_t start = read_clock();
	const uint64_t before = jiffy_word();
	call->result = function(a, b, c, d);
	call->is_hit = jiffy_word() != before;
	return read_clock() - start;
}

uint64_t probe_roughly(entry_function function, const word *arguments, struct probed *call)
{
	return time_call(function, arguments, call, clock_now);
}

NOINLINE uint64_t probe_call(entry_function function, const word *arguments, struct probed *call)
{
	/* Every timed call follows the same branches, so the predictor learns from the last one. */
	for (int i = BRANCH_HISTORY; i; i--)
		__asm__ volatile("" : "+r"(i));
	return time_call(function, arguments, call, clock_now_fenced);
}

static word do_nothing(word a, word b, word c, word d)
{
	(void)b, (void)c, (void)d;
	return a;
}

/* It has its own copy of the timing code, so that the real probe does not warm it. */
NOINLINE uint64_t probe_empty(void)
{
	static volatile entry_function opaque = do_nothing;
	struct probed call;
	return time_call(opaque, (const word[4]){0}, &call, clock_now_fenced);
}
