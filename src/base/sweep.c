#include "base/sweep.h"

#include <string.h>

// The mark is an extra word at the end of the value, so other maps do not pay for it. The map keeps
// the key right behind that word.
static size_t mark_offset(const void *value) {
    return (size_t)(wv_map_key(value) - (const char *)value) - sizeof(uint64_t);
}

void *wv_map_mark(wv_map *map, const void *key, size_t key_size, size_t value_size, uint64_t now) {
    void *const value = wv_map_obtain(map, key, key_size, value_size + sizeof now);
    if (map->marked_at != now) {
        map->marked_at = now;
        map->marked_count = 0;
    }
    if (value) {
        map->marked_count += wv_map_marked_at(value) != now;
        wv_map_mark_value(value, now);
    }
    return value;
}

void wv_map_mark_value(void *value, uint64_t now) {
    memcpy((char *)value + mark_offset(value), &now, sizeof now);
}

uint64_t wv_map_marked_at(const void *value) {
    uint64_t marked_at = 0;
    memcpy(&marked_at, (const char *)value + mark_offset(value), sizeof marked_at);
    return marked_at;
}

void wv_map_sweep(wv_map *map, uint64_t now, uint64_t max_age, wv_destructor *destroy) {
    // Mostly nothing has gone, and a walk would only miss the cache for each value.
    if (map->marked_at == now && map->marked_count == map->count) {
        return;
    }
    void *next = NULL;
    for (void *value = wv_map_first(map); value; value = next) {
        next = wv_map_next(value);
        const uint64_t marked_at = wv_map_marked_at(value);
        if (marked_at < now && now - marked_at > max_age) {
            if (destroy) {
                destroy(value);
            }
            wv_map_remove(map, value);
        }
    }
}

void wv_map_destroy(wv_map *map, wv_destructor *destroy) {
    for (void *value = wv_map_first(map); value && destroy; value = wv_map_next(value)) {
        destroy(value);
    }
    wv_map_free(map);
}
