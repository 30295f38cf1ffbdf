// Which instances of one object a set sends, and with what tags. Instances with equal tags make one
// group. Past the cap, a group that is being sent keeps its place, and free places go to the first
// by name, so that neither a new instance nor a restart changes the choice.
#ifndef WV_SETS_CHOICE_H
#define WV_SETS_CHOICE_H

#include "base/map.h"
#include "counters/reader.h"
#include "winvitals/set.h"

// For this long, an instance that is gone keeps its place.
enum { WV_PLACE_KEPT_MS = 300000 };

// Its key in the map is its tags, as wv_pattern_capture gives them.
typedef struct wv_instance_group {
    size_t first;    // The position of one of its instances; wv_choice_next gives the others.
    size_t size;     // 0 if it has no instance now.
    uint32_t update; // The one that `size` is from.
    bool has_place;
} wv_instance_group;

// Start it zeroed.
typedef struct wv_instance_choice {
    wv_map groups;
    size_t present;  // Groups that have instances now.
    size_t left_out; // Those of them without a place.
    size_t unfit;    // Instances that are no total, are not excluded, and fit no pattern.
    wv_map names;    // What became of each instance's name, since patterns are slow.
    wv_buffer links;
    uint32_t updates;
} wv_instance_choice;

// After each read. False when out of memory.
bool wv_choice_update(wv_instance_choice *choice, const wv_set_object *rule,
                      const wv_set_options *options, const wv_counter_reader *reader,
                      uint64_t now_ns);

static inline size_t wv_choice_next(const wv_instance_choice *choice, size_t instance) {
    return ((const size_t *)(const void *)choice->links.data)[instance];
}

void wv_choice_free(wv_instance_choice *choice);

#endif
