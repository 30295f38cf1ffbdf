#include "base/batch.h"

#include <math.h>
#include <string.h>

// Filed under its name, a terminator and its type; and its unit, if it shares its name.
typedef struct wv_kept_metric {
    wv_metric metric;
    uint64_t hash;
    size_t number;                    // Counts from 1, in the order of their first addition.
    struct wv_kept_metric *successor; // What was added after it the last time.
} kept_metric;

typedef struct listed_point {
    wv_point point;
    struct listed_point *older; // With the same tags.
} listed_point;

// Filed under its keys and values, each with its terminator; `items` point into that key.
typedef struct wv_tag_set {
    uint64_t hash;
    size_t highest_metric; // The highest `number` among its points' metrics.
    listed_point *unindexed;
    size_t count;
    wv_tag items[];
} tag_set;

// A search that passes more of a tag set's points than this puts them in the batch's index.
enum { MAX_SEARCHED = 16 };

static void add_terminated(wv_buffer *buffer, const char *text) {
    wv_buffer_add(buffer, text, strlen(text) + 1);
}

static bool is_empty(const wv_tag *tag) {
    return !tag->value || !tag->value[0];
}

static bool is_same_set(const tag_set *set, wv_tags tags) {
    if (tags.items == set->items && tags.count == set->count) {
        return true;
    }
    size_t count = 0;
    for (size_t i = 0; i < tags.count; i++) {
        const wv_tag *const tag = &tags.items[i];
        if (is_empty(tag)) {
            continue;
        }
        if (count == set->count || strcmp(tag->value, set->items[count].value) != 0 ||
            strcmp(tag->key, set->items[count].key) != 0) {
            return false;
        }
        count++;
    }
    return count == set->count;
}

static void *look_up(wv_map *map, const wv_buffer *key, size_t value_size, bool may_add,
                     uint64_t *hash) {
    if (key->failed) {
        return NULL;
    }
    map->is_packed = true;
    *hash = wv_hash(0, key->data, key->size);
    return may_add ? wv_map_obtain_hashed(map, *hash, key->data, key->size, value_size)
                   : wv_map_find(map, key->data, key->size);
}

static tag_set *obtain_tag_set(wv_batch *batch, wv_tags tags, bool may_add) {
    if (batch->latest_set && is_same_set(batch->latest_set, tags)) {
        return batch->latest_set;
    }
    wv_buffer *const key = &batch->key;
    wv_buffer_clear(key);
    size_t count = 0;
    for (size_t i = 0; i < tags.count; i++) {
        if (!is_empty(&tags.items[i])) {
            add_terminated(key, tags.items[i].key);
            add_terminated(key, tags.items[i].value);
            count++;
        }
    }
    const size_t size = sizeof(tag_set) + count * sizeof(wv_tag);
    uint64_t hash = 0;
    tag_set *const set = look_up(&batch->tag_sets, key, size, may_add, &hash);
    if (set && set->count != count) {
        const char *text = wv_map_key(set);
        set->hash = hash;
        // The originals are measured, since reading a copy that was just written stalls.
        for (const wv_tag *tag = tags.items; set->count < count; tag++) {
            if (!is_empty(tag)) {
                const char *const value = text + strlen(tag->key) + 1;
                set->items[set->count++] = (wv_tag){text, value};
                text = value + strlen(tag->value) + 1;
            }
        }
    }
    batch->latest_set = set;
    return set;
}

static bool copy_text(wv_arena *arena, const char **text) {
    const char *const original = *text;
    *text = original ? wv_arena_copy_text(arena, original) : NULL;
    return *text || !original;
}

