/* Short names for the compiler's attributes and hints. */
#pragma once

#define EXPORT __attribute__((visibility("default")))
/* A hidden variable is reached without the global offset table, which saves an instruction. */
#define HIDDEN __attribute__((visibility("hidden")))
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
/* Orders this thread's stores as a signal handler sees them. */
#define compiler_barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)
