/* All that depends on the processor is here and in arch.S: the clock, countdowns, floating-point
 * state, stacks and the trampolines of wrapped calls. -DWALLPROF_PORTABLE takes the plain C paths.
 */
#pragma once

#if defined(__x86_64__) && !defined(WALLPROF_PORTABLE)
#define ARCH_X86 1
#else
#define ARCH_X86 0
#endif

/* These are the sizes of arch.S's tables for wrapped functions. */
#define ARCH_WRAP_FUNCTIONS 4096
#define ARCH_WRAP_CALL_SITES 8192
#define ARCH_STUB_BYTES 16

#ifndef __ASSEMBLER__

#include "base/compiler.h"
#include "record/record.h"

#include <elf.h>
#include <linux/audit.h>

/* Every allocator entry point takes up to four words and returns at most one. */
typedef uintptr_t word;
typedef word (*entry_function)(word, word, word, word);

/* Calls function(argument) on the stack that ends at `top`. Unwinders can walk back out. */
void arch_call_on_stack(void *argument, void (*function)(void *), void *top);

/* An import is wrapped by pointing it at the thunk that has the index of its target. The
 * trampolines then call these handlers, where `slot` is the place of the return address. */
extern HIDDEN struct arch_wrap {
	void *personality; /* It comes first, as clang takes no offset in .cfi_personality. */
	/* These two return the stub to call the target from, or null to decline. */
	const char *(*enter_quickly)(uint32_t index, const uintptr_t *slot);
	const char *(*enter)(uint32_t index, const uintptr_t *slot);
	bool (*leave_quickly)(const uintptr_t *slot);
	void (*leave)(const uintptr_t *slot);
	uint64_t vector_components;
	void *targets[ARCH_WRAP_FUNCTIONS];
	uintptr_t call_sites[ARCH_WRAP_CALL_SITES]; /* Each stub returns to its address here. */
} arch_wrap;
extern HIDDEN const char arch_wrap_thunks[], arch_wrap_stubs[];

/* A stub's unwind rule is beyond eh_frame.c, so a walk steps over it here. Returns false if the
 * frame is not a stub's. */
INLINE bool arch_leave_stub(uintptr_t *address, uintptr_t *stack_pointer)
{
#if ARCH_X86
	enum { AFTER_PUSH = 9 };
	const uintptr_t offset = *address - 1 - (uintptr_t)arch_wrap_stubs;
	if (offset / ARCH_STUB_BYTES >= ARCH_WRAP_CALL_SITES)
		return false;
	*address = arch_wrap.call_sites[offset / ARCH_STUB_BYTES];
	*stack_pointer += offset % ARCH_STUB_BYTES >= AFTER_PUSH ? sizeof(uintptr_t) : 0;
	return true;
#else
	(void)address, (void)stack_pointer;
	return false;
#endif
}

#if defined(__x86_64__)
enum { DWARF_FRAME_POINTER = 6, DWARF_STACK_POINTER = 7, DWARF_RETURN_ADDRESS = 16 };
#define ARCH_AUDIT AUDIT_ARCH_X86_64
#define ARCH_LARGEST_PAGE 4096
/* The loader ignores this addend, in which `-z mark-plt` notes the place of the PLT entry. */
#define ARCH_IGNORES_ADDEND(type) ((type) == R_X86_64_JUMP_SLOT)
#define ARCH_RELOCATES_POINTER(type)                                                               \
	((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT || (type) == R_X86_64_64)
#elif defined(__aarch64__)
enum { DWARF_FRAME_POINTER = 29, DWARF_STACK_POINTER = 31, DWARF_RETURN_ADDRESS = 30 };
#define ARCH_AUDIT AUDIT_ARCH_AARCH64
#define ARCH_LARGEST_PAGE 65536
#define ARCH_IGNORES_ADDEND(type) false
#define ARCH_RELOCATES_POINTER(type)                                                               \
	((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT || (type) == R_AARCH64_ABS64)
#else
#error "wallprof runs on x86-64 and aarch64"
#endif

/* aarch64 may sign a return address. `hint 7` is xpaclri, which older processors skip. */
INLINE uintptr_t arch_strip_signature(uintptr_t address)
{
#if defined(__aarch64__)
	register uintptr_t link __asm__("x30") = address;
	__asm__("hint 7" : "+r"(link));
	address = link;
#endif
	return address;
}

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

/* The state is restored at the end of the block. */
#define HOLD_FLOATS                                                                                \
	__attribute__((cleanup(arch_restore_floats), unused)) const uint64_t floats =              \
	        arch_hold_floats()

/* These write the x86-64 code that routes a linked allocator. It has no call or return, so a shadow
 * stack stays in step. */
enum { ARCH_WAY_IN_BYTES = 20, ARCH_LANDING_BYTES = 4 };

INLINE void arch_write_jump(uint8_t *code, const uint8_t *target)
{
	const int32_t displacement = (int32_t)(target - (code + 5));
	code[0] = 0xe9;
	__builtin_memcpy(code + 1, &displacement, sizeof displacement);
}

/* This is `mov $argument, %r8d; jmp *0(%rip)`, and the function's address. */
INLINE void arch_write_way_in(uint8_t *code, uint32_t fifth_argument, uint64_t function)
{
	__builtin_memcpy(code, (const uint8_t[12]){0x41, 0xb8, [6] = 0xff, 0x25}, 12);
	__builtin_memcpy(code + 2, &fifth_argument, sizeof fifth_argument);
	__builtin_memcpy(code + 12, &function, sizeof function);
}

/* This is `endbr64`, at which an indirect call may land. */
INLINE void arch_write_landing(uint8_t *code)
{
	__builtin_memcpy(code, (const uint8_t[]){0xf3, 0x0f, 0x1e, 0xfa}, ARCH_LANDING_BYTES);
}

#if ARCH_X86

#include <cpuid.h>

/* Tells whether arch_ticks() runs at one rate on every core and in every power state. */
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

/* These subtract and tell whether the result is negative, in one instruction and a branch. */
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

/* Returns the XSAVE components that can hold arguments, or 0 where there is only FXSAVE. */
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
	*counter -= (int64_t)amount;
	return *counter < 0;
}

#endif
#endif
