/* Prints the summary as users see it: the summarizer's text, with the top call sites added. */
#pragma once

#include "formats/advice.h"
#include "formats/text.h"

void print_summary(const struct view *view, struct profile *profile, FILE *out);
/* Returns the name of a cause for people, to whom first touch is only the faults outside calls. */
const char *cause_title(const struct profile *profile, const struct finding *finding);
