#include "support/simulation.h"

#include "base/clock.h"
#include "base/log.h"
#include "support/test_collectors.h"

#include <stdlib.h>
#include <string.h>

enum { START_MS = 20 };

// The log and a source's functions have no context.
static wv_simulation *current;

static uint32_t fetch_directly(wv_fetch *fetch) {
    (void)fetch;
    wv_simulation_request(current, "direct ")->fetches++;
    return 0;
}

static void clean_up(const char *argument) {
    (void)argument;
    current->clean_ups++;
}

static const wv_source grouped;
static const wv_source_group group = {"the group's sources", &grouped, "control", NULL};
static const wv_source grouped = {.name = "grouped", .group = &group};

const wv_source *wv_simulated_source(const char *name) {
    static const wv_source sources[] = {
        {.name = "direct", .isolation = WV_IN_AGENT, .fetch = fetch_directly},
        {.name = "plain"},
        {.name = "other"},
        {.name = "third"},
        {.name = "resident", .isolation = WV_IN_RESIDENT_WORKER},
        {.name = "fact", .answer_keeps = true},
        {.name = "lengthy",
         .isolation = WV_IN_OWN_WORKER,
         .answer_keeps = true,
         .clean_up = clean_up},
    };
    for (size_t i = 0; i < WV_COUNT_OF(sources); i++) {
        if (strcmp(sources[i].name, name) == 0) {
            return &sources[i];
        }
    }
    return strcmp(name, grouped.name) == 0 ? &grouped : NULL;
}

static void *must(void *pointer) {
    if (!pointer) {
        abort();
    }
    return pointer;
}

wv_simulated_request *wv_simulation_request(wv_simulation *simulation, const char *text) {
    return must(
        wv_map_obtain(&simulation->requests, text, strlen(text), sizeof(wv_simulated_request)));
}

static void expect(wv_simulated_worker *process, wv_frame next, uint64_t after_ms) {
    process->next = next;
    process->due_ns = current->now.monotonic_ns + after_ms * WV_NS_PER_MS;
}

static void *start(void *context, wv_worker *worker, const char **problem) {
    wv_simulation *const simulation = context;
    simulation->starts++;
    if (simulation->starts_fail) {
        *problem = "no such file";
        return NULL;
    }
    wv_simulated_worker *const process =
        &simulation->workers[worker - wv_scheduler_pool(simulation->scheduler)->workers];
    *process = (wv_simulated_worker){.worker = worker};
    expect(process, (wv_frame){.kind = WV_FRAME_READY}, simulation->start_ms);
    return process;
}

static void begin_request(wv_simulated_worker *process, const wv_frame *frame, uint64_t at_ns) {
    static const uint8_t zeros[1024 * 1024];
    char text[128];
    (void)snprintf(text, sizeof text, "%s %s", frame->request.source, frame->request.argument);
    wv_simulated_request *const request = wv_simulation_request(current, text);
    const bool is_control = strcmp(text, "grouped control") == 0;
    if (request->in_flight++ > 0 && !is_control) {
        abort();
    }
    process->request = request;
    request->fetches++;
    request->last_fetched_ms = current->now.monotonic_ns / WV_NS_PER_MS;
    const bool is_blocked = current->group_is_blocked && strncmp(text, "grouped", 7) == 0;
    wv_frame next = {.kind = WV_FRAME_ANSWER, .id = frame->id, .answer.status = WV_ANSWER_OK};
    next.answer.data = zeros;
    next.answer.size = request->answer_size;
    next.before.private_bytes = process->private_bytes;
    process->private_bytes +=
        request->conduct == WV_LEAKS ? WV_MAX_WORKER_BYTES + 1 : request->leaks_bytes;
    next.after.private_bytes = process->private_bytes;
    const bool crashes = request->conduct == WV_CRASHES || process->is_poisoned;
    process->is_poisoned = request->conduct == WV_POISONS;
    if (is_blocked || request->conduct == WV_HANGS) {
        next = (wv_frame){.kind = WV_FRAME_MODULE, .module = "stuck.dll"};
    }
    process->next = crashes ? (wv_frame){0} : next;
    process->due_ns = at_ns + (request->takes_ms + 1) * WV_NS_PER_MS;
}

static bool send_requests(void *handle, const wv_frame *frames, size_t count) {
    wv_simulated_worker *const process = handle;
    current->writes++;
    wv_pending_frames_fill(&process->pending, frames + 1, count - 1);
    begin_request(process, frames, current->now.monotonic_ns);
    return true;
}

// As with libuv, the scheduler runs on before anything is read.
static bool set_reading(void *handle, bool is_on) {
    current->pauses += !is_on;
    ((wv_simulated_worker *)handle)->read_from_ns =
        is_on ? current->now.monotonic_ns + WV_NS_PER_MS : UINT64_MAX;
    return true;
}

