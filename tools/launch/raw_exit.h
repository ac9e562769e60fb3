/* A program that leaves by a raw system call, as Go's do, runs no exit handler. Its record then
 * looks like that of a killed process, and only its parent knows better. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Marks the records that the launcher's child left unfinished as complete. Call it when that child
 * has exited, and before its records are recovered. */
void note_raw_exit(const char *directory, uint64_t run, pid_t child);
