#include "sets/objects.h"

#include "answers/values.h"
#include "base/agent_metrics.h"
#include "base/sweep.h"
#include "base/text.h"
#include "counters/advice.h"
#include "counters/match.h"
#include "sets/choice.h"
#include "sets/pattern.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Filed under its English name. It outlasts a change of the name table, so that no rate is lost.
typedef struct host_object {
    wv_buffer rows; // Of wv_counter_row: one for each name of each counter that is wanted.
    wv_counter_reader reader;
    wv_counters_status status;
    bool is_read; // In this sample, whatever came of it.
} host_object;

// One entry of the set's `objects`, applied to one of this host's. Filed under the entry's position
// and the object's name.
typedef struct reading {
    const wv_set_object *entry;
    host_object *object;
    size_t first_row;
    wv_buffer pairs;         // The tags from the object's name.
    struct reading *earlier; // Has the same tags, so this one is read only if that is absent.
    wv_instance_choice choice;
    uint64_t matches_version; // That for which `missing` was written.
    wv_buffer missing;        // What to say of the counters that the object lacks.
} reading;

struct wv_set_objects {
    const wv_set_options *options;
    uint64_t names_version; // The rest is worked out anew when this or `detail` changes.
    wv_detail detail;
    uint64_t pass;
    wv_map objects;
    wv_map readings;
    wv_buffer unknown; // What to say of the objects that the name table lacks.
};

static bool is_wanted(const wv_set_objects *own, const wv_set_metric *metric) {
    for (size_t i = 0; i < own->options->taken.count; i++) {
        if (strcmp(own->options->taken.items[i], metric->metric.name) == 0) {
            return false;
        }
    }
    return metric->metric.detail <= own->detail;
}

// The wanted counters of an entry, in the order of their rows. Start it with the first two fields.
typedef struct counter_walk {
    const wv_set_objects *own;
    const wv_set_object *entry;
    size_t next_metric, next_counter;
    const wv_set_metric *metric;
    const wv_set_counter *counter;
    size_t row; // That of the counter's first name, from the entry's first row.
} counter_walk;

static bool next_counter(counter_walk *walk) {
    walk->row += walk->counter ? walk->counter->name.count : 0;
    while (!walk->metric || walk->next_counter == walk->metric->counter.count) {
        if (walk->next_metric == walk->entry->metrics.count) {
            return false;
        }
        const wv_set_metric *const metric =
            (const wv_set_metric *)walk->entry->metrics.items + walk->next_metric++;
        walk->metric = is_wanted(walk->own, metric) ? metric : NULL;
        walk->next_counter = 0;
    }
    walk->counter = (const wv_set_counter *)walk->metric->counter.items + walk->next_counter++;
    return true;
}

// Finding the set's objects in the name table.

static void free_object(void *value) {
    host_object *const object = value;
    wv_counters_close(&object->reader);
    wv_buffer_free(&object->rows);
}

static void free_reading(void *value) {
    reading *const each = value;
    wv_choice_free(&each->choice);
    wv_buffer_free(&each->pairs);
    wv_buffer_free(&each->missing);
}

_Static_assert((int)WV_SET_VALUE_INCREASE == WV_COUNTER_INCREASE &&
                   (int)WV_SET_VALUE_RATE == WV_COUNTER_RATE &&
                   (int)WV_SET_VALUE_RAW == WV_COUNTER_RAW,
               "a set's `value` is a row's `use`");

static void add_rows(const wv_set_objects *own, reading *each) {
    wv_buffer *const rows = &each->object->rows;
    each->first_row = rows->size / sizeof(wv_counter_row);
    for (counter_walk walk = {own, each->entry}; next_counter(&walk);) {
        for (size_t i = 0; i < walk.counter->name.count; i++) {
            const wv_counter_row row = {.counter = walk.counter->name.items[i],
                                        .scale = walk.metric->scale,
                                        .use = (wv_counter_use)walk.metric->value};
            wv_buffer_add(rows, &row, sizeof row);
        }
    }
}