static uint64_t heard_at(const wv_simulated_worker *process) {
    return process->worker ? wv_later(process->due_ns, process->read_from_ns) : UINT64_MAX;
}

static void leave_request(wv_simulated_worker *process) {
    if (process->request) {
        process->request->in_flight--;
        process->request = NULL;
    }
}

static void kill_worker(void *handle) {
    wv_simulated_worker *const process = handle;
    const bool is_stuck = process->request != NULL;
    if (is_stuck) {
        process->request->kills++;
    }
    leave_request(process);
    process->read_from_ns = 0;
    expect(process, (wv_frame){0}, current->workers_linger && is_stuck ? UINT32_MAX : 1);
}

static void run_clean_up(void *context, const wv_source *source, const char *argument) {
    (void)context;
    source->clean_up(argument);
}

static void act(wv_simulation *simulation, wv_simulated_worker *process) {
    wv_worker *const worker = process->worker;
    wv_frame frame = process->next;
    const uint64_t at_ns = process->due_ns;
    process->due_ns = UINT64_MAX;
    frame.answer.time.monotonic_ns =
        at_ns - (process->request ? process->request->unread_ms * WV_NS_PER_MS : 0);
    if (frame.kind != WV_FRAME_MODULE) {
        leave_request(process);
    }
    wv_frame following;
    if (frame.kind == WV_FRAME_ANSWER &&
        wv_pending_frames_next(&process->pending, frame.answer.time.monotonic_ns, &following)) {
        begin_request(process, &following, at_ns);
    }
    if (frame.kind == 0) {
        wv_buffer_free(&process->pending.bytes);
        process->worker = NULL;
        wv_scheduler_on_exit(simulation->scheduler, worker);
    } else {
        wv_scheduler_on_frame(simulation->scheduler, worker, &frame);
    }
}

static void remember(wv_simulation *simulation, const wv_batch *batch) {
    for (const wv_point *point = wv_batch_first(batch); point; point = wv_batch_next(point)) {
        char key[160];
        (void)snprintf(key, sizeof key, "%s %s", point->name, point->tags.items[0].value);
        wv_buffer *const history =
            must(wv_map_obtain(&simulation->series, key, strlen(key), sizeof *history));
        const uint64_t value = (uint64_t)wv_value_as_real(point->value);
        const char *const marks = strcmp(point->name, "test.status") ? "0123456789" : "-+FUHCBL";
        wv_buffer_add_char(history, marks[value % 10]);
    }
}

static void on_sample(void *context, wv_sample_result *sample) {
    remember(context, &sample->batch);
}

static void on_tick_end(void *context, wv_batch *health) {
    wv_simulation *const simulation = context;
    simulation->ticks_ended++;
    remember(simulation, health);
}

static void keep_log(wv_log_level level, const char *message) {
    wv_buffer_printf(&current->log, "%s: %s\n", wv_log_level_names[level], message);
}

static wv_config *parse(const char *config_json) {
    static const wv_collector *const collectors[] = {&wv_first_test_collector,
                                                     &wv_second_test_collector, NULL};
    wv_buffer problems = {0};
    wv_config *const config = wv_config_parse(config_json, "test.json", collectors, &problems);
    (void)fputs(wv_buffer_text(&problems), stderr);
    wv_buffer_free(&problems);
    return must(config);
}

wv_simulation *wv_simulation_open(const char *config_json) {
    wv_simulation *const simulation = must(calloc(1, sizeof *simulation));
    current = simulation;
    simulation->start_ms = START_MS;
    wv_log_set_writer(keep_log);
    simulation->scheduler = must(wv_scheduler_open(
        &(wv_launcher){simulation, start, send_requests, set_reading, kill_worker, run_clean_up}));
    const wv_sampler_setup setup = {
        .answerer = wv_scheduler_answerer(simulation->scheduler),
        .on_sample = on_sample,
        .context = simulation,
    };
    simulation->sampler = must(wv_sampler_open(parse(config_json), &setup));
    wv_simulation_limit_ticks(simulation, 0);
    // On this host's grid, so that the second tick comes a whole interval after the first.
    const char *const hostname = wv_sampler_config(simulation->sampler)->hostname;
    simulation->now = (wv_instant){1000 * WV_NS_PER_SECOND, wv_hash(0, hostname, strlen(hostname))};
    return simulation;
}

void wv_simulation_limit_ticks(wv_simulation *simulation, uint64_t ticks) {
    wv_ticker_close(simulation->ticker);
    simulation->ticker = must(wv_ticker_open(simulation->sampler, ticks, on_tick_end, simulation));
}

