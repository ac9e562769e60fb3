/* Finds the file that holds a module's names: the binary itself or a debug file, wherever it now
 * is. A file counts only if it is of the build that ran. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* What a file has to offer, from least to most. */
enum file_content { CONTENT_EXPORTS, CONTENT_SYMBOLS, CONTENT_DWARF };

struct file_facts {
	char build[160]; /* its build id, or else its size and time; empty if it is not ELF */
	char stamp[64];  /* its size and time, which a log has if the host could read no build id */
	enum file_content content;
	bool has_zstd;
};

/* Files are looked for by name in this folder, or in the folder of this log. */
void search_beside(const char *log_path);
/* Files are looked for by build, under any name, in this folder and all below it. */
void search_below(const char *folder);
/* Holds open the process's modules that their paths do not lead to from here, as after an upgrade
 * or in a container. They are then found by build, even once the process has ended. */
void search_process(pid_t pid);
bool is_build_held(const char *build);
bool is_any_build_held(void);

/* These return a new path, or null. The first gives the file of that build with the most to offer.
 * The second is for files that have no build. */
char *find_build(const char *path, const char *build);
char *find_by_name(const char *path);

struct file_facts file_facts_of(const char *path);
