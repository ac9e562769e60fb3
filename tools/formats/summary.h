/* The summary as users see it: the summarizer's tables, and the top call sites. */
#pragma once

#include "formats/view.h"

#include <stdio.h>

void print_summary(const struct view *view, struct profile *profile, FILE *out);
