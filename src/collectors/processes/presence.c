#include "collectors/processes/presence.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

// For a name or pool that the config does not spell out: how long, and how many, are sent as 0.
enum { GONE_HOURS = 24, MAX_GONE_GROUPS = 200 };

struct wv_presence {
    wv_map groups; // By label and pool.
    uint32_t generation;
};

const wv_metric wv_presence_metrics[WV_PRESENCE_METRIC_COUNT] = {
    [WV_PRESENCE_NUMBER] = {"system.processes.number", WV_GAUGE, WV_DETAIL_BASIC, WV_MERGE_SUM,
                            "processes", "process_name, app_pool",
                            "Running processes, and 0 when none matches. Never split by `pid`.",
                            .role = WV_ROLE_UP},
    [WV_PRESENCE_CHECK] =
        {"process.up", WV_CHECK, WV_DETAIL_BASIC, WV_MERGE_MIN, "status", "process, process_name",
         "For each entry of a `watch` in the config: OK while a process matches, CRITICAL when none does, UNKNOWN when that cannot be told."},
};

// Its key is the label and the pool, which may be empty, each with a terminator.
typedef struct group {
    uint64_t running;
    uint64_t elsewhere;  // Matching processes that an earlier entry counts under another label.
    size_t last_counted; // The place in the table, from 1, of the last process in either.
    uint64_t seen_ns;
    size_t watch_index;
    uint64_t watch_hash; // Finds the entry again after a reload.
    bool has_other_than_iis;
} group;

// One sample's view of a watch entry.
typedef struct entry_state {
    uint64_t matches;
    bool has_group;
} entry_state;

// One sample's view of a label, or of the title of an entry.
typedef struct label_state {
    size_t entries; // With this title.
    bool has_group;
    bool is_running;
} label_state;

static uint64_t hash_of(const wv_watch *watch) {
    const char *const keys[] = {watch->label, watch->name, watch->service, watch->command_line};
    uint64_t hash = 0;
    for (size_t i = 0; i < WV_COUNT_OF(keys); i++) {
        hash = wv_hash(hash, keys[i], keys[i] ? strlen(keys[i]) : 0);
    }
    return hash;
}

static bool follow_reload(wv_presence *presence, const wv_context *context) {
    wv_map places = {.is_packed = true};
    for (size_t i = context->watch_count; presence->groups.count > 0 && i-- > 0;) {
        const uint64_t hash = hash_of(&context->watch[i]);
        size_t *const place = wv_map_obtain(&places, &hash, sizeof hash, sizeof *place);
        if (!place) {
            wv_map_free(&places);
            return false;
        }
        *place = i;
    }
    for (group *next = wv_map_first(&presence->groups); next;) {
        group *const known = next;
        next = wv_map_next(known);
        const size_t *const place =
            wv_map_find(&places, &known->watch_hash, sizeof known->watch_hash);
        if (place) {
            known->watch_index = *place;
        } else {
            wv_map_remove(&presence->groups, known);
        }
    }
    wv_map_free(&places);
    presence->generation = context->generation;
    return true;
}

static uint64_t number_of(const group *known) {
    return known->running > 0 ? known->running : known->elsewhere;
}

// Counts a process for one entry that it matches. If an earlier entry labels the process, this one
// starts a series only under its own title. Otherwise "*" would start one for every name.
static bool count_match(wv_presence *presence, const wv_context *context,
                        const wv_process_table *table, size_t place, size_t watch_index,
                        wv_buffer *key) {
    const wv_listed_process *const process = &table->items[place];
    const wv_watch *const watch = &context->watch[watch_index];
    const char *const label = watch->label ? watch->label : process->name;
    const bool is_own = watch_index == process->watch_index;
    key->size = 0;
    wv_add_watch_title(key, context, watch_index);
    const bool may_start = is_own || strcmp(wv_buffer_text(key), label) == 0;
    key->size = 0;
    wv_buffer_add(key, label, strlen(label) + 1);
    wv_buffer_add_text(key, process->app_pool ? process->app_pool : "");
    if (key->failed) {
        return false;
    }
    group *const known = may_start
                             ? wv_map_obtain(&presence->groups, key->data, key->size, sizeof *known)
                             : wv_map_find(&presence->groups, key->data, key->size);
    if (!known || known->last_counted == place + 1) {
        return known || !may_start;
    }
    if (number_of(known) == 0) {
        known->seen_ns = table->time.monotonic_ns;
        known->watch_index = watch_index;
        known->watch_hash = hash_of(watch);
    }
    known->last_counted = place + 1;
    known->running += is_own;
    known->elsewhere += !is_own;
    known->has_other_than_iis |= strcmp(process->name, WV_IIS_WORKER_NAME) != 0;
    return true;
}

