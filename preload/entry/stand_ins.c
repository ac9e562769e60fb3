#include "entry/stand_ins.h"

#include "entry/fast_path.h"

#include <string.h>

/* An allocator's calls to its own entry points come from deeper in the stack, and are passed on. A
 * flag would tell that too, but would stay set for ever after an exception. A free of null is
 * passed on since it may have further results. */
#define DEFINE_STAND_IN(sort, op, size)                                                            \
	static word stand_in_##sort(word a, word b, word c, word d, enum entry entry)              \
	{                                                                                          \
		const uintptr_t depth = arch_stack_pointer();                                      \
		if (unlikely(depth < self.linked_call) || ((op) == OP_FREE && unlikely(!a)))       \
			return real_allocator.functions[entry](a, b, c, d);                        \
		self.linked_call = depth;                                                          \
		const word result = (op) == OP_FREE ? count_free(entry, a, b, c, d)                \
		                                    : count_request(entry, op, size, a, b, c, d);  \
		self.linked_call = 0;                                                              \
		return result;                                                                     \
	}
SORTS(DEFINE_STAND_IN)

#define STAND_IN_ROW(sort, op, size) stand_in_##sort,
const stand_in stand_ins[SORT_COUNT] = {SORTS(STAND_IN_ROW)};
