/* Keeps what each site holds: now, at the peaks, and over time. The caller has the heap's lock,
 * unless a comment says otherwise. */
#pragma once

#include "base/compiler.h"
#include "record/levels.h"

/* This much is live at all sites, of every kind. */
extern HIDDEN double asked_bytes;

void site_levels_change(struct record_site *site, struct level_change change, uint64_t now);
/* Adds a sampled block or mapping to its site, or takes it away with the `sign` -1. */
void site_levels_weigh(struct record_site *site, const struct record_extent *extent, double sign,
                       uint64_t now);
void site_levels_replace(struct record_site *site, const struct record_extent *before,
                         const struct record_extent *after);
/* Makes this moment the peak of RSS in each span where `split` shows that better. */
void site_levels_offer_peak(const struct log_split *split, bool is_thorough);
/* It takes the lock itself. */
void site_levels_restart_peaks(void);
