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
	X(PVALLOC, pvalloc, OP_ALIGNED)                                                            \
	X(MALLOC_TRIM, malloc_trim, OP_FREE)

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

/* Only some allocators have these, as Y(X, symbol, operation, size). The size is worked out from
 * the arguments a, b and c. glibc's own are left out, since they call malloc and free. The last
 * three give memory back to the kernel, and free no block. */
/* clang-format off */
#define EXTENSIONS(Y, X) \
	Y(X, mallocx, OP_MALLOC, a) Y(X, __libc_malloc, OP_MALLOC, a) \
	Y(X, tc_malloc, OP_MALLOC, a) Y(X, tc_malloc_skip_new_handler, OP_MALLOC, a) \
	Y(X, tc_new, OP_MALLOC, a) Y(X, tc_newarray, OP_MALLOC, a) \
	Y(X, tc_new_nothrow, OP_MALLOC, a) Y(X, tc_newarray_nothrow, OP_MALLOC, a) \
	Y(X, mi_malloc, OP_MALLOC, a) Y(X, mi_malloc_small, OP_MALLOC, a) \
	Y(X, mi_new, OP_MALLOC, a) Y(X, mi_new_nothrow, OP_MALLOC, a) \
	Y(X, mi_mallocn, OP_MALLOC, product(a, b)) Y(X, mi_new_n, OP_MALLOC, product(a, b)) \
	Y(X, strdup, OP_MALLOC, STRING_SIZE) Y(X, mi_strdup, OP_MALLOC, STRING_SIZE) \
	Y(X, strndup, OP_MALLOC, PREFIX_SIZE) Y(X, mi_strndup, OP_MALLOC, PREFIX_SIZE) \
	Y(X, mi_zalloc, OP_CALLOC, a) Y(X, mi_zalloc_small, OP_CALLOC, a) \
	Y(X, __libc_calloc, OP_CALLOC, product(a, b)) Y(X, tc_calloc, OP_CALLOC, product(a, b)) \
	Y(X, mi_calloc, OP_CALLOC, product(a, b)) \
	Y(X, rallocx, OP_REALLOC, b) Y(X, xallocx, OP_REALLOC, b) Y(X, reallocf, OP_REALLOC, b) \
	Y(X, __libc_realloc, OP_REALLOC, b) Y(X, tc_realloc, OP_REALLOC, b) \
	Y(X, mi_realloc, OP_REALLOC, b) Y(X, mi_reallocf, OP_REALLOC, b) \
	Y(X, mi_rezalloc, OP_REALLOC, b) Y(X, mi_new_realloc, OP_REALLOC, b) \
	Y(X, mi_realloc_aligned, OP_REALLOC, b) Y(X, mi_realloc_aligned_at, OP_REALLOC, b) \
	Y(X, mi_rezalloc_aligned, OP_REALLOC, b) Y(X, mi_rezalloc_aligned_at, OP_REALLOC, b) \
	Y(X, mi_reallocn, OP_REALLOC, product(b, c)) Y(X, mi_recalloc, OP_REALLOC, product(b, c)) \
	Y(X, mi_reallocarray, OP_REALLOC, product(b, c)) \
	Y(X, mi_new_reallocn, OP_REALLOC, product(b, c)) \
	Y(X, mi_recalloc_aligned, OP_REALLOC, product(b, c)) \
	Y(X, __libc_valloc, OP_ALIGNED, a) Y(X, __libc_pvalloc, OP_ALIGNED, a) \
	Y(X, tc_valloc, OP_ALIGNED, a) Y(X, tc_pvalloc, OP_ALIGNED, a) \
	Y(X, tc_new_aligned, OP_ALIGNED, a) Y(X, tc_newarray_aligned, OP_ALIGNED, a) \
	Y(X, tc_new_aligned_nothrow, OP_ALIGNED, a) \
	Y(X, tc_newarray_aligned_nothrow, OP_ALIGNED, a) Y(X, mi_valloc, OP_ALIGNED, a) \
	Y(X, mi_pvalloc, OP_ALIGNED, a) Y(X, mi_malloc_aligned, OP_ALIGNED, a) \
	Y(X, mi_malloc_aligned_at, OP_ALIGNED, a) Y(X, mi_zalloc_aligned, OP_ALIGNED, a) \
	Y(X, mi_zalloc_aligned_at, OP_ALIGNED, a) Y(X, mi_new_aligned, OP_ALIGNED, a) \
	Y(X, mi_new_aligned_nothrow, OP_ALIGNED, a) \
	Y(X, __libc_memalign, OP_ALIGNED, b) Y(X, tc_memalign, OP_ALIGNED, b) \
	Y(X, mi_memalign, OP_ALIGNED, b) Y(X, mi_aligned_alloc, OP_ALIGNED, b) \
	Y(X, mi_calloc_aligned, OP_ALIGNED, product(a, b)) \
	Y(X, mi_calloc_aligned_at, OP_ALIGNED, product(a, b)) \
	Y(X, __posix_memalign, OP_ALIGNED, c) Y(X, tc_posix_memalign, OP_ALIGNED, c) \
	Y(X, mi_posix_memalign, OP_ALIGNED, c) \
	Y(X, free_sized, OP_FREE, 0) Y(X, free_aligned_sized, OP_FREE, 0) \
	Y(X, dallocx, OP_FREE, 0) Y(X, sdallocx, OP_FREE, 0) Y(X, cfree, OP_FREE, 0) \
	Y(X, vfree, OP_FREE, 0) Y(X, __libc_free, OP_FREE, 0) Y(X, __libc_cfree, OP_FREE, 0) \
	Y(X, tc_free, OP_FREE, 0) Y(X, tc_cfree, OP_FREE, 0) Y(X, tc_free_sized, OP_FREE, 0) \
	Y(X, tc_delete, OP_FREE, 0) Y(X, tc_deletearray, OP_FREE, 0) \
	Y(X, tc_delete_sized, OP_FREE, 0) Y(X, tc_deletearray_sized, OP_FREE, 0) \
	Y(X, tc_delete_nothrow, OP_FREE, 0) Y(X, tc_deletearray_nothrow, OP_FREE, 0) \
	Y(X, tc_delete_aligned, OP_FREE, 0) Y(X, tc_deletearray_aligned, OP_FREE, 0) \
	Y(X, tc_delete_sized_aligned, OP_FREE, 0) Y(X, tc_deletearray_sized_aligned, OP_FREE, 0) \
	Y(X, tc_delete_aligned_nothrow, OP_FREE, 0) \
	Y(X, tc_deletearray_aligned_nothrow, OP_FREE, 0) Y(X, mi_free, OP_FREE, 0) \
	Y(X, mi_cfree, OP_FREE, 0) Y(X, mi_free_size, OP_FREE, 0) \
	Y(X, mi_free_aligned, OP_FREE, 0) Y(X, mi_free_size_aligned, OP_FREE, 0) \
	Y(X, mi_collect, OP_FREE, 0) Y(X, MallocExtension_ReleaseFreeMemory, OP_FREE, 0) \
	Y(X, MallocExtension_ReleaseToSystem, OP_FREE, 0)
/* clang-format on */
#define STRING_SIZE (a ? strlen((const char *)a) + 1 : 0)
#define PREFIX_SIZE (a ? strnlen((const char *)a, b) + 1 : 0)
#define AS_ENTRY(X, symbol, op, size) X(symbol, symbol, op)

#define ENTRIES(X) C_ENTRIES(X) NEW_ENTRIES(X) DELETE_ENTRIES(X) EXTENSIONS(AS_ENTRY, X)

#define ENTRY_ID(id, symbol, op) ENTRY_##id,
enum entry { ENTRIES(ENTRY_ID) ENTRY_COUNT, ENTRY_LIMIT = 640 };
/* The entries from here on are given out to allocators that are linked into modules. */
#define FIRST_LINKED ENTRY_COUNT
#define FIRST_EXTENSION ENTRY_mallocx
#define FIRST_TRIM ENTRY_mi_collect

extern HIDDEN const char *const entry_symbols[ENTRY_COUNT];
extern HIDDEN uint8_t entry_ops[ENTRY_LIMIT];
