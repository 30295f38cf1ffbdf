#include "base/map.h"

#include "base/prefetch.h"
#include "base/reader.h"

#include <stdlib.h>

enum { FIRST_SLOT_COUNT = 16, SMALL_SLOT_COUNT = 1024 };

// One allocation: this header, the value, the key.
typedef struct wv_map_node {
    struct wv_map_node *previous;
    struct wv_map_node *next;
    uint32_t key_offset;
    uint32_t key_size;
} node;

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ (hash >> 32);
}

static inline uint64_t hash_of(uint64_t seed, const void *bytes, size_t size) {
    const uint8_t *next = bytes;
    uint64_t hash = mix(mix(seed, 1), size);
    for (; size >= sizeof(uint64_t); size -= sizeof(uint64_t), next += sizeof(uint64_t)) {
        hash = mix(hash, wv_load_u64(next));
    }
    uint64_t tail = 0;
    for (size_t i = 0; i < size; i++) {
        tail = tail << 8 | next[i];
    }
    return mix(mix(hash, tail), 0);
}

uint64_t wv_hash(uint64_t seed, const void *bytes, size_t size) {
    return hash_of(seed, bytes, size);
}

static void *value_of(node *entry) {
    return entry ? entry + 1 : NULL;
}

static inline bool has_key(const node *entry, const void *key, size_t key_size) {
    return entry->key_size == key_size &&
           (key_size == 0 || memcmp(wv_map_key(entry + 1), key, key_size) == 0);
}

// Slots are probed one after another. Each has a mark, which is 0 if it is free and otherwise part
// of its key's hash, so that probing and growing visit no node but the one that is wanted.
static uint32_t *marks_of(const wv_map *map) {
    return (uint32_t *)(void *)(map->slots + map->slot_count);
}

static uint32_t mark_of_hash(uint64_t hash) {
    return (uint32_t)hash | UINT32_C(0x80000000);
}

static inline uint32_t mark_of(const void *key, size_t key_size) {
    return mark_of_hash(hash_of(0, key, key_size));
}

static size_t wrap(const wv_map *map, size_t slot) {
    return slot & (map->slot_count - 1);
}

// The key's slot, or else a free one. The map must have slots.
static inline size_t probe(const wv_map *map, uint32_t mark, const void *key, size_t key_size) {
    const uint32_t *const marks = marks_of(map);
    size_t slot = wrap(map, mark);
    while (marks[slot] != 0 && (marks[slot] != mark || !has_key(map->slots[slot], key, key_size))) {
        slot = wrap(map, slot + 1);
    }
    return slot;
}

static node *find(const wv_map *map, uint32_t mark, const void *key, size_t key_size) {
    if (map->count == 0) {
        return NULL;
    }
    const size_t slot = probe(map, mark, key, key_size);
    return marks_of(map)[slot] != 0 ? map->slots[slot] : NULL;
}

static inline void put_in_slot(const wv_map *map, uint32_t mark, node *entry) {
    uint32_t *const marks = marks_of(map);
    size_t slot = wrap(map, mark);
    while (marks[slot] != 0) {
        slot = wrap(map, slot + 1);
    }
    marks[slot] = mark;
    map->slots[slot] = entry;
}

static bool grow(wv_map *map) {
    const wv_map old = *map;
    // A packed map is mostly filled anew in each sample, so it is spared half of its early steps.
    const size_t factor = old.is_packed && old.slot_count < SMALL_SLOT_COUNT ? 4 : 2;
    const size_t count = old.slot_count ? old.slot_count * factor : FIRST_SLOT_COUNT;
    node **const slots = (node **)calloc(count, sizeof(node *) + sizeof(uint32_t));
    if (!slots) {
        return false;
    }
    map->slots = slots;
    map->slot_count = count;
    for (size_t slot = 0; slot < old.slot_count; slot++) {
        if (marks_of(&old)[slot] != 0) {
            put_in_slot(map, marks_of(&old)[slot], old.slots[slot]);
        }
    }
    free((void *)old.slots);
    return true;
}

