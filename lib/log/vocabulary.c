#include "log/vocabulary.h"

#include <string.h>

const char *const mode_names[] = {"off", "coarse", "noalloc", "full", "sampled"};
const char *const stacks_names[] = {"off", "sampled", "all"};
const char *const kind_names[] = {"scope",      "stage", "leaf",  "overflow", "blocked",
                                  "cache-load", "idle",  "gc",    "system",   "ignored",
                                  "cache-hit",  "mark",  "count", "value",    "high-water"};
const char *const op_names[] = {"malloc", "calloc", "realloc", "free", "aligned", "leaf"};
const char *const class_names[] = {"small", "large", "huge", "drain", "top", "merge"};

int word_index(const char *const *words, size_t count, const char *word)
{
	for (size_t i = 0; i < count; i++)
		if (words[i][0] == word[0] && strcmp(words[i], word) == 0)
			return (int)i;
	return -1;
}
