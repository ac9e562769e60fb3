/* Tells a signal to the process group from one to the launcher alone. The kernel reports both
 * alike, so a second process waits in the group, and is asked whether it got the signal too. */
#pragma once

#include "launch/child.h"

#include <stdbool.h>

/* The caller must have blocked every signal. */
struct sidecar witness_start(void);
/* Each signal that the witness got answers one question. */
bool witness_saw(struct sidecar witness, int number);
