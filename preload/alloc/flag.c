#include "alloc/flag.h"

#include "base/system.h"
#include "state/thread.h"
#include "store/store.h"

#include <sys/mman.h>

struct switch_page switch_page;

#define DEFINE_WRAPPER(name, entry, value)                                                         \
	static word name(word a, word b, word c, word d)                                           \
	{                                                                                          \
		volatile uint8_t *const flag = &self.shared->in_allocator;                         \
		*flag = value;                                                                     \
		const word result = real_allocator.functions[entry](a, b, c, d);                   \
		*flag = FLAG_OUTSIDE;                                                              \
		return result;                                                                     \
	}
#define DEFINE_FLAGGED(id, symbol, op) DEFINE_WRAPPER(flagged_##id, ENTRY_##id, FLAG_INSIDE)
#define DEFINE_SWITCHED(id, symbol, op)                                                            \
	DEFINE_WRAPPER(switched_##id, ENTRY_##id, FLAG_INSIDE_SWITCHED)
ENTRIES(DEFINE_FLAGGED)
COMMON_ENTRIES(DEFINE_SWITCHED)

#define FLAGGED(id, symbol, op) flagged_##id,
#define SWITCHED(id, symbol, op) switched_##id,
static const entry_function flagged_entries[ENTRY_COUNT] = {ENTRIES(FLAGGED)};
static const entry_function switched_entries[SWITCHED_ENTRIES] = {COMMON_ENTRIES(SWITCHED)};

static void fill_switch(struct record_switch *entries, bool flagged)
{
	for (size_t i = 0; i < SWITCHED_ENTRIES; i++) {
		entries->plain[i] = (uintptr_t)real_allocator.functions[i];
		entries->flagged[i] = (uintptr_t)switched_entries[i];
		entries->call[i] = flagged ? entries->flagged[i] : entries->plain[i];
	}
}

void flag_route_calls(bool flagged)
{
	for (size_t i = 0; i < ENTRY_COUNT; i++)
		if (real_allocator.functions[i])
			real_allocator.call[i] =
			        flagged ? flagged_entries[i] : real_allocator.functions[i];
	fill_switch(&switch_page.entries, flagged);
}

/* Other allocators stall in ordinary calls, so there the observer has to see them all. */
void flag_share_switch(void)
{
	const size_t page = system_page_size();
	struct record_switch *const entries =
	        real_allocator.is_glibc ? store_take_aligned(page, page) : NULL;
	if (!entries || !mapping_path())
		return;
	fill_switch(entries, true);
	/* With an old size of 0, this maps a shared page a second time. */
	if (sys(mremap, entries, 0, page, MREMAP_MAYMOVE | MREMAP_FIXED, &switch_page) >= 0)
		record->flag_switch = offset_of(entries);
}

void flag_after_fork(void)
{
	sys(mmap, &switch_page, system_page_size(), PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
	fill_switch(&switch_page.entries, true);
}
