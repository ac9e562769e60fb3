/* A process that `wallprof attach` went into removes its record itself, unless a signal ends it.
 * Such a record gives no log, and a window that needs it has it open, so its name can go. */
#pragma once

/* Looks in every user's private directories under this root, which may be a container's. */
void remove_ended_injected_records(int root);
