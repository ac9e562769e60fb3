/* wallprof_reset() drops what every thread has recorded, while those threads run on.
 *
 * A thread may be halfway through adding to a sum, and would undo a plain store. So the busiest
 * sums get a baseline, streams are rewound by what they hold, and counters change sides. */
#pragma once

/* The caller is busy. */
void reset_profile(void);
