#include "counters/history.h"

#include "base/clock.h"
#include "base/map.h"

#include <stdlib.h>

typedef struct instance_sample {
    uint64_t listed;   // The instance list's part of its identity,
    uint64_t identity; // and the caller's.
    uint64_t began_ns; // 0 unless the caller knows.
    uint32_t next_duplicate;
    uint32_t earlier; // Its position in the sample before.
    bool has_earlier;
    bool has_restarted;   // One of its totals was reset.
    bool is_mostly_reset; // Most were, so one that has passed its old value was reset too.
} instance_sample;

// The instances that share an identity, chained by `next_duplicate`.
typedef struct duplicates {
    uint32_t first;
    uint32_t last;
    uint32_t count;
} duplicates;

typedef struct object_sample {
    uint64_t at_ns;
    wv_counter_clocks clocks;
    wv_counter_clocks clocks_before; // For rates. A clock that was set shows no time passed.
    bool was_time_set;
    size_t count;
    instance_sample *instances;
    wv_counter_cell *cells; // Each instance's columns in turn.
    wv_map by_identity;     // Of duplicates. Empty until it is needed.
    bool is_paired;
} object_sample;

struct wv_counter_history {
    wv_instance_list list;
    wv_history_column *columns;
    size_t column_count;
    object_sample now;
    object_sample before;
    wv_counter_cell *oldest; // The cells that `before` was paired with.
};

static void free_sample(object_sample *sample) {
    free(sample->instances);
    free(sample->cells);
    wv_map_free(&sample->by_identity);
    *sample = (object_sample){0};
}

wv_counter_history *wv_counter_history_new(void) {
    return calloc(1, sizeof(wv_counter_history));
}

void wv_counter_history_clear(wv_counter_history *history) {
    wv_instance_list_free(&history->list);
    free(history->columns);
    free_sample(&history->now);
    free_sample(&history->before);
    free(history->oldest);
    *history = (wv_counter_history){0};
}

void wv_counter_history_free(wv_counter_history *history) {
    if (history) {
        wv_counter_history_clear(history);
        free(history);
    }
}

const wv_instance_list *wv_counter_history_instances(const wv_counter_history *history) {
    return &history->list;
}

static inline wv_counter_pair pair_of(const wv_counter_history *history, size_t instance,
                                      size_t column) {
    const instance_sample *const own = &history->now.instances[instance];
    wv_counter_pair pair = {
        .column = &history->columns[column].counter,
        .now = history->now.cells[instance * history->column_count + column],
        .clocks = &history->now.clocks,
        .has_restarted = own->has_restarted,
    };
    if (own->has_earlier) {
        pair.before = history->before.cells[own->earlier * history->column_count + column];
        const bool is_lost =
            own->is_mostly_reset && history->columns[column].is_total && pair.before.value > 0;
        pair.clocks_before = is_lost ? NULL : &history->now.clocks_before;
        const instance_sample *const earlier = &history->before.instances[own->earlier];
        if (earlier->has_earlier) {
            pair.oldest = &history->oldest[earlier->earlier * history->column_count + column];
        }
    } else if (history->before.instances && own->began_ns > history->before.at_ns) {
        pair.clocks_before = &history->now.clocks_before; // All its totals were 0 then.
    }
    return pair;
}

static void forget_pairs(object_sample *sample) {
    wv_map_free(&sample->by_identity);
    for (size_t i = 0; i < sample->count; i++) {
        instance_sample *const each = &sample->instances[i];
        *each = (instance_sample){
            .listed = each->listed, .identity = each->identity, .began_ns = each->began_ns};
    }
}

// Without memory nothing is grouped, and so no instance has an earlier sample.
static void group_duplicates(object_sample *sample) {
    if (sample->by_identity.count > 0) {
        return;
    }
    sample->by_identity.is_packed = true;
    for (uint32_t i = 0; i < sample->count; i++) {
        const uint64_t key[] = {sample->instances[i].listed, sample->instances[i].identity};
        duplicates *const group =
            wv_map_obtain(&sample->by_identity, key, sizeof key, sizeof(duplicates));
        if (!group) {
            wv_map_free(&sample->by_identity);
            return;
        }
        if (group->count++ == 0) {
            group->first = i;
        } else {
            sample->instances[group->last].next_duplicate = i;
        }
        group->last = i;
    }
}

