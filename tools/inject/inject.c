#include "inject/inject.h"

#include "inject/borrow.h"
#include "inject/status.h"
#include "inject/stub.h"
#include "profile/profile.h"
#include "record/injection.h"
#include "run/preload.h"

#include <unistd.h>

enum { ANSWER_POLL_US = 200, ANSWER_SECONDS = 10, PROBLEM_BYTES = 512 };

/* These are in the order of the plan. */
static const char *const stub_functions[PLAN_FUNCTIONS] = {
        "__errno_location", "pthread_create", "pthread_detach", "__register_atfork",

        "dlopen",           "dlsym",          "dlerror",        "strdup"};

static bool have_same_bytes(const char *a, const char *b)
{
	g_autoptr(GMappedFile) first = g_mapped_file_new(a, false, NULL);
	g_autoptr(GMappedFile) second =
	        g_file_test(b, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(b, false, NULL) : NULL;
	g_autoptr(GBytes) ours = first ? g_mapped_file_get_bytes(first) : NULL;
	g_autoptr(GBytes) theirs = second ? g_mapped_file_get_bytes(second) : NULL;
	return ours && theirs && g_bytes_equal(ours, theirs);
}

/* Returns the path by which the host is to open the library. */
static char *path_for_host(const struct host *host, GError **error)
{
	g_autofree char *library = find_library();
	g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", host->tid, library);
	if (!host->wallprof && !have_same_bytes(library, inside)) {
		(void)FAIL(error,
		           "it has its own file system, without this build's %s. Copy that to %s",
		           library, inside);
		return NULL;
	}
	g_autofree char *directory = g_path_get_dirname(library),
	                *name = g_path_get_basename(library);
	return g_strconcat(directory, INJECTED_MARK, name, NULL);
}

static bool fill_plan(const struct host *host, struct stub_plan *plan)
{
	const uint64_t errno_place = exported_symbol(host->libc, "errno", NULL);
	const uint64_t dlerror_place = exported_symbol(host->libc, "__libc_dlerror_result", NULL);
	plan->dlerror_offset = dlerror_place - errno_place;
	plan->blocked = stub_signal_mask();
	g_strlcpy(plan->symbol, ROUTE_SYMBOL, sizeof plan->symbol);
	for (size_t i = 0; i < PLAN_FUNCTIONS; i++) {
		plan->functions[i] = exported_symbol(host->libc, stub_functions[i], NULL);
		if (!plan->functions[i])
			return false;
	}
	return errno_place && dlerror_place;
}

/* The host calls a stub's fork handlers for as long as it runs, so they must stay where they are.
 */
static bool has_other_stub(const struct host *host, uint64_t stub, uint64_t mailbox)
{
	const size_t size = stub_size - sizeof(uint64_t);
	g_autofree char *code = g_malloc0(size);
	struct stub_mailbox state = {0};
	host_read(host, mailbox, &state, sizeof state);
	host_read(host, stub, code, size);
	return state.has_handlers && memcmp(code, stub_code, size) != 0;
}

/* The places are the same each time, so a stub that is still running is overwritten with itself. */
static bool write_stub(struct host *host, const char *path, uint64_t *stub, uint64_t *mailbox,
                       GError **error)
{
	const size_t plan_size = sizeof(struct stub_plan) + strlen(path) + 1;
	g_autofree struct stub_plan *plan = g_malloc0(plan_size);
	g_autofree char *code = g_memdup2(stub_code, stub_size);
	*stub = host_take_room(host, stub_size, PF_X);
	*mailbox = plan->mailbox = host_take_room(host, sizeof(struct stub_mailbox), PF_W);
	const uint64_t place = host_take_room(host, plan_size, PF_R);
	g_strlcpy(plan->path, path, plan_size - sizeof *plan);
	memcpy(code + stub_size - sizeof place, &place, sizeof place);
	if (!fill_plan(host, plan))
		return FAIL(error, "its C library lacks a function that wallprof needs");
	if (!*stub || !*mailbox || !place)
		return FAIL(error, "its modules have no unused room for wallprof's loader. Start "
		                   "it with the preload");
	if (has_other_stub(host, *stub, *mailbox))
		return FAIL(error, "another build of wallprof has been attached to it");
	if (!host_write(host, place, plan, plan_size) || !host_write(host, *stub, code, stub_size))
		return FAIL(error,
		            "it has ended, or the kernel lets no other process write to its code");
	return true;
}

static bool await_answer(const struct host *host, uint64_t mailbox, uint32_t earlier_answers,
                         GError **error)
{
	const gint64 end = g_get_monotonic_time() + ANSWER_SECONDS * G_TIME_SPAN_SECOND;
	struct stub_mailbox answer = {.answers = earlier_answers};
	while (answer.answers == earlier_answers) {
		g_usleep(ANSWER_POLL_US);
		if (!host_read(host, mailbox, &answer, sizeof answer))
			return FAIL(error, "it has ended, or become another program");
		if (g_get_monotonic_time() > end)
			return FAIL(error,
			            "it has not answered in %d s: its loader is busy, or it can "
			            "start no thread",
			            ANSWER_SECONDS);
	}
	if (!answer.problem)
		return true;
	char problem[PROBLEM_BYTES] = "";
	host_read(host, answer.problem, problem, sizeof problem - 1);
	return FAIL(error, "%s", problem);
}

bool inject_route(pid_t pid, bool on, GError **error)
{
	g_autoptr(GArray) threads = list_threads(pid);
	if (!can_borrow())
		return FAIL(error, "it was started without the preload, which can be made up for "
		                   "only on x86-64");
	if (!threads->len)
		return FAIL(error, "there is no such process");
	if (!check_threads(threads, error))
		return false;
	g_auto(Host) host;
	if (!host_open(&host, pid, g_array_index(threads, pid_t, 0), error))
		return false;
	g_autofree char *path = path_for_host(&host, error);
	uint64_t stub, mailbox;
	struct stub_mailbox before = {0};
	if (!path || !write_stub(&host, path, &stub, &mailbox, error))
		return false;
	host_read(&host, mailbox, &before, sizeof before);
	return borrow_thread(&host, stub, on, error) &&
	       await_answer(&host, mailbox, before.answers, error);
}
