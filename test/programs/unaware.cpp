// A host that knows nothing of wallprof. Each argument names a task, which a thread of its own
// repeats until the file "stop" exists. A task checks whatever a borrowed thread could have lost.
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <map>
#include <poll.h>
#include <stdexcept>
#include <string>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define CHECK(c) ((c) ? (void)0 : (dprintf(2, "line %d failed: %s\n", __LINE__, #c), _exit(1)))

namespace
{
using namespace std::chrono;

void allocate()
{
	std::map<int, std::string> strings;
	for (int i = 0; i < 2000; i++)
		strings[i * 7 % 500] = std::string(size_t(20 + i), char('a' + i * 7 % 500 % 26));
	for (const auto &[key, text] : strings)
		CHECK(text.find_first_not_of(char('a' + key % 26)) == std::string::npos);
}

int visit_nothing(dl_phdr_info *, size_t, void *)
{
	return 0;
}

// The child would hang on a lock that wallprof had held at the fork.
void fork_child(bool uses_loader)
{
	const pid_t child = fork();
	if (child == 0) {
		alarm(30);
		allocate();
		_exit(uses_loader ? dl_iterate_phdr(visit_nothing, nullptr) : 0);
	}
	int status = -1;
	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

void load_plugin()
{
	void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
	CHECK(plugin);
	allocate();
	CHECK(dlclose(plugin) == 0);
}

void throw_and_catch()
{
	try {
		allocate();
		throw std::runtime_error(std::string(100, 'x'));
	} catch (const std::runtime_error &error) {
		CHECK(strlen(error.what()) == 100);
	}
}

// A sleep must neither fail nor end early, and leaves errno, dlerror and the signal mask alone.
template <typename Sleep> void check_sleep(Sleep sleep)
{
	sigset_t mask, after;
	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR2);
	pthread_sigmask(SIG_SETMASK, &mask, nullptr);
	CHECK(!dlsym(RTLD_DEFAULT, "no_such_symbol"));
	const auto start = steady_clock::now();
	errno = EDOM;
	CHECK(sleep() == 0 && errno == EDOM);
	CHECK(steady_clock::now() - start >= milliseconds(20));
	const char *error = dlerror();
	CHECK(error && strstr(error, "no_such_symbol"));
	pthread_sigmask(SIG_SETMASK, nullptr, &after);
	for (int signal = 1; signal < NSIG; signal++)
		CHECK(sigismember(&after, signal) == sigismember(&mask, signal));
}

void sleep_in_calls()
{
	static const timespec length = {0, 20000000};
	sigset_t none;
	sigemptyset(&none);
	check_sleep([] { return nanosleep(&length, nullptr); });
	check_sleep([] { return poll(nullptr, 0, 20); });
	check_sleep([&] { return ppoll(nullptr, 0, &length, &none); });
}

// Any stop makes this call fail, unless that is undone.
void sleep_in_epoll()
{
	static const int events = epoll_create1(EPOLL_CLOEXEC);
	epoll_event event;
	check_sleep([&] { return epoll_wait(events, &event, 1, 20); });
}

// Keeps values in scratch registers, vector registers, the carry flag and the red zone.
__attribute__((noinline)) void hold_registers()
{
#ifdef __x86_64__
	uint64_t count = 20000000, sum;
	__asm__ volatile(".irp r, rdx, rsi, rdi, r8, r9, r10, r11, rbx, r12, r13, r14, rax\n"
	                 "mov $3, %%\\r\n"
	                 ".endr\n"
	                 ".irp n, 0, 1, 2, 7, 15\n"
	                 "movq %%rax, %%xmm\\n\n"
	                 ".endr\n"
	                 "movq $1000, -128(%%rsp)\n"
	                 "stc\n"
	                 "1: dec %%rcx\n"
	                 "jnz 1b\n"
	                 "adc -128(%%rsp), %%rax\n"
	                 ".irp r, rdx, rsi, rdi, r8, r9, r10, r11, rbx, r12, r13, r14\n"
	                 "add %%\\r, %%rax\n"
	                 ".endr\n"
	                 ".irp n, 0, 1, 2, 7, 15\n"
	                 "movq %%xmm\\n, %%rdx\n"
	                 "add %%rdx, %%rax\n"
	                 ".endr\n"
	                 : "=a"(sum), "+c"(count)
	                 :
	                 : "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "rbx", "r12", "r13",
	                   "r14", "xmm0", "xmm1", "xmm2", "xmm7", "xmm15", "cc", "memory");
	CHECK(sum == 3 * (12 + 5) + 1000 + 1);
#endif
}

// The loader's lock is held for as long as this runs.
int sleep_in_loader(dl_phdr_info *, size_t, void *)
{
	while (access("stop", F_OK) != 0)
		usleep(20000);
	return 1;
}

// Forks while another thread is in the loader, where it reads the named pipe "gate.so". The child's
// loader stays as it was then.
template <typename Enter> void fork_beside_loader(Enter enter)
{
	std::thread reader(enter);
	const int gate = open("gate.so", O_WRONLY);
	const pid_t child = fork();
	close(gate);
	if (child != 0)
		reader.join();
	alarm(60);
	while (access("stop", F_OK) != 0)
		usleep(20000);
	if (child == 0)
		_exit(0);
	int status = -1;
	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int read_gate(dl_phdr_info *, size_t, void *)
{
	char byte;
	return read(open("gate.so", O_RDONLY), &byte, 1) == 0;
}

const std::map<std::string, void (*)()> tasks = {
        {"allocate", allocate},
        {"fork", [] { fork_child(false); }},
        {"fork_and_list", [] { fork_child(true); }},
        {"fork_beside_dlopen", [] { fork_beside_loader([] { dlopen("./gated.so", RTLD_NOW); }); }},
        {"fork_beside_list",
         [] { fork_beside_loader([] { dl_iterate_phdr(read_gate, nullptr); }); }},
        {"dlopen", load_plugin},
        {"throw", throw_and_catch},
        {"threads", [] { std::thread(allocate).join(); }},
        {"sleep", sleep_in_calls},
        {"epoll", sleep_in_epoll},
        {"registers", hold_registers},
        {"loader", [] { dl_iterate_phdr(sleep_in_loader, nullptr); }},
};

void repeat(const char *name)
{
	while (access("stop", F_OK) != 0)
		tasks.at(name)();
}
} // namespace

int main(int argc, char **argv)
{
	std::vector<std::thread> threads;
	for (int i = 2; i < argc; i++)
		threads.emplace_back(repeat, argv[i]);
	dprintf(1, "ready\n");
	repeat(argv[1]);
	for (std::thread &thread : threads)
		thread.join();
	puts("done");
}
