/* A hash join starts with a tiny table and doubles it, though it knows the number of rows.
 *
 * batch: first
 * cause: refaults first-touch
 * remedy: reserve
 * improves: faults 1.4
 */
#include "plumbing.h"

enum { ROWS = 300000, FINAL_SLOTS = 1 << 20 };

struct slot {
	uint64_t key, columns[15];
};

struct table {
	struct slot *slots;
	size_t capacity, count;
};

static void place(struct table *table, const struct slot *row)
{
	size_t at = row->key * 2654435761U % table->capacity;
	while (table->slots[at].key)
		at = (at + 1) % table->capacity;
	table->slots[at] = *row;
	table->count++;
}

static void resize(struct table *table, size_t capacity)
{
	struct table old = *table;
	*table = (struct table){calloc(capacity, sizeof(struct slot)), capacity, 0}; /* culprit */
	require(table->slots != NULL);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].key)
			place(table, &old.slots[i]);
	free(old.slots);
}

int main(int argc, char **argv)
{
	start(argc, argv);
	for (int query = 0; query < 3; query++) {
		struct table table = {0};
		resize(&table, fixed ? FINAL_SLOTS : 16);
		for (uint64_t key = 1; key <= ROWS; key++) {
			if (table.count * 2 >= table.capacity)
				resize(&table, table.capacity * 2);
			place(&table, &(struct slot){.key = key});
		}
		use(table.slots);
		work(50000);
		free(table.slots);
	}
	report();
}
