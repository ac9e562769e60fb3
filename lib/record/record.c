#include "record/record.h"

#include "log/text.h"

/* The magic number spells "wallrec1". */
static const uint64_t magic = UINT64_C(0x316365726c6c6177);
static const uint64_t layout = (uint64_t)RECORD_REVISION << 48 |
                               (uint64_t)sizeof(struct record) << 32 |
                               sizeof(struct record_thread) << 16 | sizeof(struct record_cell);

static uint64_t checksum(const struct record *record)
{
	return hash_bytes(HASH_SEED, &record->identity, sizeof record->identity);
}

void record_seal(struct record *record)
{
	record->identity.magic = magic;
	record->identity.layout = layout;
	__atomic_store_n(&record->checksum, checksum(record), __ATOMIC_RELEASE);
}

#define TERMINATED(array) ((array)[sizeof(array) - 1] == '\0')

static bool are_linked_terminated(const struct record_identity *id)
{
	for (size_t i = 0; i < RECORD_ALLOCATORS; i++)
		if (!TERMINATED(id->linked[i].name) || !TERMINATED(id->linked[i].variable))
			return false;
	return TERMINATED(id->linked_unseen);
}

bool record_is_sealed(const void *bytes, size_t size)
{
	const struct record *record = bytes;
	const struct record_identity *id = &record->identity;
	return size >= sizeof *record && are_linked_terminated(id) && id->magic == magic &&
	       id->layout == layout && record->checksum == checksum(record) && id->mode < MODES &&
	       id->stacks < STACKS_CHOICES && TERMINATED(id->host) && TERMINATED(id->allocator) &&
	       TERMINATED(id->bypassed_by) && TERMINATED(id->unrouted) && id->page_bytes &&
	       TERMINATED(id->build_id) && TERMINATED(id->settings) && TERMINATED(id->exe) &&
	       TERMINATED(id->log_path);
}

uint64_t cell_allocations(const struct record_cell *cell)
{
	uint64_t sum = 0;
	for (enum op op = 0; op < OP_LEAF; op++)
		sum += op == OP_FREE ? 0 : stream_count(&cell->counts.streams[op]);
	return sum;
}

uint64_t cell_frees(const struct record_cell *cell)
{
	return stream_count(&cell->counts.streams[OP_FREE]);
}

uint64_t cell_bytes(const struct record_cell *cell)
{
	const struct record_counts *counts = &cell->counts;
	return rise_between((uint64_t)counts->bytes_left, counts->bytes_issued);
}
