/* wallprof_reset(): drops what every thread has recorded, while those threads run on. */
#pragma once

void reset_profile(void);
