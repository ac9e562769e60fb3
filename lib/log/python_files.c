#include "log/python_files.h"

#include "log/vocabulary.h"

#include <string.h>

struct python_file python_file_of(const char *path, size_t length)
{
	/* The package follows the mark, whose last folder may go on with a version. */
	static const struct {
		const char *mark;
		char end;
		enum python_owner owner;
	} places[] = {{"/site-packages/", '/', PYTHON_INSTALLED},
	              {"/dist-packages/", '/', PYTHON_INSTALLED},
	              {"/lib/python3.", '/', PYTHON_STANDARD},
	              {"/lib64/python3.", '/', PYTHON_STANDARD},
	              {"<frozen ", ' ', PYTHON_STANDARD}};
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		const char *const mark =
		        memmem(path, length, places[i].mark, strlen(places[i].mark));
		const char *const last = mark ? mark + strlen(places[i].mark) - 1 : NULL;
		const char *const end =
		        last ? memchr(last, places[i].end, length - (size_t)(last - path)) : NULL;
		if (end)
			return (struct python_file){places[i].owner, end + 1};
	}
	return (struct python_file){.owner = length && *path == '<' ? PYTHON_GENERATED
	                                                            : PYTHON_USER};
}
