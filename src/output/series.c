#include "output/series.h"

#include "base/clock.h"
#include "output/seniority.h"
#include "winvitals/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_CUTS_LOGGED = 20,
    // More series than this under one first tag are several instances, as with `object`.
    MAX_INSTANCE_SERIES = 200,
};

struct wv_series {
    uint64_t limit;
    uint64_t dropped;
    wv_seniority seniority;
    wv_map groups;
    uint64_t age_ms;
    uint64_t tick;      // Counts from 1.
    size_t cuts_logged; // Those that have begun and not ended.
};

// In the order in which they get room.
typedef enum series_kind {
    ESSENTIAL, // Says that something is down, or names a culprit.
    HOST,      // The host's own.
    STATE, // Says that something is up. These take no more than half of the rest from the others.
    OTHER,
} series_kind;

// Filed under its kind in one byte, its collector and its name, each with a terminator.
typedef struct group {
    series_kind kind;
    const char *collector;
    const char *name;
    uint64_t wanted; // These two are of its latest sample.
    uint64_t sent;
    uint64_t share;
    uint64_t tick;
    uint64_t expiry_ms;
    bool is_in_batch;
    bool is_cut_logged;
    uint64_t lost;        // Since that was logged.
    uint64_t cut_ends_ms; // When the cut counts as over.
} group;

// A point of the batch that somebody wants.
typedef struct offer {
    const wv_point *point;
    group *group;
    uint64_t identity;
    bool is_refused;
} offer;

static const char *const host_collectors[] = {"system", "kernel"};

static series_kind kind_of(const wv_point *point, series_kind usual) {
    const bool is_zero = wv_value_as_real(point->value) == 0;
    switch (point->type == WV_CHECK ? WV_ROLE_FAULT : point->metric->role) {
    case WV_ROLE_UP:
        return is_zero ? ESSENTIAL : STATE;
    case WV_ROLE_FAULT:
        return is_zero ? STATE : ESSENTIAL;
    case WV_ROLE_ESSENTIAL:
        return ESSENTIAL;
    case WV_ROLE_MEASUREMENT:
        break;
    }
    return usual;
}

static series_kind usual_kind(const char *collector) {
    for (size_t i = 0; i < WV_COUNT_OF(host_collectors); i++) {
        if (strcmp(collector, host_collectors[i]) == 0) {
            return HOST;
        }
    }
    return OTHER;
}

static const char *group_name(const wv_point *point) {
    if (point->group) {
        return point->group;
    }
    return point->tags.count > 0 ? point->tags.items[0].key : "";
}

// NULL without memory.
static group *obtain_group(wv_series *series, series_kind kind, const char *collector,
                           const char *name, wv_buffer *key) {
    wv_buffer_clear(key);
    wv_buffer_add_char(key, (char)kind);
    wv_buffer_add(key, collector, strlen(collector) + 1);
    wv_buffer_add_text(key, name);
    group *const found =
        key->failed ? NULL : wv_map_obtain(&series->groups, key->data, key->size, sizeof *found);
    if (found && !found->is_in_batch) {
        found->kind = kind;
        found->collector = wv_map_key(found) + 1;
        found->name = found->collector + strlen(collector) + 1;
        found->wanted = 0;
        found->is_in_batch = true;
    }
    return found;
}

// Lists the wanted points, and counts them in their groups. `offers` fails without memory.
static void gather(wv_series *series, const wv_batch *batch, const wv_series_receiver *receiver,
                   wv_buffer *offers) {
    const char *const collector = batch->collector ? batch->collector : "";
    const uint64_t collector_hash = wv_hash(0, collector, strlen(collector));
    const series_kind usual = usual_kind(collector);
    wv_buffer key = {0};
    group *latest = NULL;
    for (const wv_point *point = wv_batch_first(batch); point && !offers->failed;
         point = wv_batch_next(point)) {
        if (!receiver->wants(receiver->context, point)) {
            continue;
        }
        const series_kind kind = kind_of(point, usual);
        const char *const name = group_name(point);
        if (!latest || latest->kind != kind || strcmp(latest->name, name) != 0) {
            latest = obtain_group(series, kind, collector, name, &key);
        }
        offers->failed |= !latest;
        if (latest) {
            const offer item = {point, latest, point->identity ^ collector_hash, false};
            wv_buffer_add(offers, &item, sizeof item);
            latest->wanted++;
        }
    }
    wv_buffer_free(&key);
    // A fault that has ended needs no room. Any other group may be back in the next sample.
    for (group *each = wv_map_first(&series->groups); each; each = wv_map_next(each)) {
        if (each->kind == ESSENTIAL && !each->is_in_batch &&
            strcmp(each->collector, collector) == 0) {
            each->wanted = each->sent = 0;
        }
    }
}

