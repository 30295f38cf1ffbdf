#include "counters/reader.h"

#include "answers/values.h"
#include "base/text.h"
#include "counters/history.h"
#include "counters/match.h"
#include "counters/metric_names.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct match_range {
    size_t first;
    size_t count;
} match_range;

typedef struct assigned_set {
    wv_counter_set set;
    const char *trimmed_pattern; // "*" if the set has none.
    match_range matches;
    match_range *row_matches;
    wv_counter_gap gap;
} assigned_set;

typedef struct wv_counter_reader_state {
    const char *object;
    assigned_set *sets;
    size_t set_count;
    wv_arena assignment; // Holds the above.

    uint64_t definitions; // A hash of what the matches were worked out from; 0 if they were not.
    uint64_t version;
    wv_buffer matches; // Of wv_counter_match.
    wv_buffer columns; // Of wv_history_column: each counter that is matched, once.
    wv_arena names;    // Of the matches' counters and metrics.

    wv_counter_reply reply;
    wv_counter_history *history;
} reader_state;

static wv_counter_match *matches_of(const reader_state *state) {
    return (void *)state->matches.data;
}

static size_t match_count(const reader_state *state) {
    return state->matches.size / sizeof(wv_counter_match);
}

// Matching rows against the object's counters.

static void forget_matches(reader_state *state) {
    wv_buffer_free(&state->matches);
    wv_buffer_free(&state->columns);
    wv_arena_free(&state->names);
    state->names = (wv_arena){0};
    state->definitions = 0;
}

typedef struct candidate {
    wv_counter_column counter;
    const char *name; // Set when it is first matched.
    size_t column;
} candidate;

static bool add_match(reader_state *state, const wv_counter_set *set, const wv_counter_row *row,
                      candidate *found) {
    const wv_perf_counter *const counter = &found->counter.value;
    if (!found->name) {
        wv_index_text spare;
        found->name = wv_arena_copy_text(
            &state->names, wv_counter_names_english(state->reply.names, counter->index, &spare));
        found->column = state->columns.size / sizeof(wv_history_column);
        wv_buffer_add(&state->columns, &(wv_history_column){.counter = found->counter},
                      sizeof(wv_history_column));
    }
    if (!found->name || state->columns.failed) {
        return false;
    }
    ((wv_history_column *)(void *)state->columns.data)[found->column].is_total |=
        row->use == WV_COUNTER_INCREASE || row->use == WV_COUNTER_RATE ||
        wv_counter_type_is_total(counter->type);
    const wv_counter_match match = {.set = set,
                                    .row = row,
                                    .counter = found->name,
                                    .index = counter->index,
                                    .type = counter->type,
                                    .column = found->column,
                                    .metric = row->metric};
    wv_buffer_add(&state->matches, &match, sizeof match);
    return !state->matches.failed;
}

// Names are compared within the object, since many objects have a counter of the same name.
static bool match_set(reader_state *state, assigned_set *own, candidate *candidates, size_t count) {
    const wv_counter_names names = wv_names_for_path(state->reply.names, own->set.has_local_names);
    own->matches.first = match_count(state);
    own->gap.counter = NULL;
    for (size_t r = 0; r < own->set.row_count; r++) {
        const wv_counter_row *const row = &own->set.rows[r];
        const size_t first = match_count(state);
        for (size_t i = 0; i < count; i++) {
            if (wv_counter_name_matches(&names, row->counter, candidates[i].counter.value.index) &&
                !add_match(state, &own->set, row, &candidates[i])) {
                return false;
            }
        }
        own->row_matches[r] = (match_range){first, match_count(state) - first};
        if (match_count(state) == first && !own->gap.counter) {
            own->gap.counter = row->counter;
        }
    }
    own->matches.count = match_count(state) - own->matches.first;
    return true;
}

// What the counter's name is added to. NULL if the row's own metric name stands.
static const char *prefix_of(const wv_counter_match *match) {
    if (!match->row->metric.name) {
        return match->set->metric_prefix;
    }
    return wv_text_has_wildcard(match->row->counter) ? match->row->metric.name : NULL;
}

