#include "processes/process_table.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/prefetch.h"
#include "base/sweep.h"
#include "formats/process_list.h"
#include "formats/process_snapshot.h"
#include "formats/service_list.h"
#include "processes/service_map.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// As many as there are sources that open a process.
enum { MAX_DENIED_SOURCES = 4 };

// How far below a service's process its descendants get its name, how long after its start a
// process may yet prove to be a service, and how long a service manager that failed is left alone.
enum { MAX_GENERATIONS = 4, SERVICE_START_SECONDS = 30, SERVICE_RETRY_SECONDS = 300 };

// What is kept about a process from one list to the next.
typedef struct wv_process_history {
    uint64_t created;
    uint64_t name_hash; // On Linux, `exec` renames a process.
    char *name;
    char *service;
    uint64_t named_from; // The hash of the list of services in which it was last looked for.
    char pid_text[11];
    bool has_start;
    int64_t started;      // On the monotonic clock, in units of 100 ns.
    uint64_t list_number; // Of the last list that had the process,
    size_t index;         // and its index in that table.
    uint32_t generation;  // Of the config under which `denied_sources` refused.
    const char *denied_sources[MAX_DENIED_SOURCES];
    wv_process_match *match;
} history;

typedef struct table_state {
    wv_process_table table; // First, so that a table leads to its state.
    wv_buffer items;        // wv_listed_process
    wv_map histories;       // By pid, marked with the number of the list.
    wv_map spellings;       // For wv_make_name_distinct().
    wv_matcher *matcher;
    wv_service_map services;
    uint32_t supplied_generation; // Of the config under which a collector supplies their list.
    uint64_t services_failed_ns;  // When the last sample that went without that list began; or 0.
    const uint8_t *data;          // The answer behind the table; NULL if the table is not complete.
    uint32_t generation;          // Of the config that the table was made with.
    uint64_t list_number;         // Counts the lists that have been parsed.
    wv_instant newest;            // The latest time of any of them.
} table_state;

static void clear_history(void *value) {
    history *const known = value;
    free(known->name);
    free(known->service);
    wv_process_match_free(known->match);
    *known = (history){0};
}

static void close_table(void *shared) {
    table_state *const state = shared;
    wv_map_destroy(&state->histories, clear_history);
    wv_map_free(&state->spellings);
    wv_matcher_free(state->matcher);
    wv_service_map_free(&state->services);
    wv_buffer_free(&state->items);
}

static const wv_shared_type table_type = {sizeof(table_state), close_table};

// How far a creation time may be off, as it comes from a coarser clock than a list's time.
static const uint64_t creation_slack = WV_CPU_TIME_PER_SECOND;

static bool is_within(uint64_t created, uint64_t now, uint64_t span) {
    return created <= now + creation_slack && created + span + creation_slack >= now;
}

// A process that the last list lacked is no older than that list. If the time of day says
// otherwise, the clock has been set since, and the last list's clock tells its age.
static void find_start(history *known, wv_instant last, wv_instant now) {
    const uint64_t created = known->created;
    const bool has_last = last.monotonic_ns != 0 && last.monotonic_ns < now.monotonic_ns;
    const uint64_t span = has_last ? now.monotonic_ns / 100 - last.monotonic_ns / 100 : 0;
    uint64_t today = wv_filetime_of(now);
    if (has_last && !is_within(created, today, span) &&
        is_within(created, wv_filetime_of(last) + span, span)) {
        today = wv_filetime_of(last) + span;
    }
    uint64_t age = today > created ? today - created : 0;
    if (span > 0 && is_within(created, today, span)) {
        age = wv_earlier(age, span - 1);
    }
    known->has_start = created != 0 && created <= today + creation_slack;
    known->started = (int64_t)(now.monotonic_ns / 100) - (int64_t)age;
}

static bool start_history(table_state *state, history *known, const wv_process *process,
                          uint64_t name_hash) {
    clear_history(known);
    wv_buffer image = {0};
    wv_buffer name = {0};
    wv_buffer_add_utf16(&image, process->name, process->name_size);
    wv_add_process_name(&name, image.size > 0 ? wv_buffer_text(&image) : "unnamed");
    known->match = wv_process_match_new(wv_buffer_text(&name));
    wv_make_name_distinct(&name, process, &state->spellings);
    const bool failed = image.failed || name.failed || !known->match;
    wv_buffer_free(&image);
    if (failed) {
        wv_buffer_free(&name);
        return false;
    }
    (void)wv_buffer_text(&name); // Terminates it.
    known->name = (char *)name.data;
    known->name_hash = name_hash;
    known->created = process->created;
    find_start(known, state->newest, state->table.time);
    (void)snprintf(known->pid_text, sizeof known->pid_text, "%" PRIu32, process->pid);
    return true;
}

