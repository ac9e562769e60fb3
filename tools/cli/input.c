#include "cli/input.h"

#include "advice/linked_allocator.h"
#include "cli/out_of_memory.h"
#include "cli/terminal.h"
#include "symbols/symbols.h"

static void show_reading(size_t done, size_t count)
{
	show_progress("reading", done, count);
}

static void refuse(const char *input_name, const char *reason)
{
	die("%s is refused, since it would take time and memory out of all proportion: %s",
	    input_name, reason);
}

struct reader *read_or_die(char **paths, struct read_options options)
{
	if (!*paths)
		die("name a log or a directory of logs, or - for standard input");
	g_autoptr(GError) error = NULL;
	refuse_when_out_of_memory();
	options.progress = show_reading;
	options.refuse = refuse;
	struct reader *reader = reader_new(options);
	if (!reader_load(reader, paths, options, &error))
		die("%s", error->message);
	return reader;
}

struct profile *load_unnamed_or_die(char **paths, struct read_options options)
{
	return reader_finish(read_or_die(paths, options));
}

struct profile *load_or_die(char **paths, struct read_options options)
{
	options.name_function = symbolize_function;
	struct profile *profile = load_unnamed_or_die(paths, options);
	note_linked_allocator(profile);
	return profile;
}
