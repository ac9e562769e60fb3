/* This file switches stacks, and holds the trampolines of wrapped functions. */
#include "base/arch.h"

#define FUNCTION(name) .globl name; .hidden name; .type name, %function; .p2align 4; name:

	.text

FUNCTION(arch_call_on_stack)
	.cfi_startproc
#if defined(__x86_64__)
	push	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov	%rdx, %rsp
	call	*%rsi
	leave
	.cfi_def_cfa %rsp, 8
	ret
#else
	hint	34 /* This is `bti c`, which older processors skip. */
	stp	x29, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov	x29, sp
	.cfi_def_cfa_register x29
	mov	sp, x2
	blr	x1
	mov	sp, x29
	ldp	x29, x30, [sp], 16
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	ret
#endif
	.cfi_endproc

#if ARCH_X86

/* These are the members of struct arch_wrap. */
#define PERSONALITY arch_wrap
#define ENTER_QUICKLY (arch_wrap + 8)
#define ENTER (arch_wrap + 16)
#define LEAVE_QUICKLY (arch_wrap + 24)
#define LEAVE (arch_wrap + 32)
#define VECTOR_COMPONENTS (arch_wrap + 40)
#define TARGETS (arch_wrap + 48)
#define CALL_SITES (TARGETS + 8 * ARCH_WRAP_FUNCTIONS)

	.hidden	arch_wrap
	.comm	arch_wrap, 48 + 8 * (ARCH_WRAP_FUNCTIONS + ARCH_WRAP_CALL_SITES), 64

/* A wrapped call goes: caller -> thunk -> wrap_entry -> stub -> function -> stub -> wrap_exit.
 *
 * The stack keeps its layout, so every kind of argument passes through: the stub takes the place of
 * the caller's return address. There is a stub for each call site, and CALL_SITES holds the
 * address that it stands for. As nothing is kept per call, longjmp and fibers cannot upset it. */

FUNCTION(arch_wrap_thunks)
	.cfi_startproc
	.set	index, 0
	.rept	ARCH_WRAP_FUNCTIONS
	endbr64
	mov	$index, %r11d
	jmp	wrap_entry
	.p2align 4
	.set	index, index + 1
	.endr
	.cfi_endproc

#define PUSH(register) push register; .cfi_adjust_cfa_offset 8
#define POP(register) pop register; .cfi_adjust_cfa_offset -8

/* The quick handlers use no vector register, and the slow ones are called through here. The
 * handler is in r11, and its arguments are in rdi and rsi. */
FUNCTION(call_keeping_vectors)
	.cfi_startproc
	PUSH(%rbp)
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	sub	$1664, %rsp
	and	$-64, %rsp
	xor	%edx, %edx
	mov	VECTOR_COMPONENTS(%rip), %eax
	test	%eax, %eax
	jz	1f
	.irp	header, 512, 520, 528, 536, 544, 552, 560, 568
	mov	%rdx, \header(%rsp)
	.endr
	xsave	(%rsp)
	call	*%r11
	mov	%rax, %r11
	mov	VECTOR_COMPONENTS(%rip), %eax
	xor	%edx, %edx
	xrstor	(%rsp)
	jmp	2f
1:	fxsave	(%rsp)
	call	*%r11
	mov	%rax, %r11
	fxrstor	(%rsp)
2:	mov	%r11, %rax
	leave
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc

FUNCTION(wrap_entry)
	.cfi_startproc
	PUSH(%rax); PUSH(%rdi); PUSH(%rsi); PUSH(%rdx); PUSH(%rcx); PUSH(%r8); PUSH(%r9); PUSH(%r10)
	PUSH(%r11)
	mov	%r11d, %edi
	lea	72(%rsp), %rsi
	call	*ENTER_QUICKLY(%rip)
	test	%rax, %rax
	jnz	1f
	mov	(%rsp), %rdi
	lea	72(%rsp), %rsi
	mov	ENTER(%rip), %r11
	call	call_keeping_vectors
1:	POP(%r11)
	lea	TARGETS(%rip), %r10
	mov	(%r10, %r11, 8), %r11
	mov	%rax, %r10
	POP(%rax) /* The old r10 is dropped: no exported function has a static chain. */
	POP(%r9); POP(%r8); POP(%rcx); POP(%rdx); POP(%rsi); POP(%rdi); POP(%rax)
	test	%r10, %r10
	jz	2f
	add	$8, %rsp
	.cfi_def_cfa_offset 0
	.cfi_escape 0x10, 16, 2, 0x77, 0x78 /* The return address is at rsp - 8. */
	notrack jmp *%r10
	.cfi_def_cfa_offset 8
	.cfi_restore 16
2:	jmp	*%r11
	.cfi_endproc

/* A stub's frame is empty, so its CFA equals its caller's, and the unwinder would take one for the
 * other. Marking it a signal frame tells them apart; the return address is then read as exact,
 * hence the final minus 1.
 *   CFA = rsp + (rip % 16 >= 9 ? 8 : 0)
 *   return address = *(stub + 9 + the push's displacement) - 1 */
FUNCTION(arch_wrap_stubs)
	.cfi_startproc
	.cfi_signal_frame
	.cfi_personality 0x9b, PERSONALITY
	.cfi_escape 0x0f, 11, 0x77, 0, 0x80, 0, 0x3f, 0x1a, 0x39, 0x2a, 0x33, 0x24, 0x22
	.cfi_escape 0x16, 16, 17, 0x80, 0, 0x09, 0xf0, 0x1a, 0x12, 0x23, 5, 0x94, 4, 0x22, 0x23, 9, 0x06, 0x31, 0x1c, 0x96
	.set	index, 0
	.rept	ARCH_WRAP_CALL_SITES
	call	*%r11
	push	CALL_SITES + 8 * index(%rip)
	jmp	wrap_exit
	.p2align 4
	.set	index, index + 1
	.endr
	.cfi_endproc

FUNCTION(wrap_exit)
	.cfi_startproc
	PUSH(%rax); PUSH(%rdx); PUSH(%rdx)
	lea	24(%rsp), %rdi
	call	*LEAVE_QUICKLY(%rip)
	test	%al, %al
	jnz	1f
	lea	24(%rsp), %rdi
	mov	LEAVE(%rip), %r11
	call	call_keeping_vectors
1:	POP(%rdx); POP(%rdx); POP(%rax)
	ret
	.cfi_endproc

#endif

/* The note says that this file, like the compiled ones, keeps to the processor's rules for indirect
 * branches and for its stack of return addresses. */
#if defined(__x86_64__)
#define PROPERTY 0xc0000002 /* GNU_PROPERTY_X86_FEATURE_1_AND */
#define FEATURES 3          /* IBT and SHSTK */
#else
#define PROPERTY 0xc0000000 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND */
#define FEATURES 5          /* BTI and GCS */
#endif
	.section .note.gnu.property, "a"
	.p2align 3
	.long	4, 16, 5 /* These are the sizes of the name and the rest, and NT_GNU_PROPERTY_TYPE_0. */
	.asciz	"GNU"
	.long	PROPERTY, 4, FEATURES, 0

	.section .note.GNU-stack, "", %progbits
