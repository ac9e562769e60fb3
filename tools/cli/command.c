#include "cli/command.h"

#include "cli/table.h"
#include "reader/directory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

int choose(const char *option, const char *value, const char *choices)
{
	g_auto(GStrv) words = g_strsplit(choices, "|", -1);
	const int index =
	        value ? word_index((const char *const *)words, g_strv_length(words), value) : 0;
	if (index < 0)
		die("bad %s '%s': valid values are %s", option, value, choices);
	return index;
}
