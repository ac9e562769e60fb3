/* What the commands share. Each describes itself in one table, which gives its parser and its help.
 */
#pragma once

#include "analysis/symbols.h"
#include "reader/load.h"

#include <stdio.h>

enum { EXIT_GATE_FAILED = 1, EXIT_BAD_USAGE = 2 };

struct command {
	const char *name, *operands, *summary, *example;
	const GOptionEntry *options;
	bool runs_program; /* options end at the first operand */
	/* `operands` ends with null. Returns the exit status. */
	int (*run)(char **operands);
};

extern const struct command run_command, summary_command, top_command, recover_command,
        merge_command, sites_command, spikes_command, diff_command, allocators_command,
        export_command, report_command;

/* Prints "wallprof: ..." on stderr. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The same, and exits as for bad usage or input. */
G_NORETURN void die(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The index of `value` in a list like "text|json"; 0 if `value` is null. Dies if it is not there.
 */
int choose(const char *option, const char *value, const char *choices);

/* Loads logs, with progress on a terminal, or dies. `options` may be null. */
struct profile *load_or_die(char **paths, const struct read_options *options);
/* As load_or_die(), but leaves instrumented functions unnamed. */
struct profile *load_raw_or_die(char **paths, const struct read_options *options);
void say_warnings(const struct profile *profile, bool only_input);

/* A bar on stderr, if that is a terminal and the work lasts. It clears itself when done. */
void show_progress(const char *what, size_t done, size_t count);

/* Dies if `output`, which may be null, is one of the inputs. */
void spare_inputs(const char *output, char **paths);
/* Standard output if `path` is null or "-". */
FILE *open_output(const char *path);
void close_output(FILE *out, const char *path);
void write_gzip(FILE *out, const void *bytes, size_t size);