// The caller's metric may be a local variable.
static kept_metric *look_up_metric(wv_batch *batch, const wv_metric *metric, bool may_add) {
    wv_buffer *const key = &batch->key;
    wv_buffer_clear(key);
    add_terminated(key, metric->name);
    wv_buffer_add_char(key, (char)metric->type);
    if (metric->shares_name) {
        wv_buffer_add_text(key, metric->unit);
    }
    uint64_t hash = 0;
    kept_metric *const kept = look_up(&batch->metrics, key, sizeof *kept, may_add, &hash);
    if (!kept || kept->metric.name) {
        return kept;
    }
    wv_metric copy = *metric;
    copy.name = wv_map_key(kept);
    if (!copy_text(&batch->memory, &copy.unit) || !copy_text(&batch->memory, &copy.tags) ||
        !copy_text(&batch->memory, &copy.help)) {
        return NULL;
    }
    *kept = (kept_metric){copy, hash, batch->metrics.count, NULL};
    return kept;
}

static bool is_same_metric(const wv_metric *kept, const wv_metric *metric) {
    return kept == metric || (kept->type == metric->type && !kept->shares_name &&
                              !metric->shares_name && strcmp(kept->name, metric->name) == 0);
}

// Most instances have the metrics of the one before, in the same order.
static const kept_metric *obtain_metric(wv_batch *batch, const wv_metric *metric, bool may_add) {
    kept_metric *const latest = batch->latest_metric;
    kept_metric *kept = latest ? latest->successor : NULL;
    if (!kept || !is_same_metric(&kept->metric, metric)) {
        kept = look_up_metric(batch, metric, may_add);
    }
    if (latest) {
        latest->successor = kept;
    }
    return batch->latest_metric = kept;
}

// Without memory the rest stay in the set's list, where they are still found.
static void index_points(wv_batch *batch, tag_set *set) {
    batch->index.is_packed = true;
    for (; set->unindexed; set->unindexed = set->unindexed->older) {
        const void *const key[] = {set->unindexed->point.metric, set};
        wv_point **const entry = (wv_point **)wv_map_obtain(&batch->index, (const void *)key,
                                                            sizeof key, sizeof(void *));
        if (!entry) {
            return;
        }
        *entry = &set->unindexed->point;
    }
}

// A table of every point would miss the cache for each. Few need it: a metric that came later than
// all of a set's own cannot be among them.
static wv_point *find_point(wv_batch *batch, const kept_metric *kept, tag_set *set) {
    if (kept->number > set->highest_metric) {
        return NULL;
    }
    size_t searched = 0;
    listed_point *each = set->unindexed;
    for (; each && each->point.metric != &kept->metric; each = each->older) {
        searched++;
    }
    if (searched > MAX_SEARCHED) {
        index_points(batch, set);
    }
    if (each) {
        return &each->point;
    }
    const void *const key[] = {&kept->metric, set};
    wv_point *const *const entry =
        (wv_point *const *)wv_map_find(&batch->index, (const void *)key, sizeof key);
    return entry ? *entry : NULL;
}

static bool add_point(wv_batch *batch, const kept_metric *kept, tag_set *set, wv_value value,
                      wv_value total) {
    listed_point *const added = wv_arena_alloc(&batch->memory, 1, sizeof *added);
    if (!added) {
        return false;
    }
    // Field by field, since the arena has zeroed it, and a literal would do that again.
    wv_point *const point = &added->point;
    point->metric = &kept->metric;
    point->name = kept->metric.name;
    point->tags = (wv_tags){set->items, set->count};
    point->value = value;
    point->total = total;
    point->type = kept->metric.type;
    point->group = batch->group;
    point->identity = set->hash + kept->hash;
    added->older = set->unindexed;
    set->unindexed = added;
    set->highest_metric = kept->number > set->highest_metric ? kept->number : set->highest_metric;
    *(batch->points.last ? &batch->points.last->next : &batch->points.first) = point;
    batch->points.last = point;
    batch->points.count++;
    return true;
}

static bool is_less(wv_value left, wv_value right) {
    if (left.kind == WV_VALUE_WHOLE && right.kind == WV_VALUE_WHOLE) {
        return left.whole < right.whole;
    }
    return wv_value_as_real(left) < wv_value_as_real(right);
}

