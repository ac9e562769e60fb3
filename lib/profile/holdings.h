/* Works out what each site held in one process, and how that moved. */
#pragma once

#include "profile/profile.h"

/* What the logs of one process image say of one site. */
struct track {
	struct holding holding;
	GArray *history;
	struct weighted live, bytes;
	double byte_ms;
	guint log; /* It was last in this log of the image. */
};

/* Fills in the footprint's `owners` and `holdings`, and adds to the growth of the tracks' sites. */
void find_holdings(struct footprint *footprint, const GPtrArray *tracks);