static bool add_process(table_state *state, const wv_process *process) {
    history *const known = wv_map_mark(&state->histories, &process->pid, sizeof process->pid,
                                       sizeof *known, state->list_number);
    if (!known) {
        return false;
    }
    if (known->list_number == state->list_number) {
        return true; // A pid that is listed twice counts once.
    }
    const uint64_t name_hash = wv_hash(0, process->name, process->name_size);
    const bool is_new =
        !known->name || known->created != process->created || known->name_hash != name_hash;
    if (is_new && !start_history(state, known, process, name_hash)) {
        return false;
    }
    if (known->generation != state->generation) {
        known->generation = state->generation;
        memset((void *)known->denied_sources, 0, sizeof known->denied_sources);
    }
    known->list_number = state->list_number;
    known->index = state->table.count++;
    const wv_listed_process item = {.raw = *process,
                                    .name = known->name,
                                    .service = known->service,
                                    .pid_text = known->pid_text,
                                    .history = known,
                                    .match = known->match};
    wv_buffer_add(&state->items, &item, sizeof item);
    return !state->items.failed;
}

// Returns NULL, or why there is no table.
static const char *parse(table_state *state, const wv_sample *sample, const wv_answer *list) {
    const wv_processes_options *const options = wv_options_of(sample, "processes");
    state->table = (wv_process_table){.time = list->time, .per_pid = options && options->per_pid};
    state->data = NULL;
    state->generation = wv_sample_context(sample)->generation;
    state->list_number++;
    wv_buffer_clear(&state->items);
    state->matcher = state->matcher ? state->matcher : wv_matcher_new();
    bool has_memory = state->matcher != NULL;
    wv_process_walk walk = wv_process_walk_start(list->data, list->size);
    for (wv_process process; has_memory && wv_process_walk_next(&walk, &process);) {
        has_memory = process.pid == 0 || add_process(state, &process);
    }
    if (!has_memory || walk.failed) {
        return has_memory ? "the process list is malformed" : "out of memory";
    }
    // An older list, of a slower sample, says nothing about the processes that started after it.
    if (list->time.monotonic_ns >= state->newest.monotonic_ns) {
        state->newest = list->time;
        wv_map_sweep(&state->histories, state->list_number, 0, clear_history);
    }
    wv_matcher_begin_list(state->matcher, list->time.monotonic_ns);
    state->data = list->data;
    state->table.items = (const wv_listed_process *)state->items.data;
    return NULL;
}

// Windows' own hosts start all sorts of programs, and a program in another session is a user's.
static const wv_listed_process *launcher_of(const wv_process_table *table,
                                            const wv_listed_process *process) {
    const wv_value pid = wv_process_value(&process->raw, WV_PROCESS_PARENT_PID);
    const wv_listed_process *const parent =
        pid.kind ? wv_process_by_pid(table, (uint32_t)pid.whole) : NULL;
    const bool is_launcher = parent && parent->raw.created <= process->raw.created &&
                             strcmp(parent->name, "svchost") != 0 &&
                             strcmp(parent->name, "services") != 0 &&
                             wv_process_value(&parent->raw, WV_PROCESS_SESSION).whole ==
                                 wv_process_value(&process->raw, WV_PROCESS_SESSION).whole;
    return is_launcher ? parent : NULL;
}

static const char *service_of(const table_state *state, const wv_listed_process *process) {
    for (int i = 0; process && i <= MAX_GENERATIONS; i++) {
        const char *const service = wv_service_map_find(&state->services, process->raw.pid);
        if (service) {
            return service;
        }
        process = launcher_of(&state->table, process);
    }
    return NULL;
}

