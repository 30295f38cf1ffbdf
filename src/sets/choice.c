#include "sets/choice.h"

#include "base/clock.h"
#include "base/sweep.h"
#include "base/text.h"
#include "sets/pattern.h"

#include <stdlib.h>
#include <string.h>

// A name and its group are marked together, so the group lasts as long.
typedef struct known_name {
    wv_instance_group *group; // NULL if it is not sent.
    bool is_unfit;
} known_name;

// Users know an instance by its name, or by one of its tags.
static bool is_named(wv_texts patterns, const char *name, const wv_buffer *pairs) {
    wv_tag_list tags = {0};
    wv_tag_list_add_pairs(&tags, wv_buffer_text(pairs), pairs->failed ? 0 : pairs->size);
    bool matches = wv_text_matches_any(patterns, name);
    for (size_t i = 0; i < tags.count; i++) {
        matches |= wv_text_matches_any(patterns, tags.items[i].value);
    }
    return matches;
}

// The options choose among things that have names of their own, not among parts of a sum.
static bool is_wanted(const wv_set_options *options, const char *name, const wv_buffer *pairs) {
    return pairs->size == 0 || ((options->include_instances.count == 0 ||
                                 is_named(options->include_instances, name, pairs)) &&
                                !is_named(options->exclude_instances, name, pairs));
}

static bool capture(const wv_set_object *rule, const char *name, wv_buffer *pairs) {
    bool fits = rule->instances.count == 0 &&
                wv_pattern_capture(rule->instance_tag ? "*" : "<instance>", name, pairs);
    for (size_t i = 0; !fits && i < rule->instances.count; i++) {
        fits = wv_pattern_capture(rule->instances.items[i], name, pairs);
    }
    if (fits && rule->instance_tag) {
        wv_buffer_add(pairs, rule->instance_tag, strlen(rule->instance_tag) + 1);
        wv_buffer_add(pairs, name, strlen(name) + 1);
    }
    return fits;
}

static wv_instance_group *mark_group(wv_instance_choice *choice, const char *pairs, size_t size,
                                     uint64_t now_ns) {
    return wv_map_mark(&choice->groups, pairs, size, sizeof(wv_instance_group), now_ns);
}

// NULL when out of memory.
static known_name *look_up(wv_instance_choice *choice, const wv_set_object *rule,
                           const wv_set_options *options, const char *name, uint64_t now_ns) {
    const size_t count = choice->names.count;
    known_name *known = wv_map_mark(&choice->names, name, strlen(name), sizeof *known, now_ns);
    if (choice->names.count == count || wv_text_matches_any(rule->exclude_instances, name)) {
        return known;
    }
    wv_buffer pairs = {0};
    known->is_unfit = !capture(rule, name, &pairs);
    if (!known->is_unfit && !pairs.failed && is_wanted(options, name, &pairs)) {
        known->group = mark_group(choice, wv_buffer_text(&pairs), pairs.size, now_ns);
        pairs.failed |= !known->group;
    }
    if (pairs.failed) {
        wv_map_remove(&choice->names, known);
        known = NULL;
    }
    wv_buffer_free(&pairs);
    return known;
}

// Done when a group is visited anyway, since a walk of its own would miss the cache for each.
static void empty_if_old(const wv_instance_choice *choice, wv_instance_group *group) {
    group->size = group->update == choice->updates ? group->size : 0;
    group->update = choice->updates;
}

static void join(wv_instance_choice *choice, wv_instance_group *group, size_t instance,
                 uint64_t now_ns) {
    empty_if_old(choice, group);
    wv_map_mark_value(group, now_ns);
    ((size_t *)(void *)choice->links.data)[instance] = group->first;
    group->first = instance;
    choice->present += group->size++ == 0;
}

static int compare_groups(const void *left, const void *right) {
    const void *const one = *(const void *const *)left;
    const void *const other = *(const void *const *)right;
    const size_t size = wv_map_key_size(one);
    const size_t other_size = wv_map_key_size(other);
    const int order =
        memcmp(wv_map_key(one), wv_map_key(other), size < other_size ? size : other_size);
    return order != 0 ? order : (size > other_size) - (size < other_size);
}

static bool give_places(wv_instance_choice *choice, size_t cap) {
    wv_buffer waiting = {0};
    size_t placed = 0;
    for (wv_instance_group *group = wv_map_first(&choice->groups); group;
         group = wv_map_next(group)) {
        empty_if_old(choice, group);
        placed += group->has_place;
        if (!group->has_place && group->size > 0) {
            wv_buffer_add(&waiting, (const void *)&group, sizeof(void *));
        }
    }
    wv_instance_group **const groups = (wv_instance_group **)(void *)waiting.data;
    const size_t count = waiting.failed ? 0 : waiting.size / sizeof(void *);
    if (placed < cap && placed + count > cap) {
        qsort((void *)groups, count, sizeof(void *), compare_groups);
    }
    size_t given = 0;
    for (; given < count && placed + given < cap; given++) {
        groups[given]->has_place = true;
    }
    choice->left_out = count - given;
    const bool has_memory = !waiting.failed;
    wv_buffer_free(&waiting);
    return has_memory;
}

static bool wants_total(const wv_instance_choice *choice, wv_set_total rule, size_t instances) {
    return rule == WV_SET_TOTAL_ONLY || (rule == WV_SET_TOTAL_IF_OTHERS && instances > 1) ||
           (rule == WV_SET_TOTAL_IF_ALONE && choice->present == 0 &&
            choice->unfit + 1 == instances);
}

bool wv_choice_update(wv_instance_choice *choice, const wv_set_object *rule,
                      const wv_set_options *options, const wv_counter_reader *reader,
                      uint64_t now_ns) {
    choice->present = choice->unfit = 0;
    choice->updates++;
    wv_buffer_clear(&choice->links);
    if (!wv_buffer_extend(&choice->links, (reader->count + 1) * sizeof(size_t))) {
        return false;
    }
    const bool is_whole = !wv_counters_reply(reader)->object.has_instances;
    const bool sends_instances =
        rule->total == WV_SET_TOTAL_NEVER || rule->total == WV_SET_TOTAL_IF_ALONE;
    size_t total = SIZE_MAX;
    for (size_t i = 0; i < reader->count; i++) {
        if (is_whole || reader->instances[i].is_total) {
            total = i;
        } else if (sends_instances) {
            const known_name *const known =
                look_up(choice, rule, options, reader->instances[i].path_name, now_ns);
            if (!known) {
                return false;
            }
            choice->unfit += known->is_unfit;
            if (known->group) {
                join(choice, known->group, i, now_ns);
            }
        }
    }
    if (total != SIZE_MAX && (is_whole || wants_total(choice, rule->total, reader->count))) {
        wv_instance_group *const group = mark_group(choice, "", 0, now_ns);
        if (!group) {
            return false;
        }
        join(choice, group, total, now_ns);
    }
    wv_map_sweep(&choice->names, now_ns, WV_PLACE_KEPT_MS * WV_NS_PER_MS, NULL);
    if (choice->groups.count > choice->present) {
        wv_map_sweep(&choice->groups, now_ns, WV_PLACE_KEPT_MS * WV_NS_PER_MS, NULL);
    }
    const uint64_t cap = options->max_instances ? options->max_instances : rule->max_instances;
    return give_places(choice, cap ? (size_t)cap : WV_SET_DEFAULT_INSTANCES);
}

void wv_choice_free(wv_instance_choice *choice) {
    wv_map_free(&choice->groups);
    wv_map_free(&choice->names);
    wv_buffer_free(&choice->links);
}
