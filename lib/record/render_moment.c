/* Gives the record as it was at either end of a log's time. */
#include "record/render.h"

const void *object_as_of(struct rendering *r, enum when when, const void *object,
                         record_offset baseline, size_t size, size_t alignment)
{
	static struct record nothing;
	if (when == NOW)
		return object;
	if (span_of(r) == SPAN_WINDOW)
		return (const char *)r->window->earlier + record_offset_of(&r->view, object);
	const void *const copy =
	        record_aligned_at(&r->view, baseline, size, GREATER(alignment, RECORD_ALIGNMENT));
	return copy ? copy : &nothing;
}

/* The observer's figures are coarser, but go on where the host makes no calls. */
struct record_usage usage_of(struct rendering *r)
{
	const struct record *record = r->view.record;
	const struct record_usage then = AS_OF(r, THEN, record)->usage;
	const struct record_usage seen = r->notes ? r->notes->usage : (struct record_usage){0};
#define USED(sum)                                                                                  \
	.sum = rise_between(GREATER(then.sum, record->first_usage.sum),                            \
	                    GREATER(record->usage.sum, seen.sum))
	return (struct record_usage){USED(cpu_ns), USED(system_ns), USED(minor_faults),
	                             USED(major_faults), USED(children_cpu_ns)};
}
