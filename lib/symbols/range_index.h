/* An index from addresses to the ranges that hold them. It is a GArray of struct range, which is
 * sorted once it is complete. Ranges may overlap. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>

/* The addresses of a symbol, a unit or a function. */
struct range {
	uint64_t start, end;
	uint64_t furthest_end; /* among this range and those before it in the index */
	uint32_t rank;         /* of the ranges that hold an address, the lowest rank is chosen */
	union {
		Dwarf_Die die; /* of a unit or a function */
		struct {       /* of a symbol */
			const char *name;
			const char *file;   /* null unless the symbol is local to it */
			const char *origin; /* null until it is needed */
		};
	};
};

GArray *index_new(void);
void index_sort(GArray *index);
/* Returns null if no range holds the address. */
struct range *index_find(const GArray *index, uint64_t address);
