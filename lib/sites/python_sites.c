#include "sites/python_sites.h"

#include "log/python_files.h"
#include "symbols/packages.h"

bool is_python_frame(const struct named_frame *frame)
{
	return g_str_equal(frame->module, PYTHON_MODULE);
}

bool is_interpreter_frame(const struct named_frame *frame)
{
	return g_str_has_prefix(frame->module, "python") ||
	       g_str_has_prefix(frame->module, "libpython");
}

bool is_python_import(const struct stack *stack)
{
	for (guint i = 0; i < stack->site; i++)
		if (is_python_frame(stack_frame(stack, i)) &&
		    g_str_equal(stack_frame(stack, i)->symbol.function, "_find_and_load"))
			return true;
	return false;
}

static struct python_file file_of(const struct named_frame *frame)
{
	const struct module *module = frame->address.module;
	const char *path = is_python_frame(frame) || !module ? frame->symbol.file : module->path;
	return python_file_of(path, strlen(path));
}

static bool is_top_level(const struct named_frame *frame)
{
	return g_str_equal(frame->symbol.function, "<module>");
}

/* An installer writes a script into a bin folder that only calls the package. */
static bool is_launcher(const struct named_frame *frame)
{
	const char *name = strrchr(frame->symbol.file, '/');
	return is_top_level(frame) && name && !strchr(name, '.') &&
	       g_strrstr(frame->symbol.file, "/bin/") == name - strlen("/bin");
}

/* Code without a file is the user's if the program starts in it, as with `python -c`. Other such
 * code was generated, as a dataclass's methods are. */
static enum python_owner owner_of(const struct named_frame *frame,
                                  const struct named_frame *outermost)
{
	const enum python_owner owner = file_of(frame).owner;
	if (owner == PYTHON_GENERATED && g_str_equal(frame->symbol.file, outermost->symbol.file))
		return PYTHON_USER;
	return owner == PYTHON_USER && is_launcher(frame) ? PYTHON_GENERATED : owner;
}

/* The user's own extension has lines, and lies with neither Python's libraries nor the system's. */
static bool is_users_native_code(const struct named_frame *frame, const struct module *interpreter)
{
	const struct module *module = frame->address.module;
	const bool is_interpreter = module == interpreter || is_interpreter_frame(frame);
	return module && !is_interpreter && frame->symbol.line &&
	       file_of(frame).owner == PYTHON_USER && !is_in_system_folder(module->path);
}

bool find_python_site(struct stack *stack, bool (*is_wrapper)(const struct named_frame *))
{
	guint innermost = 0, outermost = stack->frames->len;
	while (innermost < outermost && !is_python_frame(stack_frame(stack, innermost)))
		innermost++;
	if (innermost == outermost)
		return false;
	while (!is_python_frame(stack_frame(stack, --outermost)))
		;
	/* The host puts the evaluation loop just inside the frames that it runs, if there is room.
	 */
	for (guint i = 0; i < innermost && stack->source->kind != SITE_PYTHON; i++) {
		if (!is_wrapper(stack_frame(stack, i)) &&
		    is_users_native_code(stack_frame(stack, i),
		                         stack_frame(stack, innermost - 1)->address.module)) {
			stack->site = i;
			return false;
		}
	}
	enum python_owner best = PYTHON_GENERATED;
	for (guint i = outermost + 1; i-- > innermost;) {
		const struct named_frame *frame = stack_frame(stack, i);
		if (is_python_frame(frame) &&
		    owner_of(frame, stack_frame(stack, outermost)) >= best) {
			best = owner_of(frame, stack_frame(stack, outermost));
			stack->site = i;
		}
	}
	return true;
}

/* Returns a new string, or null unless the frame is in a library. */
static char *package_of(const struct named_frame *frame)
{
	/* The standard library's extensions share this folder, which is no package. */
	static const char extensions[] = "lib-dynload/";
	const char *package = file_of(frame).package;
	if (package && g_str_has_prefix(package, extensions))
		package += strlen(extensions);
	return package ? g_strndup(package, strcspn(package, "/.>")) : NULL;
}

/* An extension's functions seldom have names, so a Python function further in says more. */
char *site_went_through(const struct stack *stack)
{
	g_autofree char *extension = NULL;
	for (guint i = is_python_frame(stack_frame(stack, stack->site)) ? stack->site : 0; i--;) {
		const struct named_frame *frame = stack_frame(stack, i);
		g_autofree char *package = package_of(frame);
		if (package && is_python_frame(frame))
			return g_strconcat(package, is_top_level(frame) ? NULL : ".",
			                   frame->symbol.function, NULL);
		if (!extension)
			extension = g_steal_pointer(&package);
	}
	return g_steal_pointer(&extension);
}
