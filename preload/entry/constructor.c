/* The loader calls these. They do the parts of the start that are not safe inside malloc. */
#include "base/config.h"
#include "entry/extensions.h"
#include "hooks/wrap.h"
#include "runtime/process.h"
#include "stacks/walker.h"

#include <unistd.h>

static void at_new_modules(void)
{
	static bool seen_any;
	if (!seen_any)
		thread_run_aside(extensions_interpose);
	seen_any = true;
	if (config.wrap)
		thread_run_aside(wrap_new_modules);
}

/* The start files of every module call this before its constructors. That starts wallprof early,
 * and tells it of each dlopen. Wrapping dlopen itself would break $ORIGIN. */
EXPORT void __gmon_start__(void);
void __gmon_start__(void)
{
	if (!environ)
		return;
	process_attach_thread();
	at_new_modules();
}

__attribute__((constructor)) static void construct(void)
{
	process_attach_thread();
	at_new_modules();
	thread_run_aside(walker_load);
}

/* ASan refuses to start behind a preload unless it is told not to mind. */
EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