typedef struct movement {
    size_t resets; // Falls that no wrap explains.
    size_t others;
} movement;

// Of an instance that has an earlier sample.
static movement movement_of(const wv_counter_history *history, size_t instance) {
    const size_t count = history->column_count;
    const wv_counter_cell *const now = &history->now.cells[instance * count];
    const wv_counter_cell *const before =
        &history->before.cells[history->now.instances[instance].earlier * count];
    movement totals = {0};
    for (size_t column = 0; column < count; column++) {
        if (!history->columns[column].is_total || before[column].value == WV_NO_RAW_VALUE ||
            before[column].value == 0) {
            continue;
        }
        bool was_reset = now[column].value < before[column].value;
        if (was_reset) {
            const wv_counter_pair pair = pair_of(history, instance, column);
            was_reset = wv_counter_increase(&pair).kind == WV_VALUE_NONE;
        }
        totals.resets += was_reset;
        totals.others += !was_reset;
    }
    return totals;
}

static bool is_age(const wv_counter_history *history, size_t column) {
    return history->columns[column].counter.value.type == WV_PERF_ELAPSED_TIME;
}

// An elapsed time has no base, so that half of its cell holds its age in 100 ns, once the time of
// day has been set. From then on, and while its start stays, the age follows the steady clock.
static void carry_ages(wv_counter_history *history, size_t instance) {
    const object_sample *const now = &history->now;
    for (size_t column = 0; column < history->column_count; column++) {
        if (!is_age(history, column)) {
            continue;
        }
        const wv_counter_pair pair = pair_of(history, instance, column);
        uint64_t age = pair.before.base;
        if (age == WV_NO_RAW_VALUE && now->was_time_set) {
            const wv_value seconds = wv_counter_cook(&(wv_counter_pair){
                .column = pair.column, .now = pair.before, .clocks = &history->before.clocks});
            const bool is_known = seconds.kind == WV_VALUE_REAL && seconds.real < 1e11;
            age = is_known ? (uint64_t)(seconds.real * 1e7 + 0.5) : age;
        }
        if (age != WV_NO_RAW_VALUE && pair.now.value == pair.before.value) {
            now->cells[instance * history->column_count + column].base =
                age + (now->at_ns - history->before.at_ns) / 100;
        }
    }
}

static void pair_duplicates(wv_counter_history *history, const duplicates *now,
                            const duplicates *before) {
    instance_sample *const instances = history->now.instances;
    bool any_has_reset = false;
    uint32_t at = now->first;
    uint32_t earlier = before->first;
    for (uint32_t i = 0; i < now->count; i++) {
        instances[at].earlier = earlier;
        instances[at].has_earlier = true;
        const movement totals = movement_of(history, at);
        instances[at].has_restarted = totals.resets > 0;
        instances[at].is_mostly_reset = totals.resets > 1 && totals.resets > totals.others;
        carry_ages(history, at);
        any_has_reset |= instances[at].has_restarted;
        at = instances[at].next_duplicate;
        earlier = history->before.instances[earlier].next_duplicate;
    }
    // One duplicate may have ended as another began, which moves the rest up and pairs them
    // wrongly.
    at = now->first;
    for (uint32_t i = 0; any_has_reset && now->count > 1 && i < now->count; i++) {
        instances[at].has_earlier = false;
        at = instances[at].next_duplicate;
    }
}

// Whether each instance is the only one of its identity, and stands where it stood before.
static bool is_unchanged(const wv_counter_history *history) {
    bool is_same = !history->list.has_namesakes && history->now.count == history->before.count;
    for (size_t i = 0; is_same && i < history->now.count; i++) {
        is_same = history->now.instances[i].listed == history->before.instances[i].listed &&
                  history->now.instances[i].identity == history->before.instances[i].identity;
    }
    return is_same;
}

