#include "memory/fault_prices.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/pages.h"
#include "store/mapping.h"

enum { FIRST_PRICED_PAGES = 1024, MOST_PAGES_PER_PRICE = 8192, PRICE_REST_NS = 1000000 };
enum { FIRST_PRICED_HUGE = 16, MOST_HUGE_PER_PRICE = 128 };

static struct {
	uint64_t timed_at, spent;
	struct lock lock;
	struct price {
		double due, weights; /* It is timed again when this much has been touched. */
	} small, huge;
} prices;

/* Each timing counts for the pages that it stands for. */
static void add_timing(double *mean, struct price *price, double ticks, double pages)
{
	if (ticks <= 0)
		return;
	price->weights += pages;
	*mean += (ticks - *mean) * pages / price->weights;
}

/* One timing of small pages is short, so an interruption would count for too much in it. */
static void time_small_pages(double pages)
{
	double *const mean = &record->touch.fault_ticks;
	const bool is_thorough = pages >= FIRST_PRICED_PAGES;
	const double stride = LESSER(GREATER(pages / 3, FIRST_PRICED_PAGES), MOST_PAGES_PER_PRICE);
	const double ticks = pages_time_fault(is_thorough);
	if (ticks > 0 && *mean > 4 * ticks)
		prices.small.weights = 0;
	add_timing(mean, &prices.small, *mean > 0 ? LESSER(ticks, 4 * *mean) : ticks,
	           is_thorough ? stride : 1);
	prices.small.due = pages + stride;
	prices.timed_at = clock_now();
}

/* The price of a fault drifts, so it is timed as the pages add up: often at first, then steadily.
 */
void fault_prices_update(double more_pages, double more_huge)
{
	struct record_touch *const touch = &record->touch;
	const double pages = touch->heap.pages.sum + touch->mapped.pages.sum + more_pages;
	if ((pages < prices.small.due && more_huge == 0) || !lock_try(&prices.lock))
		return;
	const uint64_t start = clock_now();
	/* Soon after a timing, the next would get the same pages back, still in the cache. */
	if (pages >= prices.small.due && clock_ns(start - prices.timed_at) > PRICE_REST_NS)
		time_small_pages(pages);
	prices.huge.due -= more_huge;
	if (prices.huge.due < 0) {
		const double pages_since = prices.huge.weights > 0 ? more_huge : 0;
		prices.huge.due = LESSER(GREATER(prices.huge.weights / 4, FIRST_PRICED_HUGE),
		                         MOST_HUGE_PER_PRICE);
		add_timing(&touch->huge_ticks, &prices.huge, pages_time_huge_fault(),
		           GREATER(prices.huge.due, pages_since));
	}
	prices.spent += clock_now() - start;
	lock_release(&prices.lock);
}

uint64_t fault_prices_spent(void)
{
	return prices.spent;
}

void fault_prices_after_fork(void)
{
	prices = (__typeof__(prices)){0};
}