// `by_tags` has the entry's latest reading for each set of tags. False when out of memory.
static bool add_reading(wv_set_objects *own, size_t position, const char *pattern, const char *name,
                        wv_map *by_tags) {
    char key[sizeof "500 " + 4 * (size_t)WV_MAX_COUNTER_NAME];
    const size_t size = (size_t)snprintf(key, sizeof key, "%zu %s", position, name);
    const reading *const known = wv_map_find(&own->readings, key, size);
    if (known && wv_map_marked_at(known) == own->pass) {
        return true;
    }
    host_object *const object =
        wv_map_mark(&own->objects, name, strlen(name), sizeof *object, own->pass);
    reading *const each =
        object ? wv_map_mark(&own->readings, key, size, sizeof *each, own->pass) : NULL;
    if (!each) {
        return false;
    }
    each->entry = (const wv_set_object *)own->options->set->objects.items + position;
    each->object = object;
    add_rows(own, each);
    wv_buffer_clear(&each->pairs);
    (void)wv_pattern_capture(pattern, name, &each->pairs);
    reading **const latest =
        (reading **)wv_map_obtain(by_tags, wv_buffer_text(&each->pairs),
                                  each->pairs.failed ? 0 : each->pairs.size, sizeof(void *));
    if (latest) {
        each->earlier = *latest;
        *latest = each;
    }
    return latest && !each->pairs.failed && !object->rows.failed;
}

static void suggest(wv_buffer *text, const char *nearest) {
    if (nearest) {
        wv_buffer_printf(text, " (the nearest is \"%s\")", nearest);
    }
}

static bool find_objects(wv_set_objects *own, size_t position, const wv_counter_names *names,
                         size_t *work) {
    const wv_set_object *const entry =
        (const wv_set_object *)own->options->set->objects.items + position;
    if (!next_counter(&(counter_walk){own, entry})) {
        return true;
    }
    const wv_counter_names english = wv_names_for_path(names, false);
    wv_map by_tags = {0};
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < entry->object.count; i++) {
        const char *const pattern = entry->object.items[i];
        wv_map found = {0};
        has_memory = wv_find_object_names(&english, wv_pattern_without_tags(pattern).text, &found);
        if (found.count > WV_MAX_OBJECTS_PER_PATH) {
            wv_buffer_printf(&own->unknown, "; \"%s\" matches more than %d names", pattern,
                             WV_MAX_OBJECTS_PER_PATH);
            wv_map_free(&found);
        }
        for (const void *name = wv_map_first(&found); name && has_memory;
             name = wv_map_next(name)) {
            has_memory = add_reading(own, position, pattern, wv_map_key(name), &by_tags);
        }
        wv_map_free(&found);
    }
    if (by_tags.count == 0 && !entry->optional) {
        const char *const wanted = entry->object.items[0];
        wv_buffer_printf(&own->unknown, "; this host has no object with the English name \"%s\"",
                         wanted);
        suggest(&own->unknown,
                *work < WV_ADVICE_WORK_PER_SAMPLE ? wv_nearest_name(&english, wanted, work) : NULL);
    }
    wv_map_free(&by_tags);
    return has_memory;
}

static bool follow_names(wv_set_objects *own, wv_sample *sample, const wv_counter_names *names) {
    const wv_detail detail = wv_sample_context(sample)->detail;
    if (own->names_version == names->version && own->detail == detail) {
        return true;
    }
    own->detail = detail;
    own->pass++;
    wv_buffer_clear(&own->unknown);
    for (host_object *object = wv_map_first(&own->objects); object; object = wv_map_next(object)) {
        wv_buffer_clear(&object->rows);
    }
    bool has_memory = true;
    size_t work = 0;
    for (size_t i = 0; has_memory && i < own->options->set->objects.count; i++) {
        has_memory = find_objects(own, i, names, &work);
    }
    wv_map_sweep(&own->readings, own->pass, 0, free_reading);
    wv_map_sweep(&own->objects, own->pass, 0, free_object);
    for (host_object *object = wv_map_first(&own->objects); object && has_memory;
         object = wv_map_next(object)) {
        const wv_counter_set set = {.object = wv_map_key(object),
                                    .rows = (const void *)object->rows.data,
                                    .row_count = object->rows.size / sizeof(wv_counter_row)};
        has_memory = wv_counters_assign(&object->reader, set.object, &set, 1);
    }
    own->names_version = has_memory ? names->version : 0;
    if (!has_memory) {
        wv_fail_for_memory(sample);
    }
    return has_memory;
}