static bool name_metrics(reader_state *state) {
    wv_counter_match *const matches = matches_of(state);
    wv_metric_names naming = {0};
    for (size_t i = 0; i < match_count(state); i++) {
        if (prefix_of(&matches[i])) {
            wv_metric_names_add(&naming, prefix_of(&matches[i]), matches[i].counter);
        }
    }
    for (size_t i = 0; i < match_count(state); i++) {
        if (prefix_of(&matches[i])) {
            matches[i].metric.name = wv_arena_copy_text(
                &state->names,
                wv_metric_names_get(&naming, prefix_of(&matches[i]), matches[i].counter));
        }
    }
    const bool has_memory = !naming.failed && !state->names.failed;
    wv_metric_names_free(&naming);
    return has_memory;
}

static bool update_matches(reader_state *state) {
    const wv_counter_reply *const reply = &state->reply;
    if (reply->definitions == state->definitions) {
        return true;
    }
    forget_matches(state);
    state->version++;
    wv_buffer candidates = {0};
    wv_map seen = {0};
    wv_perf_object rest = reply->object;
    candidate next = {0};
    while (wv_next_named_column(reply->names, &rest, &seen, &next.counter, &candidates.failed)) {
        wv_buffer_add(&candidates, &next, sizeof next);
    }
    bool has_memory = !candidates.failed;
    for (size_t i = 0; has_memory && i < state->set_count; i++) {
        has_memory = match_set(state, &state->sets[i], (void *)candidates.data,
                               candidates.size / sizeof next);
    }
    wv_map_free(&seen);
    wv_buffer_free(&candidates);
    has_memory = has_memory && name_metrics(state);
    state->definitions = has_memory ? reply->definitions : 0;
    return has_memory;
}

wv_counter_matches wv_counters_matches(const wv_counter_reader *reader) {
    const reader_state *const state = reader->state;
    return (wv_counter_matches){matches_of(state), match_count(state), state->version};
}

// Reading.

bool wv_counters_assign(wv_counter_reader *reader, const char *object, const wv_counter_set *sets,
                        size_t count) {
    reader->count = 0;
    if (!reader->state) {
        reader->state = calloc(1, sizeof(reader_state));
    }
    reader_state *const state = reader->state;
    if (!state) {
        return false;
    }
    if (!state->history) {
        state->history = wv_counter_history_new();
    }
    forget_matches(state);
    wv_arena *const memory = &state->assignment;
    wv_arena_free(memory);
    *memory = (wv_arena){0};
    state->object = wv_arena_copy_text(memory, object);
    state->sets = wv_arena_alloc(memory, count, sizeof(assigned_set));
    for (size_t i = 0; state->sets && i < count; i++) {
        const char *const pattern = sets[i].instances.pattern;
        state->sets[i] = (assigned_set){
            .set = sets[i],
            .trimmed_pattern = pattern ? wv_instance_trim(pattern, memory) : "*",
            .row_matches = wv_arena_alloc(memory, sets[i].row_count + 1, sizeof(match_range)),
        };
    }
    const bool has_memory = state->history && !memory->failed;
    state->set_count = has_memory ? count : 0;
    return has_memory;
}

wv_counters_status wv_counters_read_assigned(wv_counter_reader *reader, wv_sample *sample,
                                             const wv_counter_names *names) {
    reader_state *const state = reader->state;
    reader->instances = NULL;
    reader->count = 0;
    const wv_counters_status status =
        wv_counter_query_read(sample, names, state->object, &state->reply);
    if (status == WV_COUNTERS_ABSENT) {
        wv_counter_history_clear(state->history);
    }
    if (status != WV_COUNTERS_READ) {
        return status;
    }
    if (!update_matches(state)) {
        wv_fail_for_memory(sample);
        return WV_COUNTERS_UNAVAILABLE;
    }
    if (!wv_counter_history_advance(state->history, sample, &state->reply,
                                    (const void *)state->columns.data,
                                    state->columns.size / sizeof(wv_history_column))) {
        return WV_COUNTERS_UNAVAILABLE;
    }
    const wv_instance_list *const instances = wv_counter_history_instances(state->history);
    reader->instances = instances->items;
    reader->count = instances->count;
    return WV_COUNTERS_READ;
}

