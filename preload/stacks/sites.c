#include "stacks/sites.h"

#include "alloc/heap.h"
#include "base/config.h"
#include "base/hash_table.h"
#include "base/side_stack.h"
#include "entry/fast_path.h"
#include "stacks/stack_cache.h"
#include "stacks/walker.h"
#include "store/modules.h"
#include "store/store.h"

#include <errno.h>
#include <string.h>

/* Both kinds of sampling start dense, for short programs, and thin out by doubling. */
enum {
	FIRST_PERIOD_BYTES = 16 << 10,
	PERIOD_DOUBLINGS = 5, /* to 512 KiB */
	SAMPLES_PER_PERIOD = 32,
	FIRST_QUANTUM_NS = 8000,
	QUANTUM_DOUBLINGS = 5,
	SAMPLES_PER_QUANTUM = 64,
	SITE_LIMIT = 1 << 16,
};

static struct counts {
	uint32_t sites, timed;
} counts;

static uint64_t doubled(uint64_t first, uint64_t times, uint64_t most)
{
	return first << (times < most ? times : most);
}

static uint64_t byte_period(const struct thread *thread)
{
	if (config.stacks == STACKS_OFF)
		return 64 << 20; /* a quarter of it is the most that a failed request adds */
	const uint64_t period = doubled(
	        FIRST_PERIOD_BYTES, record->heap.samples / SAMPLES_PER_PERIOD, PERIOD_DOUBLINGS);
	return config.period ? period : period << thread->sampler.budgets[BUDGET_STACKS].level;
}

static void set_bytes_left(struct record_cell *cell, int64_t left)
{
	const int64_t change = left - cell->meter.bytes_left;
	cell->meter.bytes_left = left;
	cell->bytes_issued += (uint64_t)change;
}

static void redraw(struct thread *thread, struct record_cell *cell, uint64_t period)
{
	cell->byte_period = period;
	set_bytes_left(cell, (int64_t)(sampler_exponential(&thread->sampler) * (double)period));
	if (period > record->heap.longest_period)
		record->heap.longest_period = period;
}

double sites_draw(struct thread *thread, struct record_cell *cell, size_t size)
{
	if (config.stacks == STACKS_ALL)
		return 1;
	const uint64_t period = byte_period(thread),
	               drawn = cell->byte_period ? cell->byte_period : period;
	if (!cell->byte_period)
		redraw(thread, cell, period);
	cell->meter.small_limit = SMALL_LIMIT;

	double chance = 0;
	if (size >= drawn / CERTAIN_FRACTION)
		chance = 1;
	else if ((int64_t)size > cell->meter.bytes_left)
		chance = chance_of_hit((double)size / (double)drawn);
	else
		set_bytes_left(cell, cell->meter.bytes_left - (int64_t)size);
	/* The gap has no memory, so it may be drawn afresh whenever the period changes. */
	if (chance > 0 || drawn != period)
		redraw(thread, cell, period);
	return config.stacks == STACKS_OFF ? 0 : chance;
}

struct lookup {
	struct thread *thread;
	const struct site_sample *sample;
	struct record_site *site;
};

static struct record_site *site_at(const struct record_cell *cell, const uint64_t *frames,
                                   uint32_t depth, bool overflow)
{
	uint64_t hash = (uintptr_t)record + overflow;
	for (uint32_t i = 0; i < depth; i++)
		hash = hash_word(hash, frames[i]);
	struct record_site *site = map_get((uintptr_t)cell->path, hash);
	if (site || (depth && counts.sites >= SITE_LIMIT) ||
	    !(site = store_take(sizeof *site + depth * sizeof *frames)))
		return site;
	site->cell = offset_of(cell);
	site->depth = depth;
	site->overflow = overflow;
	site->peak_number = record->heap.peak_number;
	memcpy(site->frames, frames, depth * sizeof *frames);
	map_put((uintptr_t)cell->path, hash, site);
	store_push(&record->heap.sites, site, &site->next);
	__atomic_fetch_add(&counts.sites, 1, __ATOMIC_RELAXED);
	return site;
}

static void find_site(void *argument)
{
	struct lookup *const lookup = argument;
	void *addresses[WALK_DEPTH];
	uint64_t frames[STACK_DEPTH_LIMIT];
	const int error = errno;
	const uint32_t depth = modules_translate(addresses, walk_stack(addresses), frames);
	errno = error;
	lookup->site = site_at(lookup->sample->cell, frames, depth, false);
	if (lookup->site) {
		trail_offer(lookup->thread, lookup->sample, lookup->site);
		return;
	}
	store_trouble(TROUBLE_SITES);
	lookup->site = site_at(lookup->sample->cell, frames, 0, true);
}

/* A timed call gets a stack in proportion to the time that it stands for: one for each quantum. */
static double chance_of_walk(struct thread *thread, const struct site_sample *sample)
{
	if (sample->block || sample->ticks == 0)
		return sample->block != 0;
	const double quantum = (double)doubled(FIRST_QUANTUM_NS, counts.timed / SAMPLES_PER_QUANTUM,
	                                       QUANTUM_DOUBLINGS);
	const double chance =
	        __builtin_fabs(sample->ticks) * sample->weight * host_clock.ns_per_tick / quantum;
	if (sampler_uniform(&thread->sampler) > chance)
		return 0;
	if (counts.timed < SAMPLES_PER_QUANTUM * QUANTUM_DOUBLINGS)
		counts.timed++;
	return chance < 1 ? chance : 1;
}

void sites_sample(struct thread *thread, const struct site_sample *sample)
{
	const double chance = config.stacks == STACKS_OFF ? 0 : chance_of_walk(thread, sample);
	if (chance <= 0)
		return;
	struct lookup lookup = {thread, sample, trail_find(sample)};
	if (!lookup.site && !sidestack_run(find_site, &lookup, true))
		lookup.site = site_at(sample->cell, &(uint64_t){0}, 0, false);
	if (lookup.site)
		heap_add(lookup.site, sample, sample->weight ? chance / sample->weight : 1);
}

void sites_after_fork(void)
{
	counts = (struct counts){0};
}
