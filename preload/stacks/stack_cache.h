/* Stacks that were walked before, known again without a walk.
 *
 * A trail lists the words on a stack that decide an unwinder's way through it: return addresses,
 * and the saved frame pointers of frames that may vary in size. Each word that is still the same
 * fixes the place of the next, so a check reads only live frames, and a match is the same stack.
 * That takes a tenth of the time of libunwind's walk, and needs no side stack and no lock. */
#pragma once

#include "stacks/sites.h"

/* Null if the sample's stack is not known. */
struct record_site *trail_find(const struct site_sample *sample);
/* Learns one in so many stacks, which soon includes all the common ones. Run it on a side stack. */
void trail_offer(struct thread *thread, const struct site_sample *sample, struct record_site *site);