// A list of services says nothing of a process that started after it, whose pid may be reused. A
// process that outlives its service keeps the name.
static bool name_services(table_state *state) {
    wv_listed_process *const items = (wv_listed_process *)state->items.data;
    for (size_t i = 0; state->services.listed_ns != 0 && i < state->table.count; i++) {
        history *const known = items[i].history;
        if (known->named_from == state->services.hash ||
            wv_process_started_after(&items[i], state->services.listed_ns)) {
            continue;
        }
        const char *const service = service_of(state, &items[i]);
        if (service && (!known->service || strcmp(service, known->service) != 0)) {
            const size_t size = strlen(service) + 1;
            char *const copy = malloc(size);
            if (!copy) {
                return false;
            }
            free(known->service);
            items[i].service = known->service = memcpy(copy, service, size);
        }
        known->named_from = state->services.hash;
    }
    return true;
}

const wv_process_table *wv_processes(wv_sample *sample) {
    const wv_answer *const list = wv_ask(sample, &wv_process_list_request);
    if (list->status == WV_ANSWER_FAILED) {
        wv_fail(sample, "cannot read the process list: %s", wv_describe_error(list->error).text);
    }
    table_state *const state = list->status == WV_ANSWER_OK ? wv_shared(sample, &table_type) : NULL;
    if (!state) {
        return NULL;
    }
    const bool is_parsed = state->data && state->data == list->data &&
                           state->table.time.monotonic_ns == list->time.monotonic_ns &&
                           state->generation == wv_sample_context(sample)->generation;
    const char *problem = is_parsed ? NULL : parse(state, sample, list);
    if (!problem &&
        (!wv_matcher_update(state->matcher, sample, (wv_listed_process *)state->items.data,
                            state->table.count) ||
         !name_services(state))) {
        problem = "out of memory";
    }
    if (problem) {
        wv_fail(sample, "%s", problem);
    }
    return problem ? NULL : &state->table;
}

static bool take_services(table_state *state, wv_sample *sample, const wv_answer *list) {
    if (list->status != WV_ANSWER_PENDING) {
        state->services_failed_ns =
            list->status == WV_ANSWER_OK ? 0 : wv_sample_context(sample)->time.monotonic_ns;
    }
    const bool has_memory = wv_service_map_update(&state->services, list);
    if (!has_memory) {
        wv_fail_for_memory(sample);
    }
    return has_memory;
}

void wv_supply_services(wv_sample *sample, const wv_answer *list) {
    table_state *const state = wv_shared(sample, &table_type);
    if (state) {
        state->supplied_generation = wv_sample_context(sample)->generation;
        take_services(state, sample, list);
    }
}

static bool needs_services(const table_state *state, const wv_context *context, wv_naming naming) {
    const uint64_t now_ns = context->time.monotonic_ns;
    const uint64_t listed_ns = state->services.listed_ns;
    if (listed_ns >= now_ns ||
        (state->services_failed_ns != 0 &&
         now_ns < state->services_failed_ns + SERVICE_RETRY_SECONDS * WV_NS_PER_SECOND)) {
        return false;
    }
    if (listed_ns == 0) {
        return true;
    }
    if (naming == WV_NAME_SOON && state->supplied_generation == context->generation) {
        return false;
    }
    const uint64_t sure_ns =
        listed_ns - wv_earlier(listed_ns, SERVICE_START_SECONDS * WV_NS_PER_SECOND);
    for (size_t i = 0; i < state->table.count; i++) {
        const wv_listed_process *const process = &state->table.items[i];
        if (!process->service && wv_process_started_after(process, sure_ns)) {
            return true;
        }
    }
    return false;
}

const wv_process_table *wv_processes_with_services(wv_sample *sample, wv_naming naming) {
    table_state *const state = wv_processes(sample) ? wv_shared(sample, &table_type) : NULL;
    if (state && needs_services(state, wv_sample_context(sample), naming)) {
        const wv_answer *const list = wv_ask_if_available(sample, &wv_service_list_request);
        return take_services(state, sample, list) ? wv_processes(sample) : NULL;
    }
    return state ? &state->table : NULL;
}

// How far ahead a walk prefetches, and how many threads: the processor foresees the rest.
enum { AHEAD = 4, MAX_PREFETCHED_THREADS = 16 };

