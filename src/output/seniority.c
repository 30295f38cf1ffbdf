// Every series is renewed in every tick, so the entries are packed, in the order of their renewal,
// and never swept. What has expired is left behind when they are copied anew, now and then.
#include "output/seniority.h"

enum { SPARE_ENTRIES = 64, TICKS_BETWEEN_REBUILDS = 360 };

typedef struct entry {
    uint64_t since_tick;
    uint64_t expiry_ms;
} entry;

static bool is_known(const wv_seniority *seniority, const entry *each) {
    return each && each->expiry_ms > seniority->expired_ms;
}

// Without memory it stays as it is.
static void rebuild(wv_seniority *seniority) {
    wv_map kept = {.is_packed = true, .adds_after_latest = true};
    for (const entry *each = wv_map_first(&seniority->by_identity); each;
         each = wv_map_next(each)) {
        if (!is_known(seniority, each)) {
            continue;
        }
        entry *const copy = wv_map_obtain(&kept, wv_map_key(each), sizeof(uint64_t), sizeof *copy);
        if (!copy) {
            wv_map_free(&kept);
            return;
        }
        *copy = *each;
    }
    wv_map_free(&seniority->by_identity);
    seniority->by_identity = kept;
}

void wv_seniority_renew(wv_seniority *seniority, uint64_t identity, uint64_t tick,
                        uint64_t expiry_ms) {
    if (seniority->by_identity.count >= seniority->rebuild_at_count ||
        tick >= seniority->rebuild_at_tick) {
        rebuild(seniority);
        seniority->rebuild_at_count = seniority->by_identity.count / 2 * 3 + SPARE_ENTRIES;
        seniority->rebuild_at_tick = tick + TICKS_BETWEEN_REBUILDS;
    }
    entry *const own =
        wv_map_obtain(&seniority->by_identity, &identity, sizeof identity, sizeof *own);
    if (own) {
        *own = (entry){is_known(seniority, own) ? own->since_tick : tick, expiry_ms};
    }
}

uint64_t wv_seniority_since(const wv_seniority *seniority, uint64_t identity) {
    const entry *const own = wv_map_find(&seniority->by_identity, &identity, sizeof identity);
    return is_known(seniority, own) ? own->since_tick : UINT64_MAX;
}

void wv_seniority_forget(wv_seniority *seniority, uint64_t identity) {
    entry *const own = wv_map_find(&seniority->by_identity, &identity, sizeof identity);
    if (own) {
        own->expiry_ms = 0;
    }
}

void wv_seniority_free(wv_seniority *seniority) {
    wv_map_free(&seniority->by_identity);
    *seniority = (wv_seniority){0};
}
