/* The allocator's entry points that wallprof stands in front of, as lists of
 * X(id, symbol, operation). Every table that has a row for each is made from these. */
#pragma once

#include "base/arch.h"

#define C_ENTRIES(X)                                                                               \
	X(MALLOC, malloc, OP_MALLOC)                                                               \
	X(FREE, free, OP_FREE)                                                                     \
	X(CALLOC, calloc, OP_CALLOC)                                                               \
	X(REALLOC, realloc, OP_REALLOC)                                                            \
	X(POSIX_MEMALIGN, posix_memalign, OP_ALIGNED)                                              \
	X(ALIGNED_ALLOC, aligned_alloc, OP_ALIGNED)                                                \
	X(MEMALIGN, memalign, OP_ALIGNED)                                                          \
	X(VALLOC, valloc, OP_ALIGNED)                                                              \
	X(PVALLOC, pvalloc, OP_ALIGNED)

#define JEMALLOC_ENTRIES(X)                                                                        \
	X(MALLOCX, mallocx, OP_MALLOC)                                                             \
	X(RALLOCX, rallocx, OP_REALLOC)                                                            \
	X(XALLOCX, xallocx, OP_REALLOC)                                                            \
	X(DALLOCX, dallocx, OP_FREE)                                                               \
	X(SDALLOCX, sdallocx, OP_FREE)

#define NEW_ENTRIES(X)                                                                             \
	X(NEW, _Znwm, OP_MALLOC)                                                                   \
	X(NEW_ARRAY, _Znam, OP_MALLOC)                                                             \
	X(NEW_NOTHROW, _ZnwmRKSt9nothrow_t, OP_MALLOC)                                             \
	X(NEW_ARRAY_NOTHROW, _ZnamRKSt9nothrow_t, OP_MALLOC)                                       \
	X(NEW_ALIGNED, _ZnwmSt11align_val_t, OP_ALIGNED)                                           \
	X(NEW_ARRAY_ALIGNED, _ZnamSt11align_val_t, OP_ALIGNED)                                     \
	X(NEW_ALIGNED_NOTHROW, _ZnwmSt11align_val_tRKSt9nothrow_t, OP_ALIGNED)                     \
	X(NEW_ARRAY_ALIGNED_NOTHROW, _ZnamSt11align_val_tRKSt9nothrow_t, OP_ALIGNED)

#define DELETE_ENTRIES(X)                                                                          \
	X(DELETE, _ZdlPv, OP_FREE)                                                                 \
	X(DELETE_ARRAY, _ZdaPv, OP_FREE)                                                           \
	X(DELETE_SIZED, _ZdlPvm, OP_FREE)                                                          \
	X(DELETE_ARRAY_SIZED, _ZdaPvm, OP_FREE)                                                    \
	X(DELETE_NOTHROW, _ZdlPvRKSt9nothrow_t, OP_FREE)                                           \
	X(DELETE_ARRAY_NOTHROW, _ZdaPvRKSt9nothrow_t, OP_FREE)                                     \
	X(DELETE_ALIGNED, _ZdlPvSt11align_val_t, OP_FREE)                                          \
	X(DELETE_ARRAY_ALIGNED, _ZdaPvSt11align_val_t, OP_FREE)                                    \
	X(DELETE_SIZED_ALIGNED, _ZdlPvmSt11align_val_t, OP_FREE)                                   \
	X(DELETE_ARRAY_SIZED_ALIGNED, _ZdaPvmSt11align_val_t, OP_FREE)                             \
	X(DELETE_ALIGNED_NOTHROW, _ZdlPvSt11align_val_tRKSt9nothrow_t, OP_FREE)                    \
	X(DELETE_ARRAY_ALIGNED_NOTHROW, _ZdaPvSt11align_val_tRKSt9nothrow_t, OP_FREE)

#define ENTRIES(X) C_ENTRIES(X) JEMALLOC_ENTRIES(X) NEW_ENTRIES(X) DELETE_ENTRIES(X)

#define ENTRY_ID(id, symbol, op) ENTRY_##id,
enum entry { ENTRIES(ENTRY_ID) ENTRY_COUNT };

extern HIDDEN const char *const entry_symbols[ENTRY_COUNT];
extern HIDDEN const uint8_t entry_ops[ENTRY_COUNT];
