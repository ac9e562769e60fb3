/* Stacks that were walked before, known again without a walk.
 *
 * A trail lists where a stack keeps its return addresses, and what they are. With the same stack
 * pointer and the same addresses in all those places, the stack is the same. Checking that takes a
 * tenth of the time of libunwind's walk, and needs no side stack and no lock. */
#pragma once

#include "sites.h"

/* Null if the sample's stack is not known. */
struct record_site *trail_find(const struct thread *thread, const struct site_sample *sample);
/* Learns one in so many stacks, which soon includes all the common ones. Run it on a side stack. */
void trail_offer(struct thread *thread, const struct site_sample *sample, struct record_site *site);
