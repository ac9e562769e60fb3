/* While a forked child saves the store, each read in the parent stamps a record and copies a page.
 *
 * batch: later
 * cause: copies
 * remedy: group
 * improves: total_pss 1.6
 */
#include "plumbing.h"
#include <vector>

constexpr size_t RECORDS = 160000;

struct Record {
	uint32_t last_read;
	char value[1020];
};

static void save(const std::vector<Record> &records)
{
	FILE *file = fopen("/dev/null", "w");
	require(file != nullptr);
	for (const Record &record : records) {
		fwrite(record.value, sizeof record.value, 1, file);
		work(8);
	}
	fclose(file);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	std::vector<Record> records(RECORDS); /* culprit */
	std::vector<uint32_t> stamps(fixed ? RECORDS : 0);
	auto *barrier = static_cast<pthread_barrier_t *>(
	        mmap(nullptr, 4 * KIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	require(barrier != MAP_FAILED);
	pthread_barrierattr_t shared;
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(barrier, &shared, 2);

	pid_t child = fork();
	require(child >= 0);
	if (child == 0) {
		save(records);
		report_together(barrier);
		return 0;
	}
	for (uint32_t now = 0; now < 300000; now++) {
		size_t key = static_cast<size_t>(now) * 7919 % RECORDS;
		(fixed ? stamps[key] : records[key].last_read) = now;
		use(records[key].value);
		work(4);
	}
	report_together(barrier);
	int status = 0;
	require(wait(&status) == child && status == 0);
}
