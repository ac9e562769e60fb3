#include "record/touch.h"

/* The kernel does not say how large the new pages are. If they had all been small, the process
 * would have taken a fault for each. */
uint64_t huge_pages_between(const struct record *record, const struct absent_pages *before,
                            const struct absent_pages *now)
{
	const uint64_t pages = rise_between(now->count, before->count);
	const uint64_t faults = rise_between(before->faults, now->faults);
	if (!now->faults || faults >= pages - pages / 10)
		return 0;
	return LESSER(rise_between(now->huge, before->huge),
	              pages / pages_per_huge_page(record->identity.page_bytes));
}

static void weigh_block(struct record_touch *touch, struct record_site *site,
                        const struct record_fresh_block *block, double sign)
{
	weigh(&touch->pages, block->pages, block->chance, sign);
	weigh(&touch->cost, block->cost, block->chance, sign);
	weigh(&site->measures[SITE_FIRST_TOUCH], block->cost, block->chance, sign);
}

void touch_charge(struct record *record, struct record_site *site, struct record_fresh_block *block,
                  const struct absent_pages *now)
{
	struct record_touch *const touch = &record->touch;
	const uint64_t ratio = pages_per_huge_page(record->identity.page_bytes);
	const uint64_t huge = huge_pages_between(record, &block->absent, now);
	const uint64_t small = rise_between(now->count, block->absent.count) - huge * ratio;
	/* Where no huge page could be timed, clearing memory is taken to be a quarter of a fault.
	 */
	const double huge_price = touch->huge_ticks > 0 && touch->fault_ticks > 0
	                                  ? touch->huge_ticks / touch->fault_ticks
	                                  : (double)ratio / 4;
	/* A block is one sample however often it is checked, so its term is replaced. */
	weigh_block(touch, site, block, -1);
	block->pages += (double)(small + huge);
	block->cost += (double)small + (double)huge * huge_price;
	weigh_block(touch, site, block, 1);
	touch->huge_cost += (double)huge * huge_price / block->chance;
	block->absent = *now;
}
