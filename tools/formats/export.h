/* The formats of `wallprof export`, one to a file. */
#pragma once

#include "formats/flame.h"

#include <stdio.h>

void write_chrome(const struct profile *profile, FILE *out);
void write_folded(const GPtrArray *flames, enum flame_value value, FILE *out);
void write_pprof(const GPtrArray *flames, const struct profile *profile,
                 enum flame_value shown_first, FILE *out);
void write_json_lines(const struct profile *part, FILE *out);