static void pair_samples(wv_counter_history *history) {
    if (history->now.is_paired) {
        return;
    }
    history->now.is_paired = true;
    forget_pairs(&history->now);
    if (is_unchanged(history)) {
        for (uint32_t i = 0; i < history->now.count; i++) {
            const duplicates alone = {.first = i, .last = i, .count = 1};
            pair_duplicates(history, &alone, &alone);
        }
        return;
    }
    group_duplicates(&history->before);
    group_duplicates(&history->now);
    for (const duplicates *now = wv_map_first(&history->now.by_identity); now;
         now = wv_map_next(now)) {
        const duplicates *const before =
            wv_map_find(&history->before.by_identity, wv_map_key(now), wv_map_key_size(now));
        if (before && before->count == now->count) {
            pair_duplicates(history, now, before);
        }
    }
}

static uint64_t identity_of(const wv_counter_reply *reply, const wv_counter_column *counter) {
    wv_index_text spare;
    const char *const name = wv_counter_names_english(reply->names, counter->value.index, &spare);
    const uint32_t facts[] = {counter->value.type, counter->value.size, counter->base.size};
    return wv_hash(wv_hash(0, name, strlen(name)), facts, sizeof facts);
}

// `places` holds, by identity, each earlier column's position.
static bool rearrange_sample(object_sample *sample, size_t old_count, const wv_map *places,
                             const wv_history_column *columns, size_t count) {
    wv_counter_cell *const cells = (uint64_t)sample->count * count <= WV_MAX_HISTORY_CELLS
                                       ? malloc((sample->count * count + 1) * sizeof *cells)
                                       : NULL;
    if (!cells) {
        return false;
    }
    for (size_t column = 0; column < count; column++) {
        const size_t *const place =
            wv_map_find(places, &columns[column].identity, sizeof(uint64_t));
        for (size_t i = 0; i < sample->count; i++) {
            cells[i * count + column] = place ? sample->cells[i * old_count + *place]
                                              : (wv_counter_cell){WV_NO_RAW_VALUE, WV_NO_RAW_VALUE};
        }
    }
    free(sample->cells);
    sample->cells = cells;
    return true;
}

// Without memory the earlier samples are lost.
static void rearrange(wv_counter_history *history, const wv_history_column *columns, size_t count) {
    wv_map places = {0};
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < history->column_count; i++) {
        size_t *const place =
            wv_map_obtain(&places, &history->columns[i].identity, sizeof(uint64_t), sizeof i);
        has_memory = place != NULL;
        if (place) {
            *place = i;
        }
    }
    if (!has_memory ||
        !rearrange_sample(&history->now, history->column_count, &places, columns, count) ||
        !rearrange_sample(&history->before, history->column_count, &places, columns, count)) {
        free_sample(&history->now);
        free_sample(&history->before);
    }
    wv_map_free(&places);
}

// Takes over `columns`. Returns whether they are the same counters as before.
static bool replace_columns(wv_counter_history *history, wv_history_column *columns, size_t count) {
    bool is_alike = count == history->column_count;
    for (size_t i = 0; is_alike && i < count; i++) {
        is_alike = columns[i].identity == history->columns[i].identity;
    }
    if (!is_alike && history->now.instances) {
        rearrange(history, columns, count);
    }
    free(history->columns);
    history->columns = columns;
    history->column_count = count;
    return is_alike;
}

static const char *fill(wv_counter_history *history, const wv_counter_reply *reply) {
    const size_t column_count = history->column_count;
    const size_t count = reply->object.instances.left;
    if ((uint64_t)count * (column_count > 0 ? column_count : 1) > WV_MAX_HISTORY_CELLS) {
        return "it has more than 4,000,000 of the values asked for; name fewer counters";
    }
    const char *const problem = wv_instance_list_read(&history->list, reply);
    if (problem) {
        return problem;
    }
    // One more of each, so that an empty object is not taken for a failed allocation.
    object_sample *const sample = &history->now;
    sample->instances = calloc(count + 1, sizeof(instance_sample));
    sample->cells = malloc((count * column_count + 1) * sizeof(wv_counter_cell));
    if (!sample->instances || !sample->cells) {
        return "out of memory";
    }
    sample->count = count;
    for (size_t i = 0; i < history->list.count; i++) {
        sample->instances[i].listed = history->list.identities[i];
    }
    wv_perf_object rest = reply->object;
    wv_perf_instance record;
    wv_counter_cell *cell = sample->cells;
    while (wv_perf_next_instance(&rest, &record)) {
        for (size_t i = 0; i < column_count; i++) {
            *cell++ = wv_counter_cell_of(&history->columns[i].counter, &record);
        }
    }
    return NULL;
}