// Whether every object that it stands in for is known to be absent.
static bool has_turn(const reading *each, wv_sample *sample, const wv_counter_names *names) {
    wv_counter_reply reply;
    return !each->earlier ||
           (has_turn(each->earlier, sample, names) &&
            wv_counter_query_read(sample, names, wv_map_key(each->earlier->object), &reply) ==
                WV_COUNTERS_ABSENT);
}

void wv_set_objects_plan(wv_set_objects *objects, wv_sample *sample,
                         const wv_counter_names *names) {
    if (!follow_names(objects, sample, names)) {
        return;
    }
    for (const reading *each = wv_map_first(&objects->readings); each; each = wv_map_next(each)) {
        if (has_turn(each, sample, names)) {
            wv_counter_query_plan(sample, names, wv_map_key(each->object));
        }
    }
}

// Sending.

// That of the first of the counter's names that the object has; SIZE_MAX if it has none.
static size_t row_of(const reading *each, const counter_walk *walk) {
    for (size_t i = 0; i < walk->counter->name.count; i++) {
        if (wv_counters_has(&each->object->reader, each->first_row + walk->row + i)) {
            return each->first_row + walk->row + i;
        }
    }
    return SIZE_MAX;
}

static wv_value merged(const reading *each, const wv_instance_group *group, size_t row,
                       wv_set_merge merge) {
    wv_value result = {0};
    size_t count = 0;
    size_t instance = group->first;
    for (size_t i = 0; i < group->size; i++, instance = wv_choice_next(&each->choice, instance)) {
        const wv_value value = wv_counters_value(&each->object->reader, instance, row);
        if (value.kind == WV_VALUE_NONE) {
            continue;
        }
        if (count++ == 0 || merge == WV_SET_MERGE_SUM || merge == WV_SET_MERGE_MEAN) {
            result = wv_sum(result, value);
        } else if ((wv_value_as_real(value) > wv_value_as_real(result)) ==
                   (merge == WV_SET_MERGE_MAX)) {
            result = value;
        }
    }
    return merge == WV_SET_MERGE_MEAN && count > 1
               ? wv_real(wv_value_as_real(result) / (double)count)
               : result;
}

// A wanted counter that the object has.
typedef struct found_counter {
    const wv_set_metric *metric;
    wv_tags tags;
    size_t row;
    const wv_metric *held; // From its first value on: one without any must not set a name's unit.
} found_counter;

// `tags` has those of the entry and the object.
static void emit_group(const reading *each, wv_buffer *counters, wv_tags tags,
                       const wv_instance_group *group, wv_sample *sample) {
    wv_tag_list own;
    wv_tag_list_set(&own, tags);
    wv_tag_list_add_pairs(&own, wv_map_key(group), wv_map_key_size(group));
    const wv_tags held = wv_hold_tags(sample, (wv_tags){own.items, own.count});
    for (size_t i = 0; i < counters->size / sizeof(found_counter); i++) {
        found_counter *const counter = (found_counter *)counters->data + i;
        wv_tag_list more;
        tags = held;
        if (counter->tags.count > 0) {
            wv_tag_list_set(&more, (wv_tags){own.items, own.count});
            wv_tag_list_add(&more, counter->tags);
            tags = (wv_tags){more.items, more.count};
        }
        const wv_metric *const metric = &counter->metric->metric;
        const wv_value value = merged(each, group, counter->row, counter->metric->merge);
        if (!counter->held && value.kind != WV_VALUE_NONE && each->choice.present > 1) {
            counter->held = wv_hold_metric(sample, metric);
        }
        wv_emit(sample, counter->held ? counter->held : metric, value, tags);
    }
}

