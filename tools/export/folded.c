/* Writes folded stacks: a line holds frames joined by semicolons, a space, and a number. */
#include "cli/terminal.h"
#include "export/export.h"

#include <inttypes.h>

void write_folded(const GPtrArray *samples, enum sample_value value, FILE *out)
{
	EACH (const struct stack_sample, sample, samples) {
		if (!sample->values[value])
			continue;
		for (guint i = 0; i < sample->frames->len; i++) {
			g_autofree char *name =
			        printable(g_array_index(sample->frames, struct symbol, i).function);
			fprintf(out, "%s%s", i ? ";" : "", g_strdelimit(name, ";", ':'));
		}
		fprintf(out, " %" PRId64 "\n", sample->values[value]);
	}
}
