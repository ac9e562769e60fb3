/* All that depends on the processor, with arch.S. -DWALLPROF_PORTABLE takes the plain C paths. */
#pragma once

#if defined(__x86_64__) && !defined(WALLPROF_PORTABLE)
#define ARCH_X86 1
#else
#define ARCH_X86 0
#endif

/* The sizes of arch.S's tables for wrapped functions. */
#define ARCH_WRAP_FUNCTIONS 4096
#define ARCH_WRAP_CALL_SITES 8192
#define ARCH_STUB_BYTES 16

#ifndef __ASSEMBLER__

#include "record/record.h"

#include <elf.h>

#define EXPORT __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
/* Orders this thread's stores as a signal handler sees them. */
#define compiler_barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* Calls function(argument) on the stack that ends at `top`. Unwinders can walk back out. */
void arch_call_on_stack(void *argument, void (*function)(void *), void *top);

#if defined(__x86_64__)
#include <linux/audit.h>
#define ARCH_AUDIT AUDIT_ARCH_X86_64
#define ARCH_RELOCATES_POINTER(type)                                                               \
	((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT || (type) == R_X86_64_64)
#elif defined(__aarch64__)
#include <linux/audit.h>
#define ARCH_AUDIT AUDIT_ARCH_AARCH64
#define ARCH_RELOCATES_POINTER(type)                                                               \
	((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT || (type) == R_AARCH64_ABS64)
#else
#error "wallprof runs on x86-64 and aarch64"
#endif

/* On x86-64, the caller's stack pointer. Its return address and frame pointer lie just below. */
#define arch_caller_stack() ((uintptr_t)__builtin_frame_address(0) + 2 * sizeof(uintptr_t))

/* The host must see no floating-point flag or trap of wallprof's making. */
INLINE uint64_t arch_hold_floats(void)
{
#if defined(__x86_64__)
	enum { ALL_MASKED = 0x1f80 };
	uint32_t state;
	__asm__ volatile("stmxcsr %0" : "=m"(state)::"memory");
	if (unlikely(~state & ALL_MASKED))
		__asm__ volatile("ldmxcsr %0" ::"m"((uint32_t){state | ALL_MASKED}) : "memory");
#else
	uint64_t state;
	__asm__ volatile("mrs %0, fpsr" : "=r"(state)::"memory");
#endif
	return state;
}

INLINE void arch_restore_floats(const uint64_t *state)
{
#if defined(__x86_64__)
	__asm__ volatile("ldmxcsr %0" ::"m"(*state) : "memory");
#else
	__asm__ volatile("msr fpsr, %0" ::"r"(*state) : "memory");
#endif
}

/* Until the end of the block. */
#define HOLD_FLOATS                                                                                \
	__attribute__((cleanup(arch_restore_floats), unused)) const uint64_t floats =              \
	        arch_hold_floats()

#if ARCH_X86

#include <cpuid.h>

/* Whether arch_ticks() runs at one rate on every core and in every power state. */
INLINE bool arch_ticks_are_steady(void)
{
	uint32_t a, b, c, d;
	__cpuid(0x80000007, a, b, c, d);
	return d >> 8 & 1;
}

INLINE uint64_t arch_ticks(void)
{
	uint64_t low, high;
	__asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
	return high << 32 | low;
}

/* Without it a clock reading overlaps the call that it is meant to time. */
INLINE void arch_fence(void)
{
	__asm__ volatile("lfence" ::: "memory");
}

INLINE uintptr_t arch_stack_pointer(void)
{
	uintptr_t pointer;
	__asm__("mov %%rsp, %0" : "=r"(pointer));
	return pointer;
}

/* Each subtracts and says whether the result is negative: one instruction and a branch. */
INLINE bool arch_count_down(int32_t *counter)
{
	bool negative;
	__asm__("subl $1, %0" : "+m"(*counter), "=@ccs"(negative));
	return negative;
}

INLINE bool arch_count_down_by(int64_t *counter, uint64_t amount)
{
	bool negative;
	__asm__("subq %2, %0" : "+m"(*counter), "=@ccs"(negative) : "r"(amount));
	return negative;
}

/* The XSAVE components that can hold arguments, or 0 where there is only FXSAVE. */
INLINE uint32_t arch_vector_components(void)
{
	enum { SSE = 2, AVX = 4, ZMM_HIGH = 64 };
	uint32_t a, b, c, d;
	__cpuid(1, a, b, c, d);
	return c & bit_OSXSAVE ? SSE | AVX | ZMM_HIGH : 0;
}

#else

#define arch_ticks monotonic_ns

INLINE bool arch_ticks_are_steady(void)
{
	return true;
}

INLINE void arch_fence(void)
{
	compiler_barrier();
}

INLINE uintptr_t arch_stack_pointer(void)
{
	return (uintptr_t)__builtin_frame_address(0);
}

INLINE bool arch_count_down(int32_t *counter)
{
	return --*counter < 0;
}

INLINE bool arch_count_down_by(int64_t *counter, uint64_t amount)
{
	return (*counter -= (int64_t)amount) < 0;
}

INLINE uint32_t arch_vector_components(void)
{
	return 0;
}

#endif
#endif
