/* A process that `wallprof attach` went into removes its record itself, unless a signal ends it.
 * Such a record gives no log, so it can go unless a window is yet to open it. */
#pragma once

/* Looks in every user's private directories under this root, which may be a container's. */
void remove_ended_injected_records(int root);
/* Keeps that out of this directory for as long as the descriptor is open. */
void spare_injected_records(int directory);
