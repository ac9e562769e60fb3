#include "cli/output.h"

#include "cli/terminal.h"
#include "reader/directory.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

void refuse_to_overwrite(const char *output, char **inputs)
{
	for (; output && *inputs; inputs++)
		if (is_same_file(output, *inputs))
			die("%s is an input, and would be overwritten", output);
}

FILE *open_output(const char *path)
{
	FILE *out = !path || strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
	if (!out)
		die("cannot write %s: %s", path, g_strerror(errno));
	return out;
}

void close_output(FILE *out, const char *path)
{
	if (fflush(out) != 0 || ferror(out) || (out != stdout && fclose(out) != 0))
		die("cannot write %s: %s", path ? path : "standard output", g_strerror(errno));
}

void write_gzip(FILE *out, const void *bytes, size_t size)
{
	gzFile file = gzdopen(dup(fileno(out)), "wb");
	if (!file || gzfwrite(bytes, 1, size, file) != size || gzclose(file) != Z_OK)
		die("cannot write the compressed output: %s", g_strerror(errno));
}