void wv_counters_plan(wv_sample *sample, const wv_counter_set *set) {
    const wv_counter_names *names = NULL;
    if (wv_counter_names_get(sample, &names) == WV_COUNTERS_READ) {
        wv_counter_query_plan(sample, names, set->object);
    }
}

wv_counters_status wv_counters_read(wv_counter_reader *reader, wv_sample *sample,
                                    const wv_counter_set *set) {
    reader->instances = NULL;
    reader->count = 0;
    const wv_counter_names *names = NULL;
    const wv_counters_status status = wv_counter_names_get(sample, &names);
    if (status != WV_COUNTERS_READ) {
        return status;
    }
    if (!reader->state || reader->state->set_count == 0) {
        wv_object_indexes indexes;
        wv_counter_names_indexes(names, set->object, &indexes);
        if (indexes.count == 0) {
            return WV_COUNTERS_ABSENT;
        }
        if (!wv_counters_assign(reader, set->object, set, 1)) {
            wv_fail(sample, "out of memory for counter object \"%s\"", set->object);
            return WV_COUNTERS_UNAVAILABLE;
        }
    }
    return wv_counters_read_assigned(reader, sample, names);
}

const wv_counter_reply *wv_counters_reply(const wv_counter_reader *reader) {
    return &reader->state->reply;
}

void wv_counters_close(wv_counter_reader *reader) {
    if (reader->state) {
        forget_matches(reader->state);
        wv_arena_free(&reader->state->assignment);
        wv_counter_history_free(reader->state->history);
        free(reader->state);
    }
    *reader = (wv_counter_reader){0};
}

// The values of one instance.

void wv_counters_identify(wv_counter_reader *reader, size_t instance, uint64_t identity) {
    wv_counter_history_identify(reader->state->history, instance, identity);
}

void wv_counters_set_start(wv_counter_reader *reader, size_t instance, uint64_t began_ns) {
    wv_counter_history_set_start(reader->state->history, instance, began_ns);
}

static wv_value scaled(wv_value value, double scale) {
    if (value.kind == WV_VALUE_NONE || scale == 0) {
        return value;
    }
    const uint64_t whole_scale = scale >= 1 && scale < 0x1p63 ? (uint64_t)scale : 0;
    if (value.kind == WV_VALUE_WHOLE && whole_scale > 0 && (double)whole_scale >= scale &&
        value.whole <= UINT64_MAX / whole_scale) {
        return wv_whole(value.whole * whole_scale);
    }
    return wv_real(wv_value_as_real(value) * scale);
}

wv_value wv_counters_match_value(wv_counter_reader *reader, size_t instance,
                                 const wv_counter_match *match) {
    return scaled(
        wv_counter_history_value(reader->state->history, instance, match->column, match->row->use),
        match->row->scale);
}

// NULL if the object lacks the row's counter.
static const wv_counter_match *first_match(const reader_state *state, size_t row) {
    const match_range range = state->sets[0].row_matches[row];
    return range.count > 0 ? &matches_of(state)[range.first] : NULL;
}

bool wv_counters_has(const wv_counter_reader *reader, size_t row) {
    return first_match(reader->state, row) != NULL;
}

wv_value wv_counters_value(wv_counter_reader *reader, size_t instance, size_t row) {
    const wv_counter_match *const match = first_match(reader->state, row);
    return match ? wv_counters_match_value(reader, instance, match) : (wv_value){0};
}

wv_value wv_counters_raw(const wv_counter_reader *reader, size_t instance, size_t row) {
    const wv_counter_match *const match = first_match(reader->state, row);
    return match ? wv_counter_history_value(reader->state->history, instance, match->column,
                                            WV_COUNTER_RAW)
                 : (wv_value){0};
}

