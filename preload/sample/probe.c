#include "sample/probe.h"

#include "base/clock.h"
#include "sample/jiffy.h"

enum { BRANCH_HISTORY = 100, LOAD_CHAIN = 7 };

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

/* A real call ends in a chain of loads, which the fence waits for where the program would have run
 * on. So the empty call has such a chain too, about as long as that of a thread cache. */
NOINLINE static word follow_pointers(word a, word b, word c, word d)
{
	(void)b, (void)c, (void)d;
	for (int loads = 0; loads < LOAD_CHAIN; loads++)
		a = *(const volatile word *)a;
	return a;
}

/* It has its own copy of the timing code, so that the real probe does not warm it. */
NOINLINE uint64_t probe_empty(void)
{
	static volatile entry_function opaque = follow_pointers;
	struct probed call;
	word arguments[4] = {(word)arguments};
	return time_call(opaque, arguments, &call, clock_now_fenced);
}
