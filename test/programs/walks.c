/* Allocates under stacks of many shapes. For each it prints the size that it asked for, and the
 * return addresses in this program that glibc's backtrace() finds there. */
#include "scenario.h"

#include <alloca.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#define FRAME __attribute__((noinline)) static
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

extern const char __executable_start[], etext[];

static size_t size = 1 << 20;
static int is_quiet;

FRAME void allocate(void)
{
	churn(1, size);
	KEEP(0);
}

FRAME void innermost(void)
{
	void *frames[64];
	size += 1000;
	allocate();
	if (is_quiet)
		return;
	const int count = backtrace(frames, 64);
	printf("%zu", size);
	for (int i = 1; i < count; i++)
		if ((char *)frames[i] > __executable_start && (char *)frames[i] < etext)
			printf(" %tx", (char *)frames[i] - __executable_start);
	printf("\n");
}

FRAME void with_variable_frame(size_t room)
{
	KEEP(alloca(room));
	innermost();
	KEEP(0);
}

FRAME void with_realigned_frame(size_t room)
{
	_Alignas(64) char line[64];
	KEEP(line);
	KEEP(alloca(room));
	with_variable_frame(room);
	KEEP(0);
}

FRAME void with_huge_frame(void)
{
	char room[200000];
	KEEP(room);
	with_realigned_frame(size % 700);
	KEEP(0);
}

static int compare(const void *a, const void *b)
{
	with_huge_frame();
	return a < b;
}

static void handle(int signal_number)
{
	with_realigned_frame((size_t)signal_number);
	KEEP(0);
}

static void *in_thread(void *unused)
{
	qsort((int[2]){0}, 2, sizeof(int), compare);
	return unused;
}

static void in_fiber(void)
{
	static char stack[1 << 16];
	static ucontext_t caller, fiber;
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
	fiber.uc_link = &caller;
	makecontext(&fiber, innermost, 0);
	swapcontext(&caller, &fiber);
}

/* Each shape comes up again, so that the later walks follow cached rules. */
SCENARIO(shapes)
{
	for (int round = 0; round < 3; round++) {
		pthread_t thread;
		in_thread(NULL);
		CHECK(pthread_create(&thread, NULL, in_thread, NULL) == 0);
		CHECK(pthread_join(thread, NULL) == 0);
		in_fiber();
#if defined(__x86_64__)
		sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
		raise(SIGUSR1);
#endif
	}
	KEEP(handle);
}

static int count_module(struct dl_phdr_info *module, size_t module_size, void *count)
{
	(void)module, (void)module_size;
	++*(int *)count;
	return 0;
}

static void *take_loader_lock(void *count)
{
	dl_iterate_phdr(count_module, count);
	return NULL;
}

/* Prints what a walk might have left behind. Another thread shows that the loader's lock is free.
 */
static void print_state(void)
{
	sigset_t mask;
	pthread_t thread;
	int modules = 0;
	CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
	CHECK(pthread_create(&thread, NULL, take_loader_lock, &modules) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
	for (int signal_number = 1; signal_number < NSIG; signal_number++)
		if (sigismember(&mask, signal_number))
			printf("signal %d, ", signal_number);
	for (int fd = 0; fd < 64; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			printf("descriptor %d, ", fd);
	printf("%d modules\n", modules);
}

FRAME void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		innermost();
	KEEP(0);
}

/* Walks end at the outermost frame, at the limit of depth, at a fiber's base, in generated code. */
SCENARIO(endings)
{
	static const unsigned char code[] = {0x50, 0xff, 0xd7, 0x58, 0xc3}; /* It calls *rdi. */
	void *const page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
	                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(page != MAP_FAILED);
	memcpy(page, code, sizeof code);
	sigset_t one;
	sigemptyset(&one);
	sigaddset(&one, SIGUSR2);
	CHECK(pthread_sigmask(SIG_SETMASK, &one, NULL) == 0);
	is_quiet = 1;
	print_state();
	recurse(0);
	print_state();
	recurse(500);
	print_state();
	in_fiber();
	print_state();
	((void (*)(void (*)(void)))page)(innermost);
	print_state();
}
