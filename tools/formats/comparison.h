/* Prints a comparison and its gates to standard output. */
#pragma once

#include "compare/gates.h"

/* `changes` holds the struct change to list, in order, and `gates` holds struct gate. */
typedef void comparison_printer(const struct comparison *comparison, const GPtrArray *changes,
                                const GArray *gates);

comparison_printer print_comparison_text, print_comparison_markdown, print_comparison_json;