static void emit_groups(const wv_set_objects *own, const reading *each, wv_sample *sample) {
    wv_buffer counters = {0};
    for (counter_walk walk = {own, each->entry}; next_counter(&walk);) {
        const found_counter counter = {walk.metric, walk.counter->tags, row_of(each, &walk)};
        if (counter.row != SIZE_MAX) {
            wv_buffer_add(&counters, &counter, sizeof counter);
        }
    }
    if (counters.failed) {
        wv_fail_for_memory(sample);
    }
    wv_tag_list tags = {0};
    wv_tag_list_add(&tags, each->entry->tags);
    wv_tag_list_add_pairs(&tags, wv_buffer_text(&each->pairs), each->pairs.size);
    for (const wv_instance_group *group = wv_map_first(&each->choice.groups);
         group && !counters.failed; group = wv_map_next(group)) {
        if (group->has_place && group->size > 0) {
            emit_group(each, &counters, (wv_tags){tags.items, tags.count}, group, sample);
        }
    }
    wv_buffer_free(&counters);
}

// Saying what is wrong, or left out.

typedef struct fault_key {
    char text[sizeof "set ffffffffffffffff"];
} fault_key;

static fault_key key_of(const wv_sample *sample, const char *kind, const char *subject) {
    const char *const set = wv_sample_context(sample)->collector;
    const uint64_t hash = wv_hash(wv_hash(0, set, strlen(set)), kind, strlen(kind));
    fault_key key;
    (void)snprintf(key.text, sizeof key.text, "set %" PRIx64,
                   wv_hash(hash, subject, strlen(subject)));
    return key;
}

// `text` is clauses that each start with "; ".
static void warn_of_names(wv_sample *sample, const char *subject, const wv_buffer *text) {
    if (text->size > 0 && !text->failed) {
        wv_warn(sample, key_of(sample, "names", subject).text,
                "set %s: %s; `winvitals counters` shows what there is",
                wv_sample_context(sample)->collector, wv_buffer_text(text) + strlen("; "));
    }
}

// Finding the nearest name is slow, so it is done when the object's counters have changed.
static void warn_of_counters(const wv_set_objects *own, reading *each, wv_sample *sample,
                             size_t *work) {
    const wv_counter_reader *const reader = &each->object->reader;
    const uint64_t version = wv_counters_matches(reader).version;
    if (each->matches_version != version) {
        each->matches_version = version;
        wv_buffer_clear(&each->missing);
        for (counter_walk walk = {own, each->entry}; next_counter(&walk);) {
            const char *const name = walk.counter->name.items[0];
            if (!walk.metric->optional && row_of(each, &walk) == SIZE_MAX) {
                wv_buffer_printf(&each->missing, "; object \"%s\" has no counter \"%s\"",
                                 wv_map_key(each->object), name);
                suggest(&each->missing, *work < WV_ADVICE_WORK_PER_SAMPLE
                                            ? wv_nearest_counter(reader, name, work)
                                            : NULL);
            }
        }
    }
    warn_of_names(sample, wv_map_key(each), &each->missing);
}

// A built-in set passes over whole kinds of instances on purpose.
static void warn_of_instances(const wv_set_objects *own, const reading *each, wv_sample *sample) {
    const wv_counter_reader *const reader = &each->object->reader;
    const wv_set_object *const entry = each->entry;
    if (own->options->set->is_built_in || entry->optional || each->choice.present > 0) {
        return;
    }
    const char *const set = wv_sample_context(sample)->collector;
    if (entry->total == WV_SET_TOTAL_ONLY && reader->count > 0) {
        wv_warn(
            sample, key_of(sample, "total", wv_map_key(each)).text,
            "set %s: object \"%s\" has no instance \"_Total\"; \"instances\": \"*\" sums them all",
            set, wv_map_key(each->object));
    } else if (each->choice.unfit > 0 && entry->instances.count > 0) {
        size_t example = 0;
        while (reader->instances[example].is_total) {
            example++;
        }
        wv_warn(sample, key_of(sample, "instances", wv_map_key(each)).text,
                "set %s: no instance of object \"%s\" fits \"%s\" now; one is called \"%s\"", set,
                wv_map_key(each->object), entry->instances.items[0],
                reader->instances[example].path_name);
    }
}