void wv_counters_emit(wv_counter_reader *reader, wv_sample *sample, size_t instance, wv_tags tags) {
    for (size_t row = 0; row < reader->state->sets[0].set.row_count; row++) {
        const wv_counter_match *const match = first_match(reader->state, row);
        if (match && match->metric.name && wv_wants(sample, &match->metric)) {
            wv_emit(sample, &match->metric, wv_counters_match_value(reader, instance, match), tags);
        }
    }
}

// Turning instances into series, by each set's rule.

// Chains the instances that have one name.
typedef struct duplicate_link {
    size_t next; // 0 after the last.
    size_t last; // Kept by the first.
} duplicate_link;

typedef struct series_walk {
    const wv_counter_reader *reader;
    const assigned_set *current;
    wv_series_visitor *visit;
    void *context;
    duplicate_link *links;
    wv_map positions; // By label in lower case, so that a named instance costs no scan.
    wv_buffer text;
} series_walk;

static const char *lower_case(series_walk *walk, const char *text) {
    walk->text.size = 0;
    wv_buffer_add_lower(&walk->text, text);
    return wv_buffer_text(&walk->text);
}

static bool link_duplicates(series_walk *walk) {
    const wv_counter_reader *const reader = walk->reader;
    walk->links = calloc(reader->count + 1, sizeof(duplicate_link));
    for (size_t i = 0; walk->links && i < reader->count; i++) {
        duplicate_link *const first = &walk->links[reader->instances[i].first];
        if (reader->instances[i].first != i) {
            walk->links[first->last].next = i;
        }
        first->last = i;
    }
    return walk->links != NULL;
}

// Only when an instance is first named. Without memory, the walk's text fails.
static void index_instances(series_walk *walk) {
    const size_t count = walk->positions.count == 0 ? walk->reader->count : 0;
    for (size_t i = 0; i < count && !walk->text.failed; i++) {
        const char *const key = lower_case(walk, walk->reader->instances[i].label);
        size_t *const position = wv_map_obtain(&walk->positions, key, strlen(key), sizeof i);
        walk->text.failed |= !position;
        if (position) {
            *position = i;
        }
    }
}

static wv_value series_value(const series_walk *walk, const wv_counter_match *match,
                             size_t instance) {
    wv_value value = {0};
    do {
        value = wv_sum(value, wv_counter_history_value(walk->reader->state->history, instance,
                                                       match->column, match->row->use));
        instance = walk->links[instance].next;
    } while (match->set->instances.duplicates == WV_DUPLICATES_SUM && instance != 0);
    return scaled(value, match->row->scale);
}

// A name covers its duplicates.
static bool covers(const char *pattern, const wv_counter_instance *instance) {
    return (instance->duplicate > 0 && wv_text_matches(pattern, instance->path_name)) ||
           wv_instance_label_matches(pattern, instance->label);
}

static void visit_instance(const series_walk *walk, size_t position) {
    const reader_state *const state = walk->reader->state;
    const wv_counter_set *const set = &walk->current->set;
    const wv_instance_rule *const rule = &set->instances;
    const wv_counter_instance *const instance = &walk->reader->instances[position];
    for (size_t i = 0; i < rule->exclude.count; i++) {
        if (covers(rule->exclude.items[i], instance)) {
            return;
        }
    }
    char pid[sizeof "4294967295"] = "";
    if (rule->duplicates == WV_DUPLICATES_PID && instance->pid != 0) {
        (void)snprintf(pid, sizeof pid, "%" PRIu32, instance->pid);
    }
    const bool is_numbered =
        rule->duplicates == WV_DUPLICATES_NUMBER ||
        (rule->duplicates == WV_DUPLICATES_PID && (!pid[0] || instance->shares_pid));
    const wv_tag tags[] = {
        {"object", wv_text_has_wildcard(set->object) ? state->object : NULL},
        {rule->tag ? rule->tag : "instance", is_numbered ? instance->label : instance->path_name},
        {"pid", pid},
    };
    const match_range range = walk->current->matches;
    for (size_t i = range.first; i < range.first + range.count; i++) {
        const wv_counter_match *const match = &matches_of(state)[i];
        if (match->metric.name) {
            walk->visit(walk->context, match, series_value(walk, match, position), WV_TAGS(tags));
        }
    }
}

