/* `wallprof recover` turns the records in each directory, or in the private ones, into logs. */
#include "cli/command.h"
#include "recover/recovery.h"

static int recover(char **directories)
{
	if (!*directories)
		return recover_directory(NULL) ? 0 : EXIT_BAD_USAGE;
	int status = 0;
	for (; *directories; directories++)
		if (!recover_directory(*directories))
			status = EXIT_BAD_USAGE;
	return status;
}

const struct command recover_command = {
        .name = "recover",
        .operands = "[DIR...]",
        .summary = "Turn the records of crashed or killed processes into logs",
        .example = "logs/",
        .options = (const GOptionEntry[]){{0}},
        .names_no_code = true,
        .run = recover};
