/* Gathers each process image's memory from its wall.memory and its sites. The windows of one image
 * come in order, and join into one footprint whose histories run through them all. */
#pragma once

#include "profile/profile.h"
#include "reader/parse.h"

struct footprints;

struct footprints *footprints_new(struct profile *profile);
/* `process` is null in a merged log. These return null, or what is wrong with the line. */
const char *footprints_add_memory(struct footprints *footprints, const struct log_process *process,
                                  const struct log_memory *line);
const char *footprints_add_site(struct footprints *footprints, const struct log_process *process,
                                struct site *site, const struct log_site *line);
const char *footprints_add_holding(struct footprints *footprints, struct site *site,
                                   const struct log_holding *line);
/* Call this at the end of each log. */
void footprints_end_log(struct footprints *footprints, const struct log_process *process);
/* Finishes the footprints of windows, which gives their sites their growth. */
void footprints_free(struct footprints *footprints);