// The clock of the 100 ns types is the time of day. It is held against the one that cannot be set.
static bool was_time_set(const wv_counter_clocks *before, const wv_counter_clocks *now) {
    if (now->frequency == 0) {
        return false;
    }
    const double steady_s = (double)(now->ticks - before->ticks) / (double)now->frequency;
    const double of_day_s = (double)(now->time_100ns - before->time_100ns) / 1e7;
    const double tolerance_s = 0.1 + steady_s / 20;
    return of_day_s > steady_s + tolerance_s || of_day_s < steady_s - tolerance_s;
}

static void push_sample(wv_counter_history *history, object_sample fresh) {
    free(history->oldest);
    history->oldest = history->before.cells;
    history->before.cells = NULL;
    free_sample(&history->before);
    history->before = history->now;
    fresh.clocks_before = history->before.clocks;
    fresh.was_time_set = was_time_set(&fresh.clocks_before, &fresh.clocks);
    if (fresh.was_time_set) {
        // Where no time has passed, there is no value.
        fresh.clocks_before.time_100ns = fresh.clocks.time_100ns;
    }
    history->now = fresh;
}

static const char *advance(wv_counter_history *history, const wv_counter_reply *reply,
                           const wv_history_column *columns, size_t column_count,
                           uint64_t oldest_ms) {
    wv_history_column *const own = malloc((column_count + 1) * sizeof *own);
    if (!own) {
        return "out of memory";
    }
    for (size_t i = 0; i < column_count; i++) {
        own[i] = columns[i];
        own[i].identity = identity_of(reply, &own[i].counter);
    }
    const bool is_alike = replace_columns(history, own, column_count);
    if (is_alike && history->now.instances && history->now.at_ns == reply->at_ns) {
        return NULL;
    }
    if (reply->at_ns - history->now.at_ns > oldest_ms * WV_NS_PER_MS) {
        free_sample(&history->now);
    } else if (!history->now.is_paired) {
        forget_pairs(&history->now);
    }
    push_sample(history, (object_sample){.at_ns = reply->at_ns, .clocks = reply->object.clocks});
    return fill(history, reply);
}

bool wv_counter_history_advance(wv_counter_history *history, wv_sample *sample,
                                const wv_counter_reply *reply, const wv_history_column *columns,
                                size_t column_count) {
    const uint64_t oldest_ms = WV_MAX_BASELINE_AGE_MS + 2 * wv_sample_context(sample)->interval_ms;
    const char *const problem = advance(history, reply, columns, column_count, oldest_ms);
    if (problem) {
        wv_index_text spare;
        wv_fail(sample, "counter object \"%s\" could not be read: %s",
                wv_counter_names_english(reply->names, reply->object.index, &spare), problem);
        wv_counter_history_clear(history);
    }
    return !problem;
}

void wv_counter_history_identify(wv_counter_history *history, size_t instance, uint64_t identity) {
    history->now.is_paired &= history->now.instances[instance].identity == identity;
    history->now.instances[instance].identity = identity;
}

void wv_counter_history_set_start(wv_counter_history *history, size_t instance, uint64_t began_ns) {
    history->now.instances[instance].began_ns = began_ns;
}

wv_value wv_counter_history_value(wv_counter_history *history, size_t instance, size_t column,
                                  wv_counter_use use) {
    if (use == WV_COUNTER_RAW) {
        const uint64_t raw = history->now.cells[instance * history->column_count + column].value;
        return raw == WV_NO_RAW_VALUE ? (wv_value){0} : wv_whole(raw);
    }
    pair_samples(history);
    const wv_counter_pair pair = pair_of(history, instance, column);
    if (use == WV_COUNTER_COOKED) {
        return is_age(history, column) && pair.now.base != WV_NO_RAW_VALUE
                   ? wv_real((double)pair.now.base / 1e7)
                   : wv_counter_cook(&pair);
    }
    return use == WV_COUNTER_RATE ? wv_counter_rate(&pair) : wv_counter_increase(&pair);
}
