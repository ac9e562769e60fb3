/* The state with which one process image is added to one profile. The reader decides to which
 * profiles a line goes, and has a sink for each. */
#pragma once

#include "reader/expansion.h"
#include "reader/footprints.h"
#include "reader/parse.h"

enum split { SPLIT_NONE, SPLIT_PROCESS, SPLIT_THREAD };

struct read_options {
	enum split split; /* The profile also gets a part for each process or thread. */
	bool events;      /* The trace is kept, though its size has no bound. */
	bool lenient;     /* Named files are treated like those found in a directory. */
	bool raw;         /* The total is left as it was read, with nothing estimated. */
	/* With SPLIT_PROCESS, this sees each finished part, which is then dropped. */
	void (*take_part)(struct profile *part, void *context);
	void *context;
	/* This names an instrumented function, or returns null. */
	const char *(*name_function)(struct profile *profile, struct address address);
	void (*progress)(size_t done, size_t count);
	/* An input has passed the bounds in expansion.h. The function does not return. */
	void (*refuse)(const char *input_name, const char *reason);
};

/* What the reader keeps beside a profile while it adds to that. */
struct open_profile {
	struct profile *profile;
	GHashTable *nodes_by_text, *sites_by_text; /* These spare it from parsing again. */
	struct footprints *footprints;
};

struct open_profile *profile_open(struct profile *profile);
/* Returns the profile. */
struct profile *profile_close(struct open_profile *open);

struct sink {
	struct open_profile *open;
	struct profile *profile;
	const struct read_options *options;
	struct expansion *expansion;
	const struct log_process *process; /* It is null where the lines are of no one process. */
	GHashTable *function_names; /* It maps the names of instrumented functions to real ones. */
	GHashTable *modules;        /* It maps the image's ids to modules. */
	uint64_t modules_hash;
	struct spike *spike; /* Its steps are being read. */
	GArray *timeline;
	GString *key;
};

struct sink *sink_new(struct open_profile *open, const struct read_options *options,
                      GHashTable *function_names, struct expansion *expansion);
/* Returns the profile's own copy of the process. */
struct log_process *sink_add_process(struct sink *sink, const struct log_process *process);
/* Call this at the end of the image. */
void sink_free(void *sink);

/* Returns the real name of an instrumented function, and any other name as it is. */
const char *sink_real_name(const struct sink *sink, const char *logged);
/* Makes the strings of a line's struct the profile's own, so that the struct can be kept. */
void *sink_own_strings(struct sink *sink, enum log_type type, void *line);
/* Returns null if the path is not valid. */
struct node *sink_node_at(struct sink *sink, const struct log_location *at);
/* Hands the spike that is being read, if any, to the profile. */
void sink_end_spike(struct sink *sink);
void node_note_kind(struct node *node, enum kind kind);
