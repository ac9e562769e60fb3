/* This code is data here. It is copied into the host, where it needs no help from this command: once
 * a thread has been sent into it, that thread comes back by itself. */
#include "inject/stub.h"

#include <asm/unistd.h>

#define STACK_BYTES (1 << 20)
#define XSAVE_BYTES (64 << 10)
#define SAVED_BYTES (14 * 8)
#define FORK_WAIT_MS 200
#define EARLIER_FORK_MS 100

#define SIG_SETMASK 2
#define SIG_IGN 1
#define SA_RESTART 0x10000000
#define PROT_READ_WRITE 3
#define MAP_PRIVATE_ANONYMOUS 0x22
#define RTLD_NOW_NODELETE 0x1002
#define EINTR 4
#define SYSCALL_BYTES 2

	.section .rodata
	.globl stub_code, stub_size
	.balign 16
stub_code:
#ifdef __x86_64__

	pushfq
	.irp register, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14
	push %\register
	.endr
	cld
	lea SAVED_BYTES(%rsp), %rbp
	mov plan(%rip), %rbx
	lea PLAN_BLOCKED(%rbx), %rsi
	call set_mask

	/* The thread's own stack may be nearly full. */
	xor %edi, %edi
	mov $STACK_BYTES, %esi
	mov $PROT_READ_WRITE, %edx
	mov $MAP_PRIVATE_ANONYMOUS, %r10d
	mov $-1, %r8
	xor %r9d, %r9d
	mov $__NR_mmap, %eax
	syscall
	test %rax, %rax
	js leave
	mov %rax, %r12
	lea STACK_BYTES - XSAVE_BYTES(%rax), %rsp
	mov $-1, %eax
	mov $-1, %edx
	xsave64 (%rsp)

	call *PLAN_ERRNO_LOCATION(%rbx)
	mov %rax, %r13
	add PLAN_DLERROR_OFFSET(%rbx), %rax
	mov %rax, %r14
	mov (%r13), %eax
	push %rax
	push (%r14)
	movq $0, (%r14)

	mov FRAME_REQUEST(%rbp), %edi
	test $REQUEST_THREAD, %dil
	jnz 1f
	call work
	jmp 2f
1:	call start_worker

2:	pop (%r14)
	pop %rax
	mov %eax, (%r13)
	mov $-1, %eax
	mov $-1, %edx
	xrstor64 (%rsp)
	lea -SAVED_BYTES(%rbp), %rsp
	mov %r12, %rdi
	mov $STACK_BYTES, %esi
	mov $__NR_munmap, %eax
	syscall

leave:
	cmpb $INTERRUPTED_BY_NONE, FRAME_INTERRUPTION(%rbp)
	je 1f
	call fail_call_if_signalled
1:	lea FRAME_MASK(%rbp), %rsi
	call set_mask
	.irp register, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx
	pop %\register
	.endr
	popfq
	lea FRAME_RAX(%rsp), %rsp
	pop %rax
	/* rt_sigreturn would be shorter, but makes the kernel forget how long a sleep has to go. */
	ret $RED_ZONE_BYTES

/* Takes the address of the mask in %rsi. */
set_mask:
	mov $SIG_SETMASK, %edi
	xor %edx, %edx
	mov $8, %r10d
	mov $__NR_rt_sigprocmask, %eax
	syscall
	ret

/* A signal that came meanwhile must interrupt the thread's system call, as it would have done. */
fail_call_if_signalled:
	lea -32(%rsp), %r9
	mov %r9, %rdi
	mov $8, %esi
	mov $__NR_rt_sigpending, %eax
	syscall
	mov FRAME_MASK(%rbp), %r8
	not %r8
	and (%r9), %r8
1:	bsf %r8, %rdi
	jz 3f
	btr %rdi, %r8
	inc %edi
	xor %esi, %esi
	mov %r9, %rdx
	mov $8, %r10d
	mov $__NR_rt_sigaction, %eax
	syscall
	cmpq $SIG_IGN, (%r9)
	jbe 1b
	cmpb $INTERRUPTED_BY_ANY, FRAME_INTERRUPTION(%rbp)
	je 2f
	testl $SA_RESTART, 8(%r9)
	jnz 1b
