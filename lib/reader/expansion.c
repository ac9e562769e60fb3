#include "reader/expansion.h"

#include <string.h>

void expansion_add_rows(struct expansion *expansion, uint64_t bytes)
{
	enum { FREE_BYTES = 48 << 20, PER_INPUT_BYTE = 32 };
	expansion->row_bytes += bytes;
	if (expansion->refuse &&
	    expansion->row_bytes > FREE_BYTES + PER_INPUT_BYTE * expansion->input_bytes)
		expansion->refuse(expansion->input_name,
		                  "its paths are too deep, or its names too long, for its size");
}

/* costs_add_stratum() searches a list, which a host's weights keep short: they are powers of 2. */
void expansion_add_stratum(struct expansion *expansion, const struct stratum *stratum)
{
	enum { MOST_STRATA = 4096 };
	const uint64_t key = stratum->sums.weight * OPS + stratum->op;
	g_hash_table_add(expansion->strata, GSIZE_TO_POINTER(key));
	if (expansion->refuse && g_hash_table_size(expansion->strata) > MOST_STRATA)
		expansion->refuse(expansion->input_name, "its samples have too many weights");
}

static uint64_t frame_bytes(struct address frame)
{
	enum { FRAME_BYTES = 512 };
	if (!frame.module)
		return FRAME_BYTES;
	const GArray *symbols =
	        g_hash_table_lookup(frame.module->symbols, GSIZE_TO_POINTER(frame.offset));
	const uint64_t unnamed = FRAME_BYTES + strlen(frame.module->path);
	uint64_t bytes = 0;
	EACH_VALUE (const struct symbol, symbol, symbols)
		bytes += unnamed + strlen(symbol->function) + strlen(symbol->file) +
		         strlen(symbol->origin);
	return MAX(bytes, unnamed);
}

void expansion_check_frames(const struct expansion *expansion, const struct profile *profile)
{
	enum { FREE_BYTES = 128 << 20, PER_INPUT_BYTE = 1024 };
	if (!expansion->refuse)
		return;
	uint64_t bytes = 0;
	EACH (const struct site, site, profile->sites) {
		for (uint32_t i = 0; i < site->depth; i++)
			bytes += frame_bytes(site->frames[i]);
		if (bytes > FREE_BYTES + PER_INPUT_BYTE * expansion->input_bytes)
			expansion->refuse("the input",
			                  "its frames have too many symbols for its size");
	}
}
