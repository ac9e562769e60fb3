/* What the commands share. Each describes itself in a struct command, which gives both its parser
 * and its help. GLib stores the options in variables of the command's own file. */
#pragma once

#include "cli/input.h"
#include "cli/output.h"
#include "cli/terminal.h"

struct command {
	const char *name, *summary, *example;
	const char *operands;        /* null for a list of logs */
	const GOptionEntry *options; /* ends with an empty entry */
	bool runs_program;           /* options end at the first operand */
	bool names_no_code;          /* it has no use for --binaries */
	int (*run)(char **operands); /* takes a null-terminated list, and returns the exit status */
};

/* Parses the arguments, of which the first is the command's name, and runs it. */
int command_main(const struct command *command, char **arguments);
/* Returns the index of `value` in a list like "text|json", or 0 for null. Dies if it is absent. */
guint choose(const char *option, const char *value, const char *choices);
/* Returns the number of rows to show, where 0 is all. `top` is negative if it was not given. */
guint row_limit(int top, bool for_people, guint usual);