2:	movq $-EINTR, FRAME_RAX(%rbp)
	addq $SYSCALL_BYTES, FRAME_RIP(%rbp)
3:	ret

/* The borrowed thread may hold a lock of the program's that a thread in the loader is waiting for. */
start_worker:
	push %rax
	mov %rdi, %rcx
	mov %rsp, %rdi
	xor %esi, %esi
	lea work(%rip), %rdx
	call *PLAN_PTHREAD_CREATE(%rbx)
	test %eax, %eax
	jnz 1f
	mov (%rsp), %rdi
	call *PLAN_PTHREAD_DETACH(%rbx)
1:	pop %rax
	ret

/* Opens the library, calls its routing function, and answers in the mailbox. %edi has the request.
 *
 * The child of a fork in the midst of this would have a loader that is locked for ever. So this and
 * forks wait for each other, through handlers that stay. A fork that began before they were
 * registered does not run them, and is given time to end. */
work:
	push %rbx
	push %r12
	push %r13
	mov plan(%rip), %rbx
	mov PLAN_MAILBOX(%rbx), %r12
	mov %edi, %r13d
	lock btsl $0, MAILBOX_HAS_HANDLERS(%r12)
	jc 2f
	lea before_fork(%rip), %rdi
	lea after_fork_in_parent(%rip), %rsi
	lea after_fork_in_child(%rip), %rdx
	xor %ecx, %ecx
	call *PLAN_REGISTER_ATFORK(%rbx)
	test $REQUEST_THREAD, %r13b
	jz 2f
	mov $EARLIER_FORK_MS, %edx
1:	call sleep
2:	lock orl $1, MAILBOX_BUSY(%r12)
	cmpl $0, MAILBOX_FORKS(%r12)
	je 3f
	movl $0, MAILBOX_BUSY(%r12)
	mov $1, %edx
	jmp 1b

3:	lea PLAN_PATH(%rbx), %rdi
	mov $RTLD_NOW_NODELETE, %esi
	call *PLAN_DLOPEN(%rbx)
	test %rax, %rax
	jz 1f
	mov %rax, %rdi
	lea PLAN_SYMBOL(%rbx), %rsi
	call *PLAN_DLSYM(%rbx)
	test %rax, %rax
	jz 1f
	mov %r13d, %edi
	and $REQUEST_ROUTE_ON, %edi
	call *%rax
	jmp 2f
1:	call *PLAN_DLERROR(%rbx)
	mov %rax, %rdi
	call *PLAN_STRDUP(%rbx)

2:	mov %rax, MAILBOX_PROBLEM(%r12)
	movl $0, MAILBOX_BUSY(%r12)
	lock incl MAILBOX_ANSWERS(%r12)
	pop %r13
	pop %r12
	pop %rbx
	ret

/* The wait is bounded, since the thread that forks may itself be in the loader. */
before_fork:
	call find_mailbox
	lock incl MAILBOX_FORKS(%r8)
	mov $FORK_WAIT_MS, %r9d
1:	cmpl $0, MAILBOX_BUSY(%r8)
	je 2f
	mov $1, %edx
	call sleep
	dec %r9d
	jnz 1b
2:	ret

after_fork_in_parent:
	call find_mailbox
	lock decl MAILBOX_FORKS(%r8)
	ret

after_fork_in_child:
	call find_mailbox
	movl $0, MAILBOX_FORKS(%r8)
	movl $0, MAILBOX_BUSY(%r8)
	ret

/* Gives its address in %r8. */
find_mailbox:
	mov plan(%rip), %r8
	mov PLAN_MAILBOX(%r8), %r8
	ret

/* Takes milliseconds in %edx. */
sleep:
	xor %edi, %edi
	xor %esi, %esi
	mov $__NR_poll, %eax
	syscall
	ret

#endif
	.balign 8
plan:
	.quad 0
stub_size:
	.quad stub_size - stub_code

	.section .note.GNU-stack, "", %progbits
