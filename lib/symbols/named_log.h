/* Puts names into the text of one image's log, so that it needs no binaries. */
#pragma once

#include "profile/profile.h"

/* `profile` was read from `text`, and its frames have been named since. The text is used up. */
void append_with_symbols(GString *log, char *text, struct profile *profile);
/* Names the frames of those modules that were found only through a running process, and that a
 * later reader would lack. */
void append_with_held_symbols(GString *log, GString *text);