static bool count_running(wv_presence *presence, const wv_context *context,
                          const wv_process_table *table, entry_state *entries) {
    for (group *known = wv_map_first(&presence->groups); known; known = wv_map_next(known)) {
        known->running = known->elsewhere = known->last_counted = 0;
    }
    wv_buffer key = {0};
    bool has_memory = true;
    for (size_t i = 0; i < table->count; i++) {
        const wv_listed_process *const process = wv_process_at(table, i);
        const bool may_match = process->label || process->is_undecided;
        size_t cursor = 0;
        size_t entry = 0;
        while (may_match && has_memory && wv_next_matched_entry(process, &cursor, &entry)) {
            entries[entry].matches++;
            has_memory = !process->label || count_match(presence, context, table, i, entry, &key);
        }
    }
    wv_buffer_free(&key);
    return has_memory;
}

static const char *pool_of(const group *known) {
    return wv_map_key(known) + strlen(wv_map_key(known)) + 1;
}

static int compare_latest_first(const void *left, const void *right) {
    const uint64_t left_ns = (*(group *const *)left)->seen_ns;
    const uint64_t right_ns = (*(group *const *)right)->seen_ns;
    return (left_ns < right_ns) - (left_ns > right_ns);
}

static bool forget_gone(wv_presence *presence, uint64_t now_ns) {
    wv_buffer missed = {0};
    for (group *next = wv_map_first(&presence->groups); next;) {
        group *const known = next;
        next = wv_map_next(known);
        if (number_of(known) > 0) {
            continue;
        }
        // An IIS worker lacks a pool only until that is known, so such a group is not sent as 0.
        if ((*pool_of(known) || known->has_other_than_iis) &&
            now_ns - known->seen_ns < GONE_HOURS * 3600 * WV_NS_PER_SECOND) {
            wv_buffer_add(&missed, (const void *)&known, sizeof(group *));
        } else {
            wv_map_remove(&presence->groups, known);
        }
    }
    group **const gone = (group **)missed.data;
    size_t count = missed.size / sizeof(group *);
    if (count > MAX_GONE_GROUPS) {
        qsort((void *)gone, count, sizeof(group *), compare_latest_first);
    }
    for (; count > MAX_GONE_GROUPS; count--) {
        wv_map_remove(&presence->groups, gone[count - 1]);
    }
    const bool has_memory = !missed.failed;
    wv_buffer_free(&missed);
    return has_memory;
}

static void emit_number(wv_sample *sample, const char *label, const char *pool, uint64_t running) {
    const wv_tag tags[] = {{"process_name", label}, {"app_pool", pool}};
    wv_emit(sample, &wv_presence_metrics[WV_PRESENCE_NUMBER], wv_whole(running), WV_TAGS(tags));
}

static label_state *obtain_label(wv_map *labels, const char *label) {
    return wv_map_obtain(labels, label, strlen(label), sizeof(label_state));
}

static bool emit_groups(const wv_presence *presence, wv_sample *sample,
                        const wv_process_table *table, entry_state *entries, wv_map *labels) {
    for (const group *known = wv_map_first(&presence->groups); known; known = wv_map_next(known)) {
        const char *const label = wv_map_key(known);
        label_state *const state = obtain_label(labels, label);
        if (!state) {
            return false;
        }
        const uint64_t number = number_of(known);
        state->has_group = true;
        state->is_running |= number > 0;
        entries[known->watch_index].has_group = true;
        const wv_label_doubt doubt = wv_label_doubt_of(table, label);
        if (doubt == WV_LABEL_CERTAIN || (doubt == WV_LABEL_UNREADABLE && number > 0)) {
            emit_number(sample, label, pool_of(known), number);
        }
    }
    return true;
}

