/* Traps inexact results, and expects malloc and hooks to leave the floating-point flags alone.
 * Marked: 100 x 4099 bytes. */
#include "host.h"

#include <fenv.h>
#include <wallprof.h>

int main(void)
{
	CHECK(!fetestexcept(FE_ALL_EXCEPT));
	feenableexcept(FE_INEXACT);
	for (int i = 0; i < 100; i++) {
		WALLPROF_STAGE("stage");
		WALLPROF_LEAF("leaf");
		marked(1);
	}
	CHECK(!fetestexcept(FE_ALL_EXCEPT));
	puts("float_flags ok");
	return 0;
}
