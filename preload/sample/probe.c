#include "sample/probe.h"

#include "base/clock.h"

enum { BRANCH_HISTORY = 100, LOAD_CHAIN = 7 };

INLINE uint64_t time_call(entry_function function, const word *arguments, word *result)
{
	const word a = arguments[0], b = arguments[1], c = arguments[2], d = arguments[3];
	const uint64_t start = clock_now_fenced();
	*result = function(a, b, c, d);
	return clock_now_fenced() - start;
}

NOINLINE uint64_t probe_call(entry_function function, const word *arguments, word *result)
{
	/* Every timed call follows the same branches, so the predictor learns from the last one. */
	for (int i = BRANCH_HISTORY; i; i--)
		__asm__ volatile("" : "+r"(i));
	return time_call(function, arguments, result);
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
	word arguments[4] = {(word)arguments};
	return time_call(opaque, arguments, arguments);
}