static node *add(wv_map *map, uint32_t mark, const void *key, size_t key_size, size_t value_size) {
    if (key_size > INT32_MAX || value_size > INT32_MAX ||
        (map->count == map->slot_count / 4 * 3 && !grow(map))) {
        return NULL;
    }
    const size_t key_offset = (value_size + 7) / 8 * 8;
    const size_t size = sizeof(node) + key_offset + key_size + 1;
    node *const entry = map->is_packed ? wv_arena_alloc(&map->nodes, 1, size) : calloc(1, size);
    if (!entry) {
        return NULL;
    }
    entry->key_offset = (uint32_t)key_offset;
    entry->key_size = (uint32_t)key_size;
    if (key_size > 0) {
        memcpy((char *)(entry + 1) + key_offset, key, key_size);
    }
    put_in_slot(map, mark, entry);
    entry->previous = map->adds_after_latest && map->latest ? map->latest : map->last;
    entry->next = entry->previous ? entry->previous->next : NULL;
    *(entry->previous ? &entry->previous->next : &map->first) = entry;
    *(entry->next ? &entry->next->previous : &map->last) = entry;
    map->count++;
    return entry;
}

void *wv_map_find(const wv_map *map, const void *key, size_t key_size) {
    return value_of(find(map, mark_of(key, key_size), key, key_size));
}

void *wv_map_obtain_hashed(wv_map *map, uint64_t hash, const void *key, size_t key_size,
                           size_t value_size) {
    node *const found = find(map, mark_of_hash(hash), key, key_size);
    map->latest = found ? found : add(map, mark_of_hash(hash), key, key_size, value_size);
    return value_of(map->latest);
}

// Each tick asks for much the same keys in the same order, so the successor of the latest is tried
// first. That reads memory in sequence, where hashing would miss the cache for every key.
void *wv_map_obtain(wv_map *map, const void *key, size_t key_size, size_t value_size) {
    node *const entry = map->latest ? map->latest->next : NULL;
    if (!entry || !has_key(entry, key, key_size)) {
        return wv_map_obtain_hashed(map, hash_of(0, key, key_size), key, key_size, value_size);
    }
    if (entry->next) {
        wv_prefetch(entry->next, sizeof(node) + entry->key_offset + key_size);
    }
    map->latest = entry;
    return value_of(entry);
}

// Moves back whatever had been pushed past the slot, so that no probe ends too early.
static void free_slot(const wv_map *map, size_t gap) {
    uint32_t *const marks = marks_of(map);
    for (size_t slot = wrap(map, gap + 1); marks[slot] != 0; slot = wrap(map, slot + 1)) {
        if (wrap(map, slot - marks[slot]) >= wrap(map, slot - gap)) {
            marks[gap] = marks[slot];
            map->slots[gap] = map->slots[slot];
            gap = slot;
        }
    }
    marks[gap] = 0;
}

void wv_map_remove(wv_map *map, void *value) {
    node *const entry = (node *)value - 1;
    const char *const key = wv_map_key(value);
    free_slot(map, probe(map, mark_of(key, entry->key_size), key, entry->key_size));
    *(entry->previous ? &entry->previous->next : &map->first) = entry->next;
    *(entry->next ? &entry->next->previous : &map->last) = entry->previous;
    map->latest = map->latest == entry ? entry->previous : map->latest;
    map->count--;
    map->marked_count = 0;
    if (!map->is_packed) {
        free(entry);
    }
}

void *wv_map_first(const wv_map *map) {
    return value_of(map->first);
}

void *wv_map_next(const void *value) {
    return value_of(((const node *)value - 1)->next);
}

const char *wv_map_key(const void *value) {
    return (const char *)value + ((const node *)value - 1)->key_offset;
}

size_t wv_map_key_size(const void *value) {
    return ((const node *)value - 1)->key_size;
}

void wv_map_free(wv_map *map) {
    while (map->first && !map->is_packed) {
        node *const next = map->first->next;
        free(map->first);
        map->first = next;
    }
    wv_arena_free(&map->nodes);
    free((void *)map->slots);
    *map = (wv_map){0};
}
