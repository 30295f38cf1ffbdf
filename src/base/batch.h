// The series of one sample, on their way from a collector to the output.
#ifndef WV_BASE_BATCH_H
#define WV_BASE_BATCH_H

#include "base/buffer.h"
#include "base/map.h"
#include "winvitals/collector.h"

// The value is finite, and measured unless there is a total. No tag is empty. Points with equal
// tags share `tags.items`.
typedef struct wv_point {
    const wv_metric *metric; // The batch's copy. Points with one name and type share it.
    const char *name;        // These two are the metric's.
    wv_metric_type type;
    bool has_overflowed; // Such a sum stays in the list, but is neither counted nor walked.
    wv_tags tags;
    wv_value value;
    wv_value total;    // Measured only for a count from wv_emit_total.
    const char *group; // As given to wv_batch_begin_group; or NULL.
    uint64_t identity; // A hash of name, type and tags: the same for a series in every batch.
    struct wv_point *next;
} wv_point;

typedef struct wv_point_list {
    wv_point *first, *last;
    size_t count;
} wv_point_list;

// Past the first limit, a large group adds only to the instances that it has, and past the second
// nothing. A small one goes on to the third, so that a giant does not crowd it out.
enum {
    WV_BATCH_INSTANCES_END = WV_MAX_SERIES_PER_SAMPLE,
    WV_BATCH_LARGE_GROUPS_END = 1500000,
    WV_BATCH_END = 2000000,
    WV_BATCH_SMALL_GROUP = 10000,
};

// Start it zeroed. Whoever makes it fills in the first five fields.
typedef struct wv_batch {
    uint64_t unix_ns;
    uint64_t interval_ms;   // Of its collector, so the output can tell when a series has stopped.
    const char *collector;  // Its name, borrowed; or NULL.
    wv_tags collector_tags; // Borrowed. A point's own tag wins over one with the same key.
    bool is_health;         // Exempt from `max_series`, and sent ahead of any queue.
    uint64_t refused;       // Values for which it had no room.
    wv_point_list points;
    wv_map index; // Some of the points, by metric and tag set.
    wv_map metrics;
    struct wv_kept_metric *latest_metric;
    wv_arena memory;
    const char *group;
    size_t group_start; // The number of points when that began.
    wv_map tag_sets;
    struct wv_tag_set *latest_set; // Most points have the tags of the one before.
    wv_buffer key;
} wv_batch;

// Copies the metric and tags, and merges into the series if it is there already. A new series
// without room is counted in `refused`. False when out of memory.
bool wv_batch_add(wv_batch *batch, const wv_metric *metric, wv_value value, wv_tags tags);

// Likewise, with a `total`, which may be not measured. It is not merged.
bool wv_batch_add_with_total(wv_batch *batch, const wv_metric *metric, wv_value value,
                             wv_value total, wv_tags tags);

// The batch's own copy of the tags, which it knows again without comparing them; or `tags`, without
// room or memory.
wv_tags wv_batch_hold_tags(wv_batch *batch, wv_tags tags);

// Likewise for a metric.
const wv_metric *wv_batch_hold_metric(wv_batch *batch, const wv_metric *metric);

// The points that follow share `max_series` as one group; with NULL, by their first tag's key.
void wv_batch_begin_group(wv_batch *batch, const char *name);

// Adds how far `total` has risen past `*told`. What could not be added is told the next time.
static inline void wv_batch_add_increase(wv_batch *batch, const wv_metric *metric, uint64_t total,
                                         uint64_t *told, wv_tags tags) {
    if (wv_batch_add(batch, metric, wv_whole(total - *told), tags)) {
        *told = total;
    }
}

static inline const wv_point *wv_skip_overflowed(const wv_point *point) {
    while (point && point->has_overflowed) {
        point = point->next;
    }
    return point;
}

// In the order of their first addition.
static inline const wv_point *wv_batch_first(const wv_batch *batch) {
    return wv_skip_overflowed(batch->points.first);
}

static inline const wv_point *wv_batch_next(const wv_point *point) {
    return wv_skip_overflowed(point->next);
}

void wv_batch_free(wv_batch *batch);

#endif