void wv_simulation_reload(wv_simulation *simulation, const char *config_json) {
    if (!wv_sampler_reload(simulation->sampler, parse(config_json), NULL)) {
        abort();
    }
    wv_ticker_reload(simulation->ticker, simulation->now);
}

size_t wv_simulation_workers(const wv_simulation *simulation) {
    return wv_pool_alive(wv_scheduler_pool(simulation->scheduler));
}

static uint64_t step(wv_simulation *simulation) {
    const uint64_t now_ns = simulation->now.monotonic_ns;
    wv_scheduler_set_time(simulation->scheduler, now_ns);
    for (size_t i = 0; i < WV_MAX_WORKERS; i++) {
        while (heard_at(&simulation->workers[i]) <= now_ns) {
            act(simulation, &simulation->workers[i]);
        }
    }
    uint64_t wake_ns = 0;
    while (wake_ns == 0) {
        wake_ns = wv_ticker_advance(simulation->ticker, simulation->now);
        wake_ns = wv_earlier(wake_ns, wv_scheduler_advance(simulation->scheduler));
    }
    const uint64_t oldest_round = wv_sampler_oldest_round(simulation->sampler);
    if (oldest_round != simulation->swept_round || oldest_round == UINT64_MAX) {
        simulation->swept_round = oldest_round;
        wv_scheduler_sweep(simulation->scheduler, oldest_round);
    }
    for (size_t i = 0; i < WV_MAX_WORKERS; i++) {
        wake_ns = wv_earlier(wake_ns, heard_at(&simulation->workers[i]));
    }
    const size_t alive = wv_simulation_workers(simulation);
    simulation->most_alive = alive > simulation->most_alive ? alive : simulation->most_alive;
    return wake_ns;
}

static void move_clock(wv_simulation *simulation, uint64_t now_ns) {
    simulation->now.unix_ns += now_ns - simulation->now.monotonic_ns;
    simulation->now.monotonic_ns = now_ns;
}

void wv_simulation_run(wv_simulation *simulation, uint64_t ticks) {
    const uint64_t goal = simulation->ticks_ended + ticks;
    for (;;) {
        const uint64_t wake_ns = step(simulation);
        if (simulation->ticks_ended >= goal || wv_ticker_is_done(simulation->ticker)) {
            return;
        }
        move_clock(simulation, wake_ns);
    }
}

void wv_simulation_run_for(wv_simulation *simulation, uint64_t duration_ms) {
    const uint64_t end_ns = simulation->now.monotonic_ns + duration_ms * WV_NS_PER_MS;
    while (simulation->now.monotonic_ns < end_ns) {
        move_clock(simulation, wv_earlier(step(simulation), end_ns));
    }
}

void wv_simulation_stall(wv_simulation *simulation, uint64_t duration_ms) {
    move_clock(simulation, simulation->now.monotonic_ns + duration_ms * WV_NS_PER_MS);
}

void wv_simulation_pause(wv_simulation *simulation, uint64_t duration_ms) {
    wv_simulation_stall(simulation, duration_ms);
    for (size_t i = 0; i < WV_MAX_WORKERS; i++) {
        uint64_t *const due_ns = &simulation->workers[i].due_ns;
        *due_ns += *due_ns == UINT64_MAX ? 0 : duration_ms * WV_NS_PER_MS;
    }
}

const char *wv_simulation_history(const wv_simulation *simulation, const char *name,
                                  const char *tag_value) {
    char key[160];
    (void)snprintf(key, sizeof key, "%s %s", name, tag_value);
    const wv_buffer *const history = wv_map_find(&simulation->series, key, strlen(key));
    return history ? wv_buffer_text(history) : "";
}

size_t wv_simulation_log_count(const wv_simulation *simulation, const char *text) {
    size_t count = 0;
    for (const char *found = wv_buffer_text(&simulation->log);
         (found = strstr(found, text)) != NULL; found++) {
        count++;
    }
    return count;
}

void wv_simulation_close(wv_simulation *simulation) {
    wv_ticker_close(simulation->ticker);
    wv_sampler_close(simulation->sampler);
    wv_scheduler_stop(simulation->scheduler);
    for (size_t i = 0; i < WV_MAX_WORKERS; i++) {
        if (simulation->workers[i].worker) {
            wv_scheduler_on_exit(simulation->scheduler, simulation->workers[i].worker);
        }
        wv_buffer_free(&simulation->workers[i].pending.bytes);
    }
    wv_scheduler_close(simulation->scheduler);
    wv_log_set_writer(wv_log_to_stderr);
    for (wv_buffer *each = wv_map_first(&simulation->series); each; each = wv_map_next(each)) {
        wv_buffer_free(each);
    }
    wv_map_free(&simulation->series);
    wv_map_free(&simulation->requests);
    wv_buffer_free(&simulation->log);
    free(simulation);
}
