/* Turns a failed allocation, on which GLib would abort and Jansson would leave values out, into a
 * message and the status of bad input. */
#pragma once

/* Standard error is fully buffered from here on, so whoever writes to it has to flush. */
void refuse_when_out_of_memory(void);
