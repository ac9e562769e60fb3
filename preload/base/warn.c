#include "base/warn.h"

#include "base/lock.h"
#include "base/system.h"
#include "log/writer.h"

#include <string.h>

void warn_pieces(const char *const *pieces)
{
	char text[768];
	struct writer out = {.buffer = text, .size = sizeof text - 1};
	put_text(&out, "wallprof: ");
	while (*pieces)
		put_encoded(&out, *pieces++, "");
	text[out.used] = '\n';
	system_write_stderr(text, out.used + 1);
}

void warn_about_output(const char *what, const char *path, long error, const char *outcome)
{
	static struct lock told;
	const char *reason = strerrordesc_np((int)-error);
	if (lock_try(&told))
		warn(what, " ", path, ": ", reason ? reason : "unknown error", "; ", outcome);
}
