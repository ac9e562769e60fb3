/* Adds the lines that hold stacks, and the modules and symbols to which their frames refer. Each
 * function that returns a text returns null, or what is wrong with the line. */
#pragma once

#include "reader/sink.h"

void sink_add_module(struct sink *sink, const struct log_module *line);
const char *sink_add_symbol(struct sink *sink, struct log_symbol line);
const char *sink_add_function(struct sink *sink, const struct log_function *line);
const char *sink_add_site(struct sink *sink, struct node *node, const struct log_site *line);
const char *sink_add_holding(struct sink *sink, struct node *node, const struct log_holding *line);
const char *sink_add_stall(struct sink *sink, struct node *node, const struct log_stall *line);
