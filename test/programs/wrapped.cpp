/* A library (-DPLUGIN) whose functions take and return every kind of thing, and a program that
 * checks them. Both are run with the functions wrapped. */
#include <cerrno>
#include <cmath>
#include <csetjmp>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdexcept>
#include <unistd.h>

#define CHECK(c) ((c) ? (void)0 : (dprintf(2, "line %d failed: %s\n", __LINE__, #c), _exit(1)))

typedef double Wide __attribute__((vector_size(32)));
struct Big {
	long items[100];
};
struct Pair {
	long a, b;
};

extern "C" {
double w_mixed(long a, long b, long c, long d, long e, long f, long g, double x, long double y);
double w_variadic(int count, ...);
Big w_big(Big big);
Pair w_pair(long a);
long double w_long_double(void);
__attribute__((target("avx"))) Wide w_wide(Wide a, Wide b);
int w_errno(void);
void w_call(void (*function)(void));
void w_tail(void (*function)(void));
void w_sleep(void);
}
namespace shop
{
int total(int a, int b);
}

#ifdef PLUGIN

double w_mixed(long a, long b, long c, long d, long e, long f, long g, double x, long double y)
{
	return double(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g) + x * double(y);
}

double w_variadic(int count, ...)
{
	va_list rest;
	va_start(rest, count);
	double sum = 0;
	while (count--)
		sum += va_arg(rest, double);
	va_end(rest);
	return sum;
}

Big w_big(Big big)
{
	big.items[0] += big.items[99];
	return big;
}

Pair w_pair(long a)
{
	return {a, -a};
}

long double w_long_double(void)
{
	return 1.0L / 3;
}

__attribute__((target("avx"))) Wide w_wide(Wide a, Wide b)
{
	return a * b;
}

int w_errno(void)
{
	const int before = errno;
	errno = EDOM;
	return before;
}

void w_call(void (*function)(void))
{
	function();
	__asm__ volatile("");
}

void w_tail(void (*function)(void))
{
	w_call(function);
}

void w_sleep(void)
{
	usleep(20000);
}

int shop::total(int a, int b)
{
	return a + b;
}

#else

__attribute__((target("avx"))) static void check_vectors()
{
	const Wide product = w_wide(Wide{1, 2, 3, 4}, Wide{5, 6, 7, 8});
	CHECK(product[0] == 5 && product[3] == 32);
}

static void check_values()
{
	Big big = {{1}};
	big.items[99] = 41;
	CHECK(w_mixed(1, 1, 1, 1, 1, 1, 1, 0.5, 4) == 30 && w_big(big).items[0] == 42);
	CHECK(w_variadic(10, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.) == 55);
	CHECK(w_pair(3).b == -3 && w_long_double() == 1.0L / 3 && shop::total(1, 2) == 3);
	errno = EINTR;
	CHECK(w_errno() == EINTR && errno == EDOM);
	if (__builtin_cpu_supports("avx"))
		check_vectors();
}

static void look_for_main()
{
	void *frames[16];
	bool found = false;
	Dl_info info;
	for (int i = backtrace(frames, 16); i--;)
		found |= dladdr(frames[i], &info) && info.dli_sname &&
		         !strcmp(info.dli_sname, "main");
	CHECK(found);
}

static void *cancelled(void *cleaned)
{
	struct Guard {
		bool *flag;
		~Guard()
		{
			*flag = true;
		}
	} guard{static_cast<bool *>(cleaned)};
	w_call([] {
		pthread_cancel(pthread_self());
		pthread_testcancel();
	});
	return nullptr;
}

int main()
{
	static jmp_buf back;
	for (volatile int i = 0; i < 100; i++) {
		check_values();
		try {
			w_tail([] { throw std::runtime_error("through"); });
			CHECK(false);
		} catch (const std::runtime_error &) {
		}
		if (!setjmp(back))
			w_call([] { longjmp(back, 1); });
		w_tail(look_for_main);
	}
	pthread_t id;
	bool cleaned = false;
	void *result;
	CHECK(!pthread_create(&id, nullptr, cancelled, &cleaned) && !pthread_join(id, &result));
	CHECK(cleaned && result == PTHREAD_CANCELED);
	w_sleep();
}

#endif
