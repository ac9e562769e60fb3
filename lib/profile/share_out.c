#include "profile/share_out.h"

#include "profile/interval.h"

#include <math.h>

void share_out(const GArray *parts, double whole)
{
	double sum = 0, below = 0, above = 0;
	EACH_VALUE (const struct part, part, parts) {
		sum += *part->value;
		below += fmin(part->room_below, *part->value);
		above += part->room_above;
	}
	EACH_VALUE (const struct part, part, parts) {
		if (sum < whole && above > 0)
			*part->value += part->room_above * fmin((whole - sum) / above, 1);
		else if (sum > whole && sum - below <= whole)
			*part->value -=
			        fmin(part->room_below, *part->value) * (sum - whole) / below;
		else if (sum > whole)
			*part->value *= fmax(whole, 0) / sum;
	}
}
