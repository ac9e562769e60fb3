/* What wallprof keeps by itself in the user's private directories, and for how long: the folders of
 * commands that were given no -o, and the records of processes that were killed. */
#pragma once

#include <stdbool.h>

/* Makes a fresh folder, which is in use until this command ends or makes another. Dies if it
 * cannot. */
char *scratch_make(void);
/* Says that the folder holds no profile of a crash, so that newer folders may displace it. */
void scratch_mark_ordinary(const char *folder);
/* The user has named the folder, so it stays for good even if scratch_make() made it. */
void scratch_disown(const char *folder);
/* Removes wallprof's files from the folder, and then the folder unless it holds others. */
void scratch_remove(const char *folder);
/* Removes what has had its time. */
void scratch_tidy(void);