// Unless duplicates are numbered, any instance of a name stands for all of that name.
static void visit_with_duplicates(const series_walk *walk, size_t position) {
    const wv_duplicates rule = walk->current->set.instances.duplicates;
    if (rule != WV_DUPLICATES_NUMBER) {
        const size_t first = walk->reader->instances[position].first;
        position = rule == WV_DUPLICATES_LAST ? walk->links[first].last : first;
    }
    do {
        visit_instance(walk, position);
        position = walk->links[position].next;
    } while (rule == WV_DUPLICATES_PID && position != 0);
}

// This and the next three return whether any instance matched.
static bool visit_wildcard(const series_walk *walk, const char *pattern) {
    const bool wants_totals =
        wv_text_matches("*total*", pattern) || wv_text_matches("*global*", pattern);
    const bool is_numbered = walk->current->set.instances.duplicates == WV_DUPLICATES_NUMBER;
    bool has_match = false;
    for (size_t i = 0; i < walk->reader->count; i++) {
        const wv_counter_instance *const instance = &walk->reader->instances[i];
        if ((wants_totals || !instance->is_total) && (is_numbered || instance->duplicate == 0) &&
            covers(pattern, instance)) {
            visit_with_duplicates(walk, i);
            has_match = true;
        }
    }
    return has_match;
}

static bool visit_named(series_walk *walk, const char *name) {
    index_instances(walk);
    if (walk->text.failed) {
        return false;
    }
    const char *const key = lower_case(walk, name);
    const size_t length = strlen(key);
    const size_t *position = wv_map_find(&walk->positions, key, length);
    if (!position && length >= 2 && strcmp(key + length - 2, "#0") == 0) {
        position = wv_map_find(&walk->positions, key, length - 2);
    }
    if (position) {
        visit_with_duplicates(walk, *position);
    }
    return position != NULL;
}

static bool visit_pattern(series_walk *walk, const char *pattern) {
    return wv_text_has_wildcard(pattern) ? visit_wildcard(walk, pattern)
                                         : visit_named(walk, pattern);
}

// Spaces around a pattern mean nothing, unless an instance really has them.
static bool visit_set(series_walk *walk) {
    const char *const written = walk->current->set.instances.pattern;
    const char *const trimmed = walk->current->trimmed_pattern;
    if (!written || written == trimmed) {
        return visit_pattern(walk, trimmed);
    }
    return wv_text_has_wildcard(written)
               ? visit_pattern(walk, trimmed) || visit_pattern(walk, written)
               : visit_pattern(walk, written) || visit_pattern(walk, trimmed);
}

bool wv_counters_visit(wv_counter_reader *reader, wv_series_visitor *visit, void *context) {
    series_walk walk = {
        .reader = reader, .visit = visit, .context = context, .positions.is_packed = true};
    bool has_memory = link_duplicates(&walk);
    for (size_t i = 0; has_memory && i < reader->state->set_count; i++) {
        assigned_set *const own = &reader->state->sets[i];
        walk.current = own;
        const bool means_all = !own->trimmed_pattern[strspn(own->trimmed_pattern, "*/#")];
        const bool lacks_instance =
            own->matches.count > 0 && !visit_set(&walk) && !means_all && reader->count > 0;
        own->gap.instance = lacks_instance ? own->trimmed_pattern : NULL;
        has_memory = !walk.text.failed;
    }
    free(walk.links);
    wv_map_free(&walk.positions);
    wv_buffer_free(&walk.text);
    return has_memory;
}

wv_counter_gap wv_counters_gap(const wv_counter_reader *reader, size_t set) {
    return reader->state->sets[set].gap;
}

static void emit_series(void *sample, const wv_counter_match *match, wv_value value, wv_tags tags) {
    wv_emit(sample, &match->metric, value, tags);
}

void wv_counters_emit_all(wv_counter_reader *reader, wv_sample *sample) {
    if (reader->count > 0 && !wv_counters_visit(reader, emit_series, sample)) {
        wv_fail_for_memory(sample);
    }
}
