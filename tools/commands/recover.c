#include "cli/command.h"
#include "run/recovery.h"

static int recover(char **directories)
{
	bool sound = *directories || recover_directory(NULL, false);
	for (; *directories; directories++)
		sound &= recover_directory(*directories, false);
	return sound ? 0 : EXIT_BAD_USAGE;
}

const struct command recover_command = {"recover",
                                        "[DIR...]",
                                        "Turn the records of crashed or killed processes into logs",
                                        "logs/",
                                        (const GOptionEntry[]){{0}},
                                        false,
                                        recover};
