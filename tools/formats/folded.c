/* Folded stacks: frames joined by semicolons, a space, and a number. */
#include "cli/table.h"
#include "formats/export.h"

#include <inttypes.h>

void write_folded(const GPtrArray *flames, enum flame_value value, FILE *out)
{
	EACH (const struct flame, flame, flames) {
		if (!flame->values[value])
			continue;
		for (guint i = 0; i < flame->frames->len; i++) {
			g_autofree char *name =
			        printable(g_array_index(flame->frames, struct symbol, i).function);
			fprintf(out, "%s%s", i ? ";" : "", g_strdelimit(name, ";", ':'));
		}
		fprintf(out, " %" PRIu64 "\n", flame->values[value]);
	}
}
