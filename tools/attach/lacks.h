/* What a window lacks. Each lack becomes a warning in its log, where summaries and gates find it.
 */
#pragma once

#include "log/problems.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct lacks *lacks_new(void);
void lacks_free(struct lacks *lacks);
/* Notes a lack of this process, or with 0 of none in particular, unless it has one already. */
G_GNUC_PRINTF(4, 5)
void lacks_note(struct lacks *lacks, pid_t pid, enum problem problem, const char *format, ...);
/* Notes why a descendant cannot be measured, and tells the user. */
void lacks_note_left_out(struct lacks *lacks, pid_t pid, enum problem problem, const char *reason);
/* Forgets a lack of this process, if it is of this kind, and says whether it was. */
bool lacks_withdraw(struct lacks *lacks, pid_t pid, enum problem problem);
/* Adds the warnings to the last image in the log. Those of the processes in `absent`, which is a
 * set of ids, hold for the next window too. */
void lacks_end_window(struct lacks *lacks, GString *log, GHashTable *absent);
