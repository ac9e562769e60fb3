#include "scopes/frames.h"

#include "base/system.h"
#include "store/store.h"

#include <string.h>

struct frame *frames_reserve(struct thread *thread)
{
	if (self.top < self.limit)
		return self.top;
	if (!thread->many_frames)
		thread->many_frames = system_map(FRAME_LIMIT * sizeof(struct frame));
	if (!thread->many_frames || self.base == thread->many_frames) {
		store_problem(PROBLEM_TOO_DEEP);
		return NULL;
	}
	self.base = memcpy(thread->many_frames, thread->first_frames, sizeof thread->first_frames);
	self.top = self.base + FIRST_FRAMES;
	self.limit = self.base + FRAME_LIMIT;
	return self.top;
}

void frames_set_past_limit(struct thread *thread, uint32_t count)
{
	if (count != thread->scopes_past_limit)
		thread_set_slow(thread, SLOW_TOO_DEEP, count > 0);
	thread->scopes_past_limit = count;
}
