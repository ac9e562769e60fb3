/* Puts the profile's headline figures into words, for the verdict, the summary, `top` and the page.
 * Every share here is of working time. The functions return new strings. */
#pragma once

#include "profile/profile.h"

char *profile_title(const struct profile *profile);
/* Gives "1.2 s, or 18% of working time (likely 16% to 20%)". */
char *cost_text(const struct profile *profile, struct estimate time);
/* Says what the allocator cost in all, or why that is not known. */
char *headline_sentence(const struct profile *profile);
char *first_touch_text(const struct profile *profile);
char *live_heap_text(const struct profile *profile);
/* Gives the peak of RSS, and with several processes says whose it is. */
char *peak_rss_text(const struct profile *profile);
