#include "counters/instances.h"

#include "base/map.h"
#include "base/text.h"
#include "counters/metric_names.h"

#include <inttypes.h>

typedef struct namesakes {
    uint32_t first;
    uint32_t count;
    uint32_t spare_numbers; // Taken by duplicates whose own number is another instance's name.
} namesakes;

// A name that lost something on its way to UTF-8, and may now look like another.
typedef struct lossy_name {
    uint64_t original; // A hash of the latest one's bytes.
    bool is_ambiguous;
} lossy_name;

typedef struct listing {
    wv_instance_list *list;
    const wv_counter_reply *reply;
    uint32_t parent_index; // Only the first parent object that an instance names is followed.
    const char **parents;
    size_t parent_count;
    wv_map names; // Of namesakes, by the hash of parent and name.
    wv_map lossy_names;
    wv_map processes; // The name and pid of each instance that has namesakes.
    wv_buffer text;
    bool has_unknown_code_page;
} listing;

static wv_identifying_counters find_identifying_counters(const wv_counter_reply *reply) {
    wv_identifying_counters ids = {.definitions = reply->definitions};
    wv_perf_object rest = reply->object;
    wv_perf_counter counter;
    while (wv_perf_next_counter(&rest, &counter)) {
        const char *const name = wv_name_table_name(&reply->names->english, counter.index);
        if (name && (wv_text_equal_nocase(name, "ID Process") ||
                     wv_text_equal_nocase(name, "Process ID"))) {
            ids.pid = counter;
        } else if (name && wv_text_equal_nocase(name, "ID Thread")) {
            ids.thread = counter;
        }
    }
    return ids;
}

static const char *keep_text(listing *work) {
    const char *const copy = wv_arena_copy_text(&work->list->memory, wv_buffer_text(&work->text));
    return copy ? copy : "";
}

static const char *copy_name(listing *work, const wv_perf_object *object,
                             const wv_perf_instance *record) {
    work->text.size = 0;
    work->has_unknown_code_page |= !wv_perf_add_instance_name(&work->text, object, record);
    return keep_text(work);
}

static void read_parents(listing *work, uint32_t index) {
    work->parent_index = index;
    wv_perf_object object;
    if (wv_perf_find_object(&work->reply->block, &index, 1, &object) != WV_PERF_FOUND ||
        !object.has_instances || object.instances.left == 0) {
        return;
    }
    work->parents =
        (const char **)wv_arena_alloc(&work->list->memory, object.instances.left, sizeof(char *));
    wv_perf_instance record;
    while (work->parents && wv_perf_next_instance(&object, &record)) {
        work->parents[work->parent_count++] = copy_name(work, &object, &record);
    }
}

static const char *parent_of(listing *work, const wv_perf_instance *record) {
    if (record->parent_index != 0 && work->parent_index == 0) {
        read_parents(work, record->parent_index);
    }
    return record->parent_index == work->parent_index &&
                   record->parent_position < work->parent_count
               ? work->parents[record->parent_position]
               : NULL;
}

static bool is_total(const char *name) {
    return name[0] == '_' &&
           (wv_text_equal_nocase(name, "_Total") || wv_text_equal_nocase(name, "__Total__") ||
            wv_text_equal_nocase(name, "_Global_"));
}

static uint64_t hash_of_name(listing *work, const char *name) {
    work->text.size = 0;
    wv_buffer_add_lower(&work->text, name);
    return wv_hash(0, work->text.data, work->text.size);
}

static bool read_name(listing *work, wv_counter_instance *instance,
                      const wv_perf_instance *record) {
    instance->parent = parent_of(work, record);
    instance->name = copy_name(work, &work->reply->object, record);
    if (record->name_size <= WV_MAX_INSTANCE_NAME && !strstr(instance->name, "\xEF\xBF\xBD")) {
        return true;
    }
    const size_t known = work->lossy_names.count;
    lossy_name *const lossy =
        wv_map_obtain(&work->lossy_names, instance->name, strlen(instance->name), sizeof *lossy);
    if (lossy) {
        const uint64_t original = wv_hash(0, record->name, record->name_size);
        lossy->is_ambiguous |= work->lossy_names.count == known && original != lossy->original;
        lossy->original = original;
    }
    return lossy != NULL;
}

static void complete_name(listing *work, wv_counter_instance *instance,
                          const wv_perf_instance *record) {
    const lossy_name *const lossy =
        work->lossy_names.count > 0
            ? wv_map_find(&work->lossy_names, instance->name, strlen(instance->name))
            : NULL;
    if (lossy && lossy->is_ambiguous) {
        work->text.size = 0;
        wv_buffer_add_text(&work->text, instance->name);
        wv_buffer_add_mark(&work->text, record->name, record->name_size);
        instance->name = keep_text(work);
    }
    instance->path_name = instance->name;
    if (instance->parent) {
        work->text.size = 0;
        wv_buffer_add_text(&work->text, instance->parent);
        wv_buffer_add_char(&work->text, '/');
        wv_buffer_add_text(&work->text, instance->name);
        instance->path_name = keep_text(work);
    }
    instance->label = instance->path_name;
}

