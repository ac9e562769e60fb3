#include "cli/command.h"

#include <locale.h>
#include <string.h>

static const struct command *const commands[] = {
        &run_command,        &summary_command, &sites_command,  &spikes_command,
        &top_command,        &recover_command, &merge_command,  &diff_command,
        &allocators_command, &export_command,  &report_command,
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

static int run(const struct command *command, char **arguments)
{
	g_autofree char *name = g_strconcat("wallprof ", command->name, NULL);
	g_autofree char *example = g_strdup_printf("Example:\n  %s %s\n", name, command->example);
	g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) words = g_strdupv(arguments);
	g_set_prgname(name);
	g_option_context_set_summary(context, command->summary);
	g_option_context_set_description(context, example);
	g_option_context_set_strict_posix(context, command->runs_program);
	g_option_context_add_main_entries(context, command->options, NULL);
	if (!g_option_context_parse_strv(context, &words, &error))
		die("%s; see '%s --help'", error->message, name);
	return command->run(words + 1 + (g_strcmp0(words[1], "--") == 0));
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc == 3 && strcmp(argv[1], "help") == 0) {
		argv[1] = argv[2];
		argv[2] = "--help";
	}
	const char *name = argc > 1 ? argv[1] : "";
	int status = 0;
	size_t i = 0;
	while (i < COUNT_OF(commands) && strcmp(commands[i]->name, name) != 0)
		i++;
	if (i < COUNT_OF(commands)) {
		status = run(commands[i], argv + 1);
	} else if (strcmp(name, "--version") == 0) {
		puts("wallprof " WALLPROF_VERSION);
	} else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 ||
	           strcmp(name, "help") == 0) {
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
