/* The formats that other tools read, one to a file. Folded stacks, pprof and the report's flame
 * graph take a profile as samples: stacks of frames, each with values of its own. CSV and JSON
 * Lines are flattened from the summary's JSON, so that they cannot drift apart from it. */
#pragma once

#include "formats/profile_json.h"
#include "sites/stacks.h"

#define VALUE_CHOICES "time|allocator|allocations|bytes|first-touch|live|peak|growth|shrinkage"
enum sample_value {
	VALUE_TIME,
	VALUE_ALLOCATOR,
	VALUE_ALLOCATIONS,
	VALUE_BYTES,
	VALUE_FIRST_TOUCH,
	VALUE_LIVE,
	VALUE_PEAK,
	VALUE_GROWTH,
	VALUE_SHRINKAGE,
	VALUE_LIVE_BLOCKS, /* Only pprof has it. */
	SAMPLE_VALUES
};

/* No value is negative: folded stacks cannot hold one, and Pyroscope drops the whole sample. */
struct stack_sample {
	GArray *frames; /* of struct symbol, outermost first */
	int64_t values[SAMPLE_VALUES];
};

bool value_is_measured(const struct profile *profile, enum sample_value value);
/* The allocator and the profiler are frames in the tree, so times sum to the threads' time. */
GPtrArray *samples_of_nodes(const struct profile *profile);
/* Each call stack goes under its node, and its time is the allocator's. */
GPtrArray *samples_of_stacks(const GPtrArray *stacks);
/* An estimate becomes KEY, KEY_low and KEY_high, and a path is joined by slashes. */
json_t *json_flattened(const json_t *object);

void write_chrome(const struct profile *profile, FILE *out);
void write_folded(const GPtrArray *samples, enum sample_value value, FILE *out);
void write_pprof(const struct profile *profile, const GPtrArray *samples, enum sample_value shown,
                 FILE *out);
void write_json_lines(const struct profile *part, FILE *out);
/* `rows` is an array of flat objects with the same keys. */
void write_csv(const json_t *rows, FILE *out);