static int order(uint64_t left, uint64_t right) {
    return (left > right) - (left < right);
}

// The host's series and the essential ones share alike.
static series_kind tier_of(const group *each) {
    return each->kind == ESSENTIAL ? HOST : each->kind;
}

static int compare_groups(const void *left, const void *right) {
    const group *const one = *(const group *const *)left;
    const group *const other = *(const group *const *)right;
    int result = order(tier_of(one), tier_of(other));
    result = result ? result : order(one->wanted, other->wanted);
    result = result ? result : strcmp(one->collector, other->collector);
    result = result ? result : strcmp(one->name, other->name);
    return result ? result : order(one->kind, other->kind);
}

// Each group, from the smallest up, gets what it wants or an equal part of what is left.
static void set_shares(group *const *sorted, size_t count, uint64_t limit) {
    uint64_t wanted[OTHER + 1] = {0};
    size_t groups_left[OTHER + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        wanted[tier_of(sorted[i])] += sorted[i]->wanted;
        groups_left[tier_of(sorted[i])]++;
    }
    uint64_t room[OTHER + 1] = {[HOST] = wv_earlier(wanted[HOST], limit)};
    const uint64_t rest = limit - room[HOST];
    room[STATE] = wv_earlier(wanted[STATE], rest - wv_earlier(wanted[OTHER], rest / 2));
    room[OTHER] = rest - room[STATE];
    for (size_t i = 0; i < count; i++) {
        const series_kind tier = tier_of(sorted[i]);
        sorted[i]->share = wv_earlier(sorted[i]->wanted, room[tier] / groups_left[tier]--);
        room[tier] -= sorted[i]->share;
    }
}

// What other collectors have left of the cap in this tick.
static uint64_t room_left(const wv_series *series) {
    uint64_t room = series->limit;
    for (const group *each = wv_map_first(&series->groups); each; each = wv_map_next(each)) {
        room -= !each->is_in_batch && each->tick == series->tick ? wv_earlier(each->sent, room) : 0;
    }
    return room;
}

// Sets `sent` of the batch's groups to what each may send. What was sent earlier in this tick
// cannot be taken back, so a group that is new or has grown may have to wait for its next sample.
static bool grant(wv_series *series, uint64_t room) {
    group **const sorted = (group **)calloc(series->groups.count + 1, sizeof(group *));
    if (!sorted) {
        return false;
    }
    size_t count = 0;
    for (group *each = wv_map_first(&series->groups); each; each = wv_map_next(each)) {
        sorted[count++] = each;
    }
    qsort((void *)sorted, count, sizeof(group *), compare_groups);
    set_shares(sorted, count, series->limit);
    for (size_t i = 0; i < count; i++) {
        group *const each = sorted[i];
        if (each->is_in_batch) {
            each->sent = wv_earlier(each->share, room);
            room -= each->sent;
        }
    }
    free((void *)sorted);
    return true;
}

// An offer in a group that is cut. It is sorted by its keys, of which the first LEVELS name what
// it belongs to, ever more narrowly.
enum { BY_FIRST_TAG, BY_TAGS, BY_SERIES, LEVELS };

typedef struct candidate {
    offer *offer;
    uint64_t keys[LEVELS];
} candidate;

// Candidates that are sent together or not at all.
typedef struct instance {
    const candidate *first;
    size_t size;
    uint64_t since_tick;
    uint64_t key;
} instance;

static uint64_t hash_tags(const wv_tag *tags, size_t count) {
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        hash = wv_hash(hash, tags[i].key, strlen(tags[i].key));
        hash = wv_hash(hash, tags[i].value, strlen(tags[i].value));
    }
    return hash;
}

static int compare_candidates(const void *left, const void *right) {
    const candidate *const one = left;
    const candidate *const other = right;
    int result = order((uintptr_t)one->offer->group, (uintptr_t)other->offer->group);
    for (size_t level = 0; level < LEVELS && result == 0; level++) {
        result = order(one->keys[level], other->keys[level]);
    }
    return result;
}

