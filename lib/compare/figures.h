/* Reads one side of a comparison, and adds each run's figures to the changes: those of the whole
 * program, its nodes, names and counters. Logs are taken one by one, and only figures are kept. */
#pragma once

#include "compare/changes.h"
#include "reader/reader.h"

/* Reads a log or a directory with the options given, and does not fail. */
typedef struct profile *profile_loader(char **paths, struct read_options options);

void read_figures(struct comparison *comparison, enum side side, char *path, profile_loader *load);
