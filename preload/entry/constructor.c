/* The loader calls these. They do the parts of the start that are not safe inside malloc. */
#include "alloc/pinning.h"
#include "base/config.h"
#include "base/elf_module.h"
#include "entry/fast_path.h"
#include "entry/stand_ins.h"
#include "hooks/wrap.h"
#include "linked/linked.h"
#include "python/python.h"
#include "record/injection.h"
#include "store/modules.h"

#include <string.h>
#include <unistd.h>

/* Other threads are running then, so the start waits for wallprof_route_(). */
static bool is_injected(void)
{
	return strstr(elf_wallprof()->l_name, INJECTED_MARK);
}

static void at_new_modules(const void *caller)
{
	dispatch_attach();
	linked_route(caller, stand_ins);
	if (config.wrap)
		thread_run_aside(wrap_new_modules);
}

/* The start files of every module call this before its constructors. That starts wallprof early,
 * and tells it of each dlopen. Wrapping dlopen itself would break $ORIGIN. */
EXPORT void __gmon_start__(void);
void __gmon_start__(void)
{
	if (!environ || is_injected())
		return;
	at_new_modules(__builtin_return_address(0));
	const struct link_map *const map = modules_map_of(__builtin_return_address(0));
	if (map && thread_enter()) {
		python_notice_module(map);
		thread_leave();
	}
}

__attribute__((constructor)) static void construct(void)
{
	if (is_injected())
		return;
	at_new_modules(NULL);
	thread_run_aside(pinning_prepare);
	thread_run_aside(python_notice_all_modules);
}

/* ASan refuses to start behind a preload unless it is told not to mind. */
EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