static void emit_check(wv_sample *sample, const char *title, bool is_up, bool is_certain) {
    if (!wv_sample_context(sample)->watch_is_default) {
        const wv_check_status when_down = is_certain ? WV_CHECK_CRITICAL : WV_CHECK_UNKNOWN;
        const wv_tag tags[] = {{"process", title}, {"process_name", title}};
        wv_emit(sample, &wv_presence_metrics[WV_PRESENCE_CHECK],
                wv_whole(is_up ? WV_CHECK_OK : when_down), WV_TAGS(tags));
    }
}

// NULL when out of memory.
static label_state *title_of(wv_map *labels, const wv_context *context, size_t index,
                             wv_buffer *text) {
    text->size = 0;
    wv_add_watch_title(text, context, index);
    return text->failed ? NULL : obtain_label(labels, wv_buffer_text(text));
}

static bool emit_entry(wv_sample *sample, const wv_process_table *table, size_t index,
                       entry_state entry, const label_state *title) {
    const char *const text = wv_map_key(title);
    const wv_label_doubt doubt = wv_label_doubt_of(table, text);
    if (doubt == WV_LABEL_CERTAIN && !entry.has_group && !title->has_group && !title->is_running) {
        emit_number(sample, text, NULL, 0);
    }
    emit_check(sample, text, title->is_running, doubt == WV_LABEL_CERTAIN);
    // Entries that share a label are meant as one. Entries that only share a name also get a series
    // under their position, since the stop of one would not show under the name.
    const wv_watch *const watch = &wv_sample_context(sample)->watch[index];
    if (title->entries == 1 || watch->label ||
        !(watch->command_line || (watch->name && watch->service))) {
        return true;
    }
    wv_buffer place = {0};
    wv_add_watch_position(&place, index);
    const bool has_memory = !place.failed;
    if (has_memory) {
        if (doubt == WV_LABEL_CERTAIN || (doubt == WV_LABEL_UNREADABLE && entry.matches > 0)) {
            emit_number(sample, wv_buffer_text(&place), NULL, entry.matches);
        }
        emit_check(sample, wv_buffer_text(&place), entry.matches > 0, doubt == WV_LABEL_CERTAIN);
    }
    wv_buffer_free(&place);
    return has_memory;
}

bool wv_presence_collect(wv_presence *presence, wv_sample *sample, const wv_process_table *table) {
    const wv_context *const context = wv_sample_context(sample);
    if (presence->generation != context->generation && !follow_reload(presence, context)) {
        return false;
    }
    entry_state *const entries = calloc(context->watch_count + 1, sizeof *entries);
    wv_map labels = {.is_packed = true};
    wv_buffer text = {0};
    bool has_memory = entries && count_running(presence, context, table, entries) &&
                      forget_gone(presence, table->time.monotonic_ns) &&
                      emit_groups(presence, sample, table, entries, &labels);
    for (size_t i = 0; has_memory && i < context->watch_count; i++) {
        label_state *const title = title_of(&labels, context, i, &text);
        has_memory = title != NULL;
        if (title) {
            title->entries++;
            title->is_running |= entries[i].matches > 0;
        }
    }
    for (size_t i = 0; has_memory && i < context->watch_count; i++) {
        const label_state *const title = title_of(&labels, context, i, &text);
        has_memory = title && emit_entry(sample, table, i, entries[i], title);
    }
    wv_buffer_free(&text);
    wv_map_free(&labels);
    free(entries);
    return has_memory;
}

wv_presence *wv_presence_new(void) {
    return calloc(1, sizeof(wv_presence));
}

void wv_presence_free(wv_presence *presence) {
    if (presence) {
        wv_map_free(&presence->groups);
        free(presence);
    }
}
