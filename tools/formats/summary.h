/* Prints the summary as users see it: the summarizer's text, with the top call sites added. */
#pragma once

#include "formats/text.h"

void print_summary(const struct view *view, struct profile *profile, FILE *out);
