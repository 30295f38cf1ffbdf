// A hash map from any bytes to a struct. Values never move, and are walked in the order in which
// they were added. Start it zeroed. A struct used as a key must have no padding.
#ifndef WV_BASE_MAP_H
#define WV_BASE_MAP_H

#include "base/arena.h"

#include <stddef.h>
#include <stdint.h>

typedef struct wv_map {
    // May be set while it is empty, for a map that is soon freed. Entries then cost less, but
    // removing one returns no memory.
    bool is_packed;
    // For a map whose order does not matter. A key that joins a recurring sequence then stands
    // where it is asked for, which makes it quicker to obtain.
    bool adds_after_latest;
    wv_arena nodes;
    struct wv_map_node **slots;
    size_t slot_count;
    size_t count;
    struct wv_map_node *first;
    struct wv_map_node *last;
    struct wv_map_node *latest; // The one that was obtained last.
    // For sweep.c: at least this many values were marked at that time.
    size_t marked_count;
    uint64_t marked_at;
} wv_map;

// The same on every platform and in every run. Chain hashes through `seed`.
uint64_t wv_hash(uint64_t seed, const void *bytes, size_t size);

void *wv_map_find(const wv_map *map, const void *key, size_t key_size);

// The value under `key`, added zeroed if there was none. NULL when out of memory.
void *wv_map_obtain(wv_map *map, const void *key, size_t key_size, size_t value_size);

// Likewise, for a caller that has `wv_hash(0, key, key_size)` at hand.
void *wv_map_obtain_hashed(wv_map *map, uint64_t hash, const void *key, size_t key_size,
                           size_t value_size);

// To remove while walking, take the next value first.
void wv_map_remove(wv_map *map, void *value);
void *wv_map_first(const wv_map *map);
void *wv_map_next(const void *value);

// The map's copy of a value's key: aligned to 8 bytes, and followed by a terminator.
const char *wv_map_key(const void *value);
size_t wv_map_key_size(const void *value);

void wv_map_free(wv_map *map);

#endif