// Those that have been sent the longest stay. Among equals the hash decides, so that the choice
// survives a restart, and groups with the same instances choose alike.
static int compare_instances(const void *left, const void *right) {
    const instance *const one = left;
    const instance *const other = right;
    int result = order(one->since_tick, other->since_tick);
    result = result ? result : order(one->key, other->key);
    return result ? result : compare_candidates(one->first, other->first);
}

static size_t run_size(const candidate *first, const candidate *end, size_t level) {
    const candidate *next = first + 1;
    while (next < end && next->offer->group == first->offer->group &&
           memcmp(next->keys, first->keys, (level + 1) * sizeof(uint64_t)) == 0) {
        next++;
    }
    return (size_t)(next - first);
}

// An instance that could never fit is split, or it would silence its group.
static void list_instances(const wv_series *series, const candidate *first, const candidate *end,
                           wv_buffer *instances) {
    // Where the run that is being split ends, for each level.
    const candidate *split_until[LEVELS] = {first, first, first};
    while (first < end) {
        size_t level = BY_FIRST_TAG;
        while (first < split_until[level]) {
            level++;
        }
        const uint64_t room = first->offer->group->sent;
        const size_t size = run_size(first, end, level);
        if (level != BY_SERIES &&
            (size > room || (level == BY_FIRST_TAG && size > MAX_INSTANCE_SERIES))) {
            split_until[level] = first + size;
            continue;
        }
        instance found = {first, size, UINT64_MAX, first->keys[level]};
        for (; first < found.first + size; first++) {
            found.since_tick = wv_earlier(
                found.since_tick, wv_seniority_since(&series->seniority, first->offer->identity));
        }
        wv_buffer_add(instances, &found, sizeof found);
    }
}

static void list_candidates(offer *offers, size_t count, wv_buffer *candidates) {
    for (offer *item = offers; item < offers + count; item++) {
        if (item->group->sent < item->group->wanted) {
            const wv_tags tags = item->point->tags;
            const candidate added = {item,
                                     {hash_tags(tags.items, tags.count > 0),
                                      hash_tags(tags.items, tags.count), item->identity}};
            wv_buffer_add(candidates, &added, sizeof added);
        }
    }
}

// Refuses whole instances of each group until it fits its `sent`. False without memory.
static bool cut(const wv_series *series, offer *offers, size_t count) {
    wv_buffer candidates = {0};
    wv_buffer instances = {0};
    list_candidates(offers, count, &candidates);
    const size_t candidate_count = candidates.failed ? 0 : candidates.size / sizeof(candidate);
    if (candidate_count > 0) {
        candidate *const first = (void *)candidates.data;
        qsort(first, candidate_count, sizeof *first, compare_candidates);
        list_instances(series, first, first + candidate_count, &instances);
    }
    const bool has_memory = !candidates.failed && !instances.failed;
    instance *const listed = (void *)instances.data;
    const size_t instance_count = has_memory ? instances.size / sizeof *listed : 0;
    if (instance_count > 0) {
        qsort(listed, instance_count, sizeof *listed, compare_instances);
    }
    for (size_t i = 0; i < instance_count; i++) {
        uint64_t *const room = &listed[i].first->offer->group->sent;
        const bool fits = listed[i].size <= *room;
        *room -= fits ? listed[i].size : 0;
        for (size_t j = 0; j < listed[i].size; j++) {
            listed[i].first[j].offer->is_refused = !fits;
        }
    }
    wv_buffer_free(&candidates);
    wv_buffer_free(&instances);
    return has_memory;
}