static wv_value sum(wv_value left, wv_value right) {
    if (left.kind == WV_VALUE_WHOLE && right.kind == WV_VALUE_WHOLE &&
        left.whole <= UINT64_MAX - right.whole) {
        return wv_whole(left.whole + right.whole);
    }
    return wv_real(wv_value_as_real(left) + wv_value_as_real(right));
}

static wv_value merge(wv_merge rule, wv_value held, wv_value added) {
    switch (rule) {
    case WV_MERGE_SUM:
        return sum(held, added);
    case WV_MERGE_MAX:
        return is_less(held, added) ? added : held;
    case WV_MERGE_MIN:
        return is_less(added, held) ? added : held;
    case WV_MERGE_LAST:
        break;
    }
    return added;
}

static bool is_measured(wv_value value) {
    return value.kind == WV_VALUE_WHOLE ||
           (value.kind == WV_VALUE_REAL && fabs(value.real) < HUGE_VAL);
}

static bool has_room(const wv_batch *batch, size_t end_for_large_groups) {
    const size_t count = batch->points.count;
    return count < end_for_large_groups ||
           (count < WV_BATCH_END && count < batch->group_start + WV_BATCH_SMALL_GROUP);
}

// For a value that was not added. Returns whether the cause was room, and not memory.
static bool refuse(wv_batch *batch, bool had_room) {
    const bool is_full = !had_room && !batch->key.failed;
    batch->refused += is_full;
    return is_full;
}

void wv_batch_begin_group(wv_batch *batch, const char *name) {
    batch->group = name ? wv_arena_copy_text(&batch->memory, name) : NULL;
    batch->group_start = batch->points.count;
}

wv_tags wv_batch_hold_tags(wv_batch *batch, wv_tags tags) {
    const tag_set *const set = obtain_tag_set(batch, tags, has_room(batch, WV_BATCH_INSTANCES_END));
    return set ? (wv_tags){set->items, set->count} : tags;
}

const wv_metric *wv_batch_hold_metric(wv_batch *batch, const wv_metric *metric) {
    const kept_metric *const kept =
        look_up_metric(batch, metric, has_room(batch, WV_BATCH_LARGE_GROUPS_END));
    const bool is_alike =
        kept && kept->metric.merge == metric->merge && kept->metric.detail == metric->detail;
    return is_alike ? &kept->metric : metric;
}

bool wv_batch_add(wv_batch *batch, const wv_metric *metric, wv_value value, wv_tags tags) {
    return wv_batch_add_with_total(batch, metric, value, (wv_value){0}, tags);
}

bool wv_batch_add_with_total(wv_batch *batch, const wv_metric *metric, wv_value value,
                             wv_value total, wv_tags tags) {
    if (!is_measured(total.kind == WV_VALUE_NONE ? value : total)) {
        return true;
    }
    const bool may_add_set = has_room(batch, WV_BATCH_INSTANCES_END);
    const bool may_add_point = has_room(batch, WV_BATCH_LARGE_GROUPS_END);
    tag_set *const set = obtain_tag_set(batch, tags, may_add_set);
    if (!set) {
        return refuse(batch, may_add_set);
    }
    const kept_metric *const kept = obtain_metric(batch, metric, may_add_point);
    wv_point *const point = kept ? find_point(batch, kept, set) : NULL;
    if (!point) {
        return (kept && may_add_point && add_point(batch, kept, set, value, total)) ||
               refuse(batch, may_add_point);
    }
    if (!point->has_overflowed) {
        point->value = merge(metric->merge, point->value, value);
        point->has_overflowed = !is_measured(point->value);
        batch->points.count -= point->has_overflowed;
    }
    return true;
}

void wv_batch_free(wv_batch *batch) {
    batch->points = (wv_point_list){0};
    wv_map_free(&batch->index);
    wv_map_free(&batch->metrics);
    wv_map_free(&batch->tag_sets);
    batch->latest_metric = NULL;
    batch->latest_set = NULL;
    wv_arena_free(&batch->memory);
    batch->group = NULL;
    wv_buffer_free(&batch->key);
}
