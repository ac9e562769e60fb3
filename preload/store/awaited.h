/* A process may begin and end before `wallprof attach` has opened its record. So while there is a
 * lease on it or on an ancestor, it leaves the file, which the command then removes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `path` is that of a record of this process. Those of its ancestors are looked for beside it.
 * `holder` gets each pid before its lease is read. So a command that has ended its leases finds the
 * pid there, even if the records of the ancestors in between are gone. */
bool record_is_awaited(const char *path, uint32_t *holder);
