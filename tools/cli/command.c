#include "cli/command.h"

#include "symbols/file_search.h"

static char **binary_folders;

static const GOptionEntry binaries_option[] = {
        {"binaries", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &binary_folders,
         "Look for binaries and debug files below DIR too; repeatable", "DIR"},
        {0},
};

static void choose_search_folders(const struct command *command, char **operands)
{
	for (char **folder = binary_folders; folder && *folder; folder++) {
		if (!g_file_test(*folder, G_FILE_TEST_IS_DIR))
			die("--binaries %s is not a directory", *folder);
		search_below(*folder);
	}
	for (char **log = operands; !command->runs_program && *log; log++)
		search_beside(*log);
}

int command_main(const struct command *command, char **arguments)
{
	g_autofree char *name = g_strconcat("wallprof ", command->name, NULL);
	g_autofree char *example = g_strdup_printf("Example:\n  %s %s\n", name, command->example);
	const char *usage = command->operands ? command->operands : "LOG|DIR|-...";
	g_autoptr(GOptionContext) context = g_option_context_new(usage);
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) remaining = g_strdupv(arguments);
	g_set_prgname(name);
	g_option_context_set_summary(context, command->summary);
	g_option_context_set_description(context, example);
	g_option_context_set_strict_posix(context, command->runs_program);
	g_option_context_add_main_entries(context, command->options, NULL);
	if (!command->names_no_code)
		g_option_context_add_main_entries(context, binaries_option, NULL);
	if (!g_option_context_parse_strv(context, &remaining, &error))
		die("%s; see '%s --help'", error->message, name);
	char **operands = remaining + 1;
	if (g_strcmp0(*operands, "--") == 0)
		operands++;
	choose_search_folders(command, operands);
	return command->run(operands);
}

guint choose(const char *option, const char *value, const char *choices)
{
	g_auto(GStrv) names = g_strsplit(choices, "|", -1);
	for (guint i = 0; names[i]; i++)
		if (!value || g_str_equal(value, names[i]))
			return i;
	die("bad %s '%s': valid values are %s", option, value, choices);
}

guint row_limit(int top, bool for_people, guint usual)
{
	if (top >= 0)
		return (guint)top;
	return for_people ? usual : 0;
}
