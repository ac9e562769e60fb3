#include "inject/inject.h"

#include "inject/borrow.h"
#include "launch/preload.h"
#include "log/writer.h"
#include "proc/mappings.h"
#include "proc/process.h"
#include "proc/safe_open.h"
#include "proc/status.h"
#include "profile/profile.h"
#include "record/injection.h"
#include "record/record.h"
#include "symbols/file_search.h"

#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { ANSWER_POLL_US = 200, ANSWER_SECONDS = 10, PROBLEM_BYTES = 512 };

static bool finds_our_library(pid_t tid, const char *library)
{
	const int root = open_root_of(tid), fd = resolve_in_root(root, library, true);
	g_autofree char *path = path_of_descriptor(fd);
	const bool is_ours = g_str_equal(file_facts_of(path).build, library_build());
	close(fd);
	close(root);
	return is_ours;
}

/* The library would find this out too, but could then not be unloaded. */
static bool has_place_for_record(pid_t tid)
{
	const char *const parents[] = {SPARE_DIRECTORIES};
	const int root = open_root_of(tid);
	bool has_place = false;
	for (size_t i = 0; i < COUNT_OF(parents); i++) {
		struct statvfs system;
		const int fd = resolve_in_root(root, parents[i], true);
		has_place |= fstatvfs(fd, &system) == 0 && !(system.f_flag & ST_RDONLY) &&
		             (system.f_bfree || !system.f_blocks);
		close(fd);
	}
	close(root);
	struct rlimit limit;
	return has_place &&
	       (prlimit(tid, RLIMIT_FSIZE, NULL, &limit) != 0 || limit.rlim_cur >= RECORD_BYTES);
}

static bool plan_to_open_library(struct host *host, struct placement *stub, GError **error)
{
	g_autofree char *library = find_library(), *their_root = thread_path(host->tid, "root");
	if (!finds_our_library(host->tid, library))
		return FAIL(
		        error,
		        "it has its own file system, without this build's %s. Copy that to %s%s",
		        library, their_root, library);
	if (!has_place_for_record(host->tid))
		return FAIL(error,
		            "it could not create a record: its /tmp and /dev/shm are read-only "
		            "or full, or it may write no file of %u MiB",
		            RECORD_BYTES >> 20);
	g_autofree char *directory = g_path_get_dirname(library),
	                *name = g_path_get_basename(library),
	                *path = g_strconcat(directory, INJECTED_MARK, name, NULL);
	return placement_plan(stub, host, path, error);
}

/* The plan that the host has still names its copy, whichever installation that came from. */
static bool can_use_loaded_library(const struct host *host, const struct placement *stub,
                                   GError **error)
{
	const unsigned char *id;
	const int size = dwfl_module_build_id(host->wallprof, &id, &(GElf_Addr){0});
	char build[sizeof(struct file_facts)];
	struct writer out = WRITER(build);
	put_hex_bytes(&out, id, (size_t)MAX(size, 0));
	if (!stub->is_in_place)
		return FAIL(error, LOADED_BUT_OFF);
	if (size > 0 && !g_str_equal(writer_string(&out), library_build()))
		return FAIL(error, "another build of wallprof has been attached to it");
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

static bool send_request(pid_t pid, const GArray *threads, bool on, GError **error)
{
	g_auto(Host) host;
	g_auto(Placement) stub = {0};
	if (!host_open(&host, pid, g_array_index(threads, pid_t, 0), error) ||
	    !placement_find(&stub, &host, error))
		return false;
	if (!on && !(host.wallprof && stub.state.may_be_routed))
		return true;
	if (!check_threads(threads, error) ||
	    !(host.wallprof ? can_use_loaded_library(&host, &stub, error)
	                    : plan_to_open_library(&host, &stub, error)) ||
	    !borrow_thread(&host, &stub, on, error) ||
	    !await_answer(&host, stub.mailbox, stub.state.answers, error))
		return false;
	if (!on)
		placement_note_routed(&stub, &host, false);
	return true;
}

bool inject_route(pid_t pid, bool on, GError **error)
{
	g_autoptr(GArray) threads = list_threads(pid);
	if (!threads->len)
		return FAIL(error, "there is no such process");
	if (!can_borrow())
		(void)FAIL(error, "it was started without the preload, which can be made up for "
		                  "only on x86-64");
	else if (send_request(pid, threads, on, error))
		return true;
	if (is_go_program(g_array_index(threads, pid_t, 0)))
		g_prefix_error(error, "it is a Go program, whose heap only Go's own pprof can see. "
		                      "Its calls to C cannot be profiled either: ");
	return false;
}
