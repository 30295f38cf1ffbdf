// The tick in which each series that is being sent began. When not all fit, the oldest stay.
#ifndef WV_OUTPUT_SENIORITY_H
#define WV_OUTPUT_SENIORITY_H

#include "base/map.h"

// Start it zeroed.
typedef struct wv_seniority {
    uint64_t expired_ms; // Series that expire at or before this are forgotten. It only rises.
    wv_map by_identity;
    size_t rebuild_at_count; // It is rebuilt at whichever of these comes first.
    uint64_t rebuild_at_tick;
} wv_seniority;

// Keeps the series until `expiry_ms`. If it is not known, it begins at `tick`, which is not 0.
// Without memory it stays unknown.
void wv_seniority_renew(wv_seniority *seniority, uint64_t identity, uint64_t tick,
                        uint64_t expiry_ms);

// UINT64_MAX for a series that is not known.
uint64_t wv_seniority_since(const wv_seniority *seniority, uint64_t identity);

void wv_seniority_forget(wv_seniority *seniority, uint64_t identity);
void wv_seniority_free(wv_seniority *seniority);

#endif