void wv_prefetch_threads(const wv_process_table *table, size_t index) {
    if (index + AHEAD < table->count) {
        const wv_process *const coming = &table->items[index + AHEAD].raw;
        const size_t count = (size_t)wv_earlier(coming->thread_records, MAX_PREFETCHED_THREADS);
        wv_prefetch(coming->record + WV_PROCESS_RECORD_SIZE, count * WV_THREAD_RECORD_SIZE);
    }
}

const wv_listed_process *wv_process_at(const wv_process_table *table, size_t index) {
    if (index + AHEAD < table->count) {
        const wv_listed_process *const coming = &table->items[index + AHEAD];
        wv_prefetch(coming->raw.record, WV_PROCESS_RECORD_SIZE);
        wv_prefetch(coming->history, sizeof(history));
        wv_prefetch(coming->name, 1);
        wv_prefetch(coming->match, 1);
    }
    return &table->items[index];
}

const wv_listed_process *wv_process_by_pid(const wv_process_table *table, uint32_t pid) {
    const table_state *const state = (const table_state *)table;
    const history *const known = wv_map_find(&state->histories, &pid, sizeof pid);
    return known && known->list_number == state->list_number ? &table->items[known->index] : NULL;
}

wv_value wv_process_age(const wv_process_table *table, const wv_listed_process *process) {
    if (!process->history->has_start) {
        return (wv_value){0};
    }
    const int64_t elapsed = (int64_t)(table->time.monotonic_ns / 100) - process->history->started;
    const uint64_t age = elapsed > 0 ? (uint64_t)elapsed : 0;
    // The two clocks are read a moment apart. While they agree, the date gives the exact value,
    // which does not depend on when the process was first listed.
    const uint64_t agreement = WV_CPU_TIME_PER_SECOND / 25;
    const uint64_t today = wv_filetime_of(table->time);
    const uint64_t by_date = today > process->raw.created ? today - process->raw.created : 0;
    return wv_whole(by_date <= age + agreement && age <= by_date + agreement ? by_date : age);
}

bool wv_process_started_after(const wv_listed_process *process, uint64_t monotonic_ns) {
    return process->history->has_start && process->history->started > (int64_t)(monotonic_ns / 100);
}

const wv_answer *wv_ask_about_process(wv_sample *sample, const wv_listed_process *process,
                                      const char *source, const char *subject) {
    static const wv_answer denial = {.status = WV_ANSWER_FAILED, .error = WV_SNAPSHOT_DENIED};
    const char **const denied = process->history->denied_sources;
    size_t count = 0;
    for (; count < MAX_DENIED_SOURCES && denied[count]; count++) {
        if (strcmp(denied[count], source) == 0) {
            return &denial;
        }
    }
    const wv_process_argument argument =
        wv_process_argument_of(process->raw.pid, process->raw.created);
    const wv_answer *const answer = wv_ask(
        sample, &(wv_request){.source = source, .argument = argument.text, .subject = subject});
    if (answer->status == denial.status && answer->error == denial.error &&
        count < MAX_DENIED_SOURCES) {
        denied[count] = source;
    }
    return answer;
}

void wv_process_learn_pool(const wv_process_table *table, uint32_t pid, const char *app_pool) {
    wv_listed_process *const items = (wv_listed_process *)((const table_state *)table)->items.data;
    const wv_listed_process *const process = wv_process_by_pid(table, pid);
    if (process && !process->app_pool && app_pool && *app_pool) {
        (void)wv_set_app_pool(&items[process->history->index], app_pool);
    }
}

wv_label_doubt wv_label_doubt_of(const wv_process_table *table, const char *label) {
    return wv_matcher_doubt(((const table_state *)table)->matcher, label);
}

wv_process_tags wv_tags_of_process(const wv_process_table *table,
                                   const wv_listed_process *process) {
    wv_process_tags tags = {{{"process_name", process->label ? process->label : process->name}}, 1};
    if (process->app_pool) {
        tags.items[tags.count++] = (wv_tag){"app_pool", process->app_pool};
    }
    if (table->per_pid) {
        tags.items[tags.count++] = (wv_tag){"pid", process->pid_text};
    }
    return tags;
}

bool wv_process_tags_key(wv_buffer *key, const wv_process_tags *tags) {
    wv_buffer_clear(key);
    for (size_t i = 0; i < tags->count; i++) {
        wv_buffer_add_text_field(key, tags->items[i].value);
    }
    return !key->failed;
}
