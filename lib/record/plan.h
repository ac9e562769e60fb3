/* What the launcher and the host agree on, to route an allocator that is linked into a module.
 *
 * The host connects to the launcher and sends a request. It gets a plan for each allocator in that
 * module, and then an empty one. An address is the module's own, from before it was loaded. */
#pragma once

#include "log/writer.h"
#include "record/record.h"

#include <sys/socket.h>
#include <sys/un.h>

/* X(sort, operation, size) says what an entry point does with its arguments a, b and c. The block
 * that is freed or resized is always a. */
#define SORTS(X)                                                                                   \
	X(MALLOC, OP_MALLOC, a)                                                                    \
	X(MALLOC_ARRAY, OP_MALLOC, product(a, b))                                                  \
	X(STRDUP, OP_MALLOC, STRING_SIZE)                                                          \
	X(STRNDUP, OP_MALLOC, PREFIX_SIZE)                                                         \
	X(ZALLOC, OP_CALLOC, a)                                                                    \
	X(CALLOC, OP_CALLOC, product(a, b))                                                        \
	X(REALLOC, OP_REALLOC, b)                                                                  \
	X(REALLOC_ARRAY, OP_REALLOC, product(b, c))                                                \
	X(XALLOCX, OP_REALLOC, b)                                                                  \
	X(ALIGNED, OP_ALIGNED, a)                                                                  \
	X(ALIGNED_ARRAY, OP_ALIGNED, product(a, b))                                                \
	X(MEMALIGN, OP_ALIGNED, b)                                                                 \
	X(POSIX_MEMALIGN, OP_ALIGNED, c)                                                           \
	X(FREE, OP_FREE, 0)

#define SORT_ID(sort, op, size) SORT_##sort,
enum sort { SORTS(SORT_ID) SORT_COUNT };

enum {
	PLAN_ENTRIES = 96,
	PLAN_RANGES = 48,
	PLAN_JUMP_BYTES = 5,   /* The host writes a jump of this size over an entry point. */
	PLAN_MOVED_BYTES = 20, /* The last instruction that the jump covers may take 15. */
	PLAN_CODE_BYTES = 40,
	PLAN_FIXUPS = 5,
};

struct plan_request {
	uint64_t plan_bytes; /* Another release may lay a plan out differently. */
	char build[68], path[RECORD_PATH_BYTES];
};

struct plan_entry {
	uint64_t address; /* The jump goes here. */
	uint8_t sort, moved_bytes, code_bytes, fixup_count;
	uint8_t fakes_call; /* `code` pushes a return address, which a shadow stack would lack. */
	uint8_t expected[PLAN_MOVED_BYTES];
	/* `code` does what `expected` did and jumps back. It is written as if it lay at `address`,
	 * so the 32-bit displacement at each of `fixups` has to be corrected for where it does. */
	uint8_t code[PLAN_CODE_BYTES], fixups[PLAN_FIXUPS];
};

struct plan_range {
	uint64_t from, to;
};

struct plan {
	struct record_linked allocator; /* Its name is empty in the last plan. */
	char obstacle[112];             /* It says why there are no entries. */
	char way_out[96];               /* It says how else the calls could be seen, or is empty. */
	uint32_t entry_count, range_count;
	uint64_t defines_malloc;                 /* `malloc` itself is among the entries. */
	uint64_t mallctlnametomib, mallctlbymib; /* These are 0 unless jemalloc has them. */
	struct plan_entry entries[PLAN_ENTRIES];
	struct plan_range ranges[PLAN_RANGES]; /* This code maps the allocator's memory. */
};

/* The socket is in the abstract namespace, so it goes with the launcher, however that ends. */
static inline struct sockaddr_un plan_address(uint64_t run)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct writer out = WRITER(address.sun_path);
	put_text(&out, "@wallprof-plans-");
	put_unsigned(&out, run);
	address.sun_path[0] = '\0';
	return address;
}