static void report_left_out(const reading *each, wv_sample *sample) {
    enum { EXAMPLES = 3 };
    const wv_instance_choice *const choice = &each->choice;
    const char *const set = wv_sample_context(sample)->collector;
    wv_buffer names = {0};
    size_t named = 0;
    for (const wv_instance_group *group = wv_map_first(&choice->groups); group && named < EXAMPLES;
         group = wv_map_next(group)) {
        if (group->size > 0 && !group->has_place) {
            wv_buffer_printf(&names, "%s\"%s\"", named++ ? ", " : "",
                             each->object->reader.instances[group->first].path_name);
        }
    }
    wv_warn(sample, key_of(sample, "cap", wv_map_key(each->object)).text,
            "set %s leaves out %zu of the %zu instances of \"%s\", such as %s; under "
            "collectors.%s, raise \"max_instances\", or choose with \"include_instances\"",
            set, choice->left_out, choice->present, wv_map_key(each->object),
            wv_buffer_text(&names), set);
    wv_buffer_free(&names);
    const wv_tag tags[] = {{"collector", set}, {"object", wv_map_key(each->object)}};
    wv_emit(sample, &wv_agent_metrics[WV_METRIC_SET_LEFT_OUT], wv_whole(choice->left_out),
            WV_TAGS(tags));
}

static void send(const wv_set_objects *own, reading *each, wv_sample *sample, size_t *work) {
    if (!wv_choice_update(&each->choice, each->entry, own->options, &each->object->reader,
                          wv_sample_context(sample)->time.monotonic_ns)) {
        wv_fail_for_memory(sample);
        return;
    }
    wv_begin_group(sample, wv_map_key(each->object));
    emit_groups(own, each, sample);
    wv_begin_group(sample, NULL);
    if (each->choice.left_out > 0) {
        report_left_out(each, sample);
    }
    warn_of_counters(own, each, sample, work);
    warn_of_instances(own, each, sample);
}

void wv_set_objects_collect(wv_set_objects *objects, wv_sample *sample,
                            const wv_counter_names *names) {
    if (!follow_names(objects, sample, names)) {
        return;
    }
    for (host_object *object = wv_map_first(&objects->objects); object;
         object = wv_map_next(object)) {
        object->is_read = false;
    }
    const char *expected = NULL;
    bool is_all_absent = true;
    size_t work = 0;
    for (reading *each = wv_map_first(&objects->readings); each; each = wv_map_next(each)) {
        host_object *const object = each->object;
        if (!has_turn(each, sample, names)) {
            continue;
        }
        if (!object->is_read) {
            object->status = wv_counters_read_assigned(&object->reader, sample, names);
            object->is_read = true;
        }
        if (object->status == WV_COUNTERS_READ) {
            send(objects, each, sample, &work);
        }
        is_all_absent &= object->status == WV_COUNTERS_ABSENT;
        expected = expected || each->entry->optional ? expected : wv_map_key(object);
    }
    warn_of_names(sample, "", &objects->unknown);
    if (is_all_absent && expected) {
        wv_buffer text = {0};
        wv_advice_add_absence(&text, expected);
        wv_log_once(sample, WV_LOG_INFO, key_of(sample, "absent", "").text,
                    "set %s gives nothing: %s", wv_sample_context(sample)->collector,
                    wv_buffer_text(&text));
        wv_buffer_free(&text);
    }
}

wv_set_objects *wv_set_objects_open(const wv_set_options *options) {
    wv_set_objects *const objects = calloc(1, sizeof *objects);
    if (objects) {
        objects->options = options;
    }
    return objects;
}

void wv_set_objects_close(wv_set_objects *objects) {
    if (objects) {
        wv_map_destroy(&objects->readings, free_reading);
        wv_map_destroy(&objects->objects, free_object);
        wv_buffer_free(&objects->unknown);
        free(objects);
    }
}
