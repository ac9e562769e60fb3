/* Each connection uses the start of a large slot, and huge pages make all of it resident.
 *
 * batch: first
 * cause: huge-pages
 * remedy: setting
 * environment: GLIBC_TUNABLES=glibc.malloc.hugetlb=1
 * setting: GLIBC_TUNABLES=glibc.malloc.hugetlb=0
 * improves: final_rss 5
 * needs: huge-pages
 */
#include "plumbing.h"

#define SLOT (2 * MIB)
enum { CONNECTIONS = 100 };

int main(int argc, char **argv)
{
	start(argc, argv);
	char *slots = malloc(CONNECTIONS * SLOT);
	require(slots != NULL);
	for (int request = 0; request < 9000; request++) {
		fill(slots + request % CONNECTIONS * SLOT, 16 * KIB);
		work(100);
	}
	report();
}
