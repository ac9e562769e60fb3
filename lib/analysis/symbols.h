/* Names addresses from the binaries on disk, with libdw. */
#pragma once

#include "profile/profile.h"

struct symbolizer;

struct symbolizer *symbolizer_new(void);
void symbolizer_free(struct symbolizer *symbolizer);
typedef struct symbolizer Symbolizer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_free)

/* The frames at a return address, innermost first, as an array of struct symbol that the profile
 * keeps. Null if nothing is known of it. A missing or rebuilt binary adds a warning. */
const GArray *symbolize(struct symbolizer *symbolizer, struct profile *profile,
                        struct address address);
/* The name of the function that starts at the address, or null. */
const char *symbolize_function(struct symbolizer *symbolizer, struct profile *profile,
                               struct address address);
