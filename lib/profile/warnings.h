/* Adds the warnings that follow from a whole estimated profile, and not from any one line. */
#pragma once

#include "profile/profile.h"

void profile_add_warnings(struct profile *profile);
/* Warns of work that was not seen, which the first lines of a summary then say. If it may be most
 * of the work, the headline is no longer known. */
void profile_add_blind_spot(struct profile *profile, bool is_most, const char *format, ...)
        G_GNUC_PRINTF(3, 4);
/* Makes a blind spot of the warning, if any, that a linked allocator's calls were not seen. */
void profile_note_unseen_allocator(struct profile *profile);
