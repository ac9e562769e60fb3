/* Sends the rows of one process image, or of one merged log, to the total and to its parts. */
#pragma once

#include "reader/sink.h"

/* All the images of a reader share this. */
struct destination {
	struct profile *profile;
	struct open_profile *total;
	struct read_options options;
	GHashTable *function_names;
	struct expansion *expansion;
};

struct image;

/* Levels and peaks do not add up over the windows of one image, so the total takes each from one.
 */
struct superseded {
	bool levels, heap_peak, rss_peak;
};

/* `process` is null for a merged log, and for the lines that are in no log. */
struct image *image_new(const struct destination *to, const char *input_name,
                        const struct log_process *process, struct superseded superseded);
/* Returns null, or what is wrong with the line. */
const char *image_add(struct image *image, const struct log_line *line);
/* Frees the image, and returns its part under SPLIT_PROCESS, or null. The part is among the
 * profile's parts, unless `take_part` is set. */
struct profile *image_end(struct image *image);