static void deliver(wv_series *series, const offer *offers, size_t count, uint64_t expiry_ms,
                    const wv_series_receiver *receiver) {
    // In a loop of their own, the look-ups wait for memory at the same time.
    for (size_t i = 0; i < count; i++) {
        if (offers[i].is_refused) {
            wv_seniority_forget(&series->seniority, offers[i].identity);
            series->dropped++;
        } else {
            wv_seniority_renew(&series->seniority, offers[i].identity, series->tick, expiry_ms);
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (!offers[i].is_refused) {
            offers[i].group->sent++;
            receiver->take(receiver->context, offers[i].point);
        }
    }
}

// Without the memory to choose, the first ones go.
static void deliver_first(wv_series *series, const wv_batch *batch, uint64_t room,
                          const wv_series_receiver *receiver) {
    uint64_t count = 0;
    for (const wv_point *point = wv_batch_first(batch); point; point = wv_batch_next(point)) {
        if (!receiver->wants(receiver->context, point)) {
            continue;
        }
        if (count++ < room) {
            receiver->take(receiver->context, point);
        } else {
            series->dropped++;
        }
    }
}

static void note_cut(wv_series *series, group *each) {
    if (!each->is_cut_logged && series->cuts_logged < MAX_CUTS_LOGGED) {
        each->is_cut_logged = true;
        each->lost = 0;
        series->cuts_logged++;
        wv_log(WV_LOG_WARNING,
               "max_series (%" PRIu64 ") is reached, so collector %s sends %" PRIu64
               " of the %" PRIu64 " series of its group \"%s\"; raise max_series, or send less "
               "with exclude or detail",
               series->limit, each->collector, each->sent, each->wanted, each->name);
    }
    each->lost += each->wanted - each->sent;
    each->cut_ends_ms = each->expiry_ms;
}

void wv_series_admit(wv_series *series, const wv_batch *batch, uint64_t interval_ms,
                     const wv_series_receiver *receiver) {
    const uint64_t expiry_ms = series->age_ms + WV_SERIES_LIFETIME_INTERVALS * interval_ms;
    wv_buffer gathered = {0};
    gather(series, batch, receiver, &gathered);
    offer *const offers = (void *)gathered.data;
    const size_t count = gathered.size / sizeof *offers;
    const uint64_t room = room_left(series);
    const bool is_chosen =
        !gathered.failed && (count == 0 || (grant(series, room) && cut(series, offers, count)));
    for (group *each = wv_map_first(&series->groups); each; each = wv_map_next(each)) {
        if (each->is_in_batch) {
            each->sent = is_chosen ? 0 : each->wanted;
            each->tick = series->tick;
            each->expiry_ms = expiry_ms;
        }
    }
    if (is_chosen) {
        deliver(series, offers, count, expiry_ms, receiver);
    } else {
        deliver_first(series, batch, room, receiver);
    }
    for (group *each = wv_map_first(&series->groups); each; each = wv_map_next(each)) {
        if (each->is_in_batch && each->sent < each->wanted) {
            note_cut(series, each);
        }
        each->is_in_batch = false;
    }
    series->dropped += batch->refused;
    wv_buffer_free(&gathered);
}

static void age_groups(wv_series *series) {
    for (group *each = wv_map_first(&series->groups); each;) {
        group *const next = wv_map_next(each);
        const bool has_expired = each->expiry_ms <= series->age_ms;
        if (each->is_cut_logged && (has_expired || each->cut_ends_ms <= series->age_ms)) {
            each->is_cut_logged = false;
            series->cuts_logged--;
            wv_log(WV_LOG_INFO,
                   "the group \"%s\" of collector %s fits within max_series again; %" PRIu64
                   " metrics were lost",
                   each->name, each->collector, each->lost);
        }
        if (has_expired) {
            wv_map_remove(&series->groups, each);
        }
        each = next;
    }
}

void wv_series_end_tick(wv_series *series, uint64_t elapsed_ms) {
    series->seniority.expired_ms = series->age_ms;
    age_groups(series);
    series->age_ms += elapsed_ms;
    series->tick++;
}

uint64_t wv_series_count(const wv_series *series) {
    uint64_t count = 0;
    for (const group *each = wv_map_first(&series->groups); each; each = wv_map_next(each)) {
        count += wv_earlier(each->sent, each->share);
    }
    return count;
}

size_t wv_series_cuts(const wv_series *series, wv_series_cut *cuts, size_t room) {
    size_t count = 0;
    for (const group *each = wv_map_first(&series->groups); each && count < room;
         each = wv_map_next(each)) {
        if (each->sent < each->wanted) {
            cuts[count++] =
                (wv_series_cut){each->collector, each->name, each->sent, each->wanted - each->sent};
        }
    }
    return count;
}

uint64_t wv_series_dropped(const wv_series *series) {
    return series->dropped;
}

wv_series *wv_series_open(uint64_t limit) {
    wv_series *const series = calloc(1, sizeof *series);
    if (series) {
        *series = (wv_series){.limit = limit, .tick = 1};
    }
    return series;
}

void wv_series_set_limit(wv_series *series, uint64_t limit) {
    series->limit = limit;
}

void wv_series_close(wv_series *series) {
    if (series) {
        wv_seniority_free(&series->seniority);
        wv_map_free(&series->groups);
        free(series);
    }
}
