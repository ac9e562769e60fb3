/* This is the list of commands, and the entry point that picks one of them. */
#include "cli/command.h"

#include <locale.h>

extern const struct command run_command, attach_command, summary_command, sites_command,
        spikes_command, top_command, recover_command, merge_command, diff_command,
        allocators_command, export_command, report_command;

static const struct command *const commands[] = {
        &run_command,    &attach_command,     &summary_command, &sites_command,
        &spikes_command, &top_command,        &recover_command, &merge_command,
        &diff_command,   &allocators_command, &export_command,  &report_command,
};

static void print_usage(FILE *out)
{
	fputs("Usage: wallprof COMMAND [OPTION...]\n\nHow much of a program's time is the "
	      "allocator, in which stage and from which call site.\n\nCommands:\n",
	      out);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(out, "  %-12s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExample:\n  wallprof run -- sqlite3 :memory: '.read work.sql'\n\n'wallprof "
	      "COMMAND --help' describes a command.\n",
	      out);
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc == 3 && g_str_equal(argv[1], "help")) {
		argv[1] = argv[2];
		argv[2] = "--help";
	}
	const char *name = argc > 1 ? argv[1] : "";
	int status = 0;
	size_t i = 0;
	while (i < COUNT_OF(commands) && !g_str_equal(commands[i]->name, name))
		i++;
	if (i < COUNT_OF(commands)) {
		status = command_main(commands[i], argv + 1);
	} else if (g_str_equal(name, "--version")) {
		puts("wallprof " WALLPROF_VERSION);
	} else if (g_str_equal(name, "--help") || g_str_equal(name, "-h") ||
	           g_str_equal(name, "help")) {
		print_usage(stdout);
	} else if (*name) {
		die("unknown command '%s'; see 'wallprof --help'", name);
	} else {
		print_usage(stderr);
		status = EXIT_BAD_USAGE;
	}
	close_output(stdout, NULL);
	return status;
}
