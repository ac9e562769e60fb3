/* Takes a program's own line out of what a container runtime, the journal or a terminal made of it:
 * Docker's json-file entries, CRI entries, `journalctl -o json`, and colours. */
#pragma once

#include <glib.h>

/* A runtime splits a long line into several entries, and the other stream may come between. */
struct unwrapper {
	GString *partial[2], *line;
};

struct unwrapper unwrapper_new(void);
void unwrapper_deinit(struct unwrapper *unwrapper);
/* Returns the line, which holds until the next call and is empty if more of it is to come. Returns
 * null if the journal has left the message out. `text` may be changed. */
char *unwrap(struct unwrapper *unwrapper, char *text);
/* Returns the next line that never got its last entry, or null. */
char *unwrap_rest(struct unwrapper *unwrapper);
/* Returns how many bytes are waiting for the rest of their line. */
size_t unwrapper_held(const struct unwrapper *unwrapper);