static bool add_instance(listing *work, const wv_perf_instance *record) {
    wv_instance_list *const list = work->list;
    wv_counter_instance *const instance = &list->items[list->count];
    complete_name(work, instance, record);
    instance->is_total = is_total(instance->name);
    uint64_t ids[2] = {0};
    if (!instance->is_total) {
        (void)wv_perf_read(record, &list->ids.pid, &ids[0]);
        (void)wv_perf_read(record, &list->ids.thread, &ids[1]);
    }
    instance->pid = ids[0] <= UINT32_MAX ? (uint32_t)ids[0] : 0;
    const uint64_t hash = hash_of_name(work, instance->path_name);
    namesakes *const group = wv_map_obtain(&work->names, &hash, sizeof hash, sizeof(namesakes));
    if (!group) {
        return false;
    }
    if (group->count == 0) {
        group->first = (uint32_t)list->count;
    }
    instance->first = group->first;
    instance->duplicate = group->count++;
    list->has_namesakes |= instance->duplicate > 0;
    list->items[group->first].namesakes = group->count;
    list->identities[list->count++] = wv_hash(hash, ids, sizeof ids);
    return true;
}

// Where an instance is really called "java#1", the second "java" takes a number after the last.
static void number_duplicate(listing *work, wv_counter_instance *instance) {
    for (uint32_t number = instance->duplicate; !work->text.failed;) {
        work->text.size = 0;
        wv_buffer_printf(&work->text, "%s#%" PRIu32, instance->path_name, number);
        instance->label = keep_text(work);
        uint64_t hash = hash_of_name(work, instance->label);
        if (!wv_map_find(&work->names, &hash, sizeof hash) || work->list->memory.failed) {
            return;
        }
        hash = hash_of_name(work, instance->path_name);
        namesakes *const group = wv_map_find(&work->names, &hash, sizeof hash);
        number = group ? group->count + group->spare_numbers++ : 0;
    }
}

static bool tell_from_namesakes(listing *work, wv_counter_instance *instance) {
    instance->namesakes = work->list->items[instance->first].namesakes;
    if (instance->duplicate > 0) {
        number_duplicate(work, instance);
    }
    if (instance->namesakes == 1 || instance->pid == 0) {
        return true;
    }
    const uint32_t key[] = {instance->first, instance->pid};
    const size_t known = work->processes.count;
    const bool has_memory = wv_map_obtain(&work->processes, key, sizeof key, 1) != NULL;
    instance->shares_pid = work->processes.count == known;
    return has_memory;
}

// 0 if an instance has a parent, since that name is in another object.
static uint64_t fingerprint_of(wv_perf_object rest, const wv_identifying_counters *counters) {
    uint64_t hash = rest.code_page;
    for (wv_perf_instance record; wv_perf_next_instance(&rest, &record);) {
        if (record.parent_index != 0) {
            return 0;
        }
        hash = wv_hash(hash, record.name, record.name_size);
        if (counters->pid.size > 0 || counters->thread.size > 0) {
            uint64_t ids[2] = {0};
            (void)wv_perf_read(&record, &counters->pid, &ids[0]);
            (void)wv_perf_read(&record, &counters->thread, &ids[1]);
            hash = wv_hash(hash, ids, sizeof ids);
        }
    }
    return hash;
}

const char *wv_instance_list_read(wv_instance_list *list, const wv_counter_reply *reply) {
    if (list->ids.definitions != reply->definitions) {
        list->ids = find_identifying_counters(reply);
    }
    // Most objects have the same instances in every sample.
    const uint64_t fingerprint = fingerprint_of(reply->object, &list->ids);
    if (fingerprint != 0 && fingerprint == list->fingerprint &&
        list->count == reply->object.instances.left) {
        return NULL;
    }
    wv_arena_free(&list->memory);
    *list = (wv_instance_list){.fingerprint = fingerprint, .ids = list->ids};
    listing work = {
        .list = list, .reply = reply, .names.is_packed = true, .processes.is_packed = true};
    wv_perf_object rest = reply->object;
    if (rest.instances.left == 0) {
        return NULL;
    }
    list->items = wv_arena_alloc(&list->memory, rest.instances.left, sizeof *list->items);
    list->identities = wv_arena_alloc(&list->memory, rest.instances.left, sizeof(uint64_t));
    bool has_memory = !list->memory.failed;
    wv_perf_instance record;
    for (size_t i = 0; has_memory && wv_perf_next_instance(&rest, &record); i++) {
        has_memory = read_name(&work, &list->items[i], &record);
    }
    rest = reply->object;
    while (has_memory && wv_perf_next_instance(&rest, &record)) {
        has_memory = add_instance(&work, &record);
    }
    for (size_t i = 0; has_memory && i < list->count; i++) {
        has_memory = tell_from_namesakes(&work, &list->items[i]);
    }
    has_memory &= !work.text.failed && !list->memory.failed;
    wv_map_free(&work.names);
    wv_map_free(&work.lossy_names);
    wv_map_free(&work.processes);
    wv_buffer_free(&work.text);
    if (has_memory && !work.has_unknown_code_page) {
        return NULL;
    }
    wv_instance_list_free(list);
    return has_memory ? "its instance names are in an unknown code page" : "out of memory";
}

void wv_instance_list_free(wv_instance_list *list) {
    wv_arena_free(&list->memory);
    *list = (wv_instance_list){0};
}
