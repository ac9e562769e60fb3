/* A coroutine whose unwind table leads on to the stack that resumed it, which is gone by the time
 * that the next thread resumes it. Marked: 2000 x 4099 bytes. */
#include "host.h"

#include <pthread.h>
#include <sys/mman.h>

#ifdef __x86_64__

enum { STACK_BYTES = 1 << 18 };

void call_on_stack(void (*function)(void), void *top);
__asm__(".pushsection .text\n"
        "call_on_stack: .cfi_startproc\n"
        "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16\n"
        "mov %rsp, %rbx; .cfi_def_cfa_register %rbx\n"
        "mov %rsi, %rsp; call *%rdi\n"
        "mov %rbx, %rsp; pop %rbx; .cfi_def_cfa %rsp, 8\n"
        "ret; .cfi_endproc\n"
        ".popsection");

static void coroutine(void)
{
	marked(1000);
}

static void *resume(void *unused)
{
	static _Alignas(16) char stack[STACK_BYTES];
	call_on_stack(coroutine, stack + sizeof stack);
	return unused;
}

int main(void)
{
	char *stacks = mmap(NULL, 2 * (size_t)STACK_BYTES, PROT_READ | PROT_WRITE,
	                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(stacks != MAP_FAILED);
	for (int i = 0; i < 2; i++, stacks += STACK_BYTES) {
		pthread_attr_t attributes;
		pthread_t id;
		pthread_attr_init(&attributes);
		pthread_attr_setstack(&attributes, stacks, STACK_BYTES);
		CHECK(pthread_create(&id, &attributes, resume, NULL) == 0 &&
		      pthread_join(id, NULL) == 0);
		CHECK(mprotect(stacks, STACK_BYTES, PROT_NONE) == 0);
	}
	puts("linked_stacks ok");
	return 0;
}

#else

int main(void)
{
	return 77;
}

#endif
