#include "support/linux/simulated_host.h"

#include "base/clock.h"
#include "base/log.h"
#include "collectors/table.h"
#include "formats/certificates.h"
#include "formats/command_line.h"
#include "formats/dotnet_pipes.h"
#include "formats/dotnet_runtime.h"
#include "formats/events.h"
#include "formats/iis_config.h"
#include "formats/iis_logs.h"
#include "formats/jobs.h"
#include "formats/managed_stacks.h"
#include "formats/memory.h"
#include "formats/network.h"
#include "formats/os_state.h"
#include "formats/probes.h"
#include "formats/process_snapshot.h"
#include "formats/program.h"
#include "formats/registry_entry.h"
#include "formats/rundown.h"
#include "formats/system_times.h"
#include "formats/tasks.h"
#include "formats/tcp_table.h"
#include "formats/textfile.h"
#include "formats/volumes.h"
#include "support/pending_frames.h"

#include <stdlib.h>
#include <unistd.h>

enum { START_MS = 20, ANSWER_MS = 1, RUNDOWN_MS = 2500, LINGER_POLL_MS = 1000 };

typedef struct worker_process {
    uv_timer_t timer;
    wv_worker *worker; // NULL for a free place.
    wv_frame next;     // What it says when the timer is due; no kind stands for its exit.
    wv_buffer data;
    wv_pending_frames pending;
    bool is_stuck;
} worker_process;

wv_simulated_host wv_sim;

static worker_process processes[WV_MAX_WORKERS];
static wv_spawner *spawner;
static int receiver;
static wv_thread_start *hung_threads[32];
static size_t hung_thread_count;

static void require(bool condition, const char *what) {
    if (!condition) {
        (void)fprintf(stderr, "simulated host: %s\n", what);
        abort();
    }
}

static void mark_host_work(bool begins) {
    if (wv_sim.on_host_work) {
        wv_sim.on_host_work(begins);
    }
}

// In each tick, the first site has answered one request.
static void answer_logs(const char *tuning, wv_buffer *data) {
    static const uint32_t statuses[] = {200, 1};
    wv_buffer_add_u64(data, strtoull(tuning, NULL, 10));
    wv_buffer_add_text_field(data, "0");
    wv_log_entry_add(data, &(wv_log_entry){.kind = WV_SITE_LOG, .site_id = 1});
    wv_log_entry_add(data,
                     &(wv_log_entry){.kind = WV_LOGGED_RESPONSES,
                                     .site_id = 1,
                                     .statuses = {(const uint8_t *)statuses, sizeof statuses}});
}

static uint32_t answer_job(wv_buffer *data) {
    const uint32_t members[] = {WV_HARNESS_AGENT_PID};
    const uint64_t job[WV_JOB_VALUES] = {
        [WV_JOB_PROCESSES] = 1,
        [WV_JOB_PROCESSES_LIMIT] = 4,
        [WV_JOB_CPU_TIME] = wv_sim.now.monotonic_ns / 400,
        [WV_JOB_PROCESS_MEMORY_LIMIT] = 1000000,
    };
    wv_values_write(data, job, WV_JOB_VALUES);
    wv_buffer_add_field(data, members, sizeof members);
    return wv_sim.has_job ? 0 : WV_JOB_NOT_FOUND;
}

uint32_t wv_sim_answer(const wv_request *request, wv_buffer *data) {
    uint32_t error = 0;
    if (wv_sim.script && wv_sim.script(request, data)) {
        return 0;
    }
    mark_host_work(true);
    if (strcmp(request->source, WV_SOURCE_JOB_OBJECT) == 0) {
        error = answer_job(data);
    } else if (strcmp(request->source, WV_SOURCE_IIS_LOGS) == 0) {
        answer_logs(request->tuning, data);
    } else if (strcmp(request->source, WV_SOURCE_EVENTS) == 0) {
        wv_events_head_add(data, &(wv_events_head){request->tuning, "0"});
    } else if (strcmp(request->source, WV_SOURCE_TASKS) == 0) {
        const uint64_t values[WV_TASK_VALUES] = {WV_TASK_READY, 0, WV_HARNESS_START_UNIX_NS};
        wv_named_values_add(data, "Backup", values, WV_TASK_VALUES);
    } else if (request->argument && strcmp(request->argument, WV_TASK_SCHEDULER_KEY) == 0) {
        wv_buffer_add_char(data, 1);
    } else if (strcmp(request->source, WV_SOURCE_TEXTFILE_LIST) == 0) {
        error = WV_ERROR_FILE_NOT_FOUND;
    } else if (strcmp(request->source, WV_SOURCE_PROCESS_CONFINEMENT) == 0) {
        wv_values_write(data, (const uint64_t[]){1, 2}, WV_CONFINEMENT_VALUES);
    } else if (strcmp(request->source, WV_SOURCE_THREAD_SNAPSHOT) == 0) {
        wv_thread_counts_write(data, (wv_thread_counts){WV_FAKE_WORKER_THREADS, 3});
    } else if (strcmp(request->source, WV_SOURCE_HANDLE_SNAPSHOT) == 0) {
        const uint32_t pid = (uint32_t)strtoul(request->argument, NULL, 10);
        wv_handle_count_add(data, &(wv_handle_count){pid, 900, "File"});
    } else if (strcmp(request->source, WV_SOURCE_PROGRAM_FILE) == 0) {
        wv_named_values_add(data, "C:\\a.exe", (const uint64_t[]){1, 2}, WV_PROGRAM_FILE_VALUES);
    } else if (strcmp(request->source, WV_SOURCE_COUNTER_MANIFESTS) != 0 &&
               strcmp(request->source, WV_SOURCE_DOTNET_PIPES) != 0 &&
               strcmp(request->source, WV_SOURCE_EXIT_CODES) != 0) {
        const wv_answer_status status =
            wv_fake_iis_answer(wv_sim.server, request, wv_sim.now, data, &error);
        require(status != WV_ANSWER_UNSUPPORTED, request->source);
    }
    mark_host_work(false);
    return error;
}

// A fetch is not told its source's name.
#define IN_AGENT(row)                                                                              \
    row(PROCESS_LIST) row(PROCESSOR_TIMES) row(MEMORY_STATUS) row(UPTIME) row(NUMA_NODES)          \
        row(POOL_TAGS) row(EXIT_CODES)
#define DEFINE_FETCH(id)                                                                           \
    static uint32_t fetch_##id(wv_fetch *fetch) {                                                  \
        return wv_sim_answer(&(wv_request){WV_SOURCE_##id, .argument = fetch->argument},           \
                             &fetch->data);                                                        \
    }
#define SOURCE_ROW(id) {WV_SOURCE_##id, WV_IN_AGENT, .fetch = fetch_##id},
IN_AGENT(DEFINE_FETCH)

static const wv_source counter_block;
static const wv_source_group counters = {.subject = "performance counters",
                                         .control_source = &counter_block,
                                         .control_argument = "1846"};
static const wv_source counter_block = {WV_SOURCE_COUNTER_BLOCK, .group = &counters};

// As they are declared in src/sources. Some have answers only in eventful_host.c.
const wv_source *wv_sim_source(const char *name) {
    static const wv_source sources[] = {
        {WV_SOURCE_ADAPTER_LIST, .answer_keeps = true},
        {.name = WV_SOURCE_ADAPTER_TRAFFIC},
        {WV_SOURCE_CERTIFICATES, WV_IN_OWN_WORKER, .answer_keeps = true},
        {WV_SOURCE_COMMAND_LINE, .answer_keeps = true},
        {WV_SOURCE_COUNTER_MANIFESTS, .answer_keeps = true},
        {WV_SOURCE_COUNTER_NAMES, .answer_keeps = true, .group = &counters},
        {.name = WV_SOURCE_COUNTER_STAMP},
        {WV_SOURCE_DOTNET_PIPES, .answer_keeps = true},
        {WV_SOURCE_DOTNET_RUNTIME, WV_IN_RESIDENT_WORKER},
        {WV_SOURCE_EVENTS, .answer_keeps = true},
        {.name = WV_SOURCE_HANDLE_SNAPSHOT},
        {WV_SOURCE_IIS_CONFIG, .answer_keeps = true},
        {WV_SOURCE_IIS_LOGS, .answer_keeps = true},
        {.name = WV_SOURCE_JOB_OBJECT},
        {WV_SOURCE_MANAGED_STACKS, WV_IN_OWN_WORKER, .answer_keeps = true},
        {WV_SOURCE_OS_STATE, .answer_keeps = true},
        {.name = WV_SOURCE_PAGE_FILES},
        {WV_SOURCE_PROBES, WV_IN_OWN_WORKER, .answer_keeps = true},
        {.name = WV_SOURCE_PROCESS_CONFINEMENT},
        {WV_SOURCE_PROGRAM_FILE, .answer_keeps = true},
        {.name = WV_SOURCE_REGISTRY_ENTRY},
        {WV_SOURCE_RUNDOWN, WV_IN_OWN_WORKER, .answer_keeps = true},
        {.name = WV_SOURCE_SERVICE_LIST},
        {WV_SOURCE_SERVICE_STARTUP, .answer_keeps = true},
        {WV_SOURCE_TASKS, WV_IN_OWN_WORKER, .answer_keeps = true},
        {.name = WV_SOURCE_TCP_STATISTICS},
        {WV_SOURCE_TCP_TABLE, .answer_keeps = true},
        {.name = WV_SOURCE_TEXTFILE},
        {.name = WV_SOURCE_TEXTFILE_LIST},
        {.name = WV_SOURCE_THREAD_DETAILS},
        {.name = WV_SOURCE_THREAD_SNAPSHOT},
        {WV_SOURCE_TLS_BINDINGS, .answer_keeps = true},
        {WV_SOURCE_VOLUME_LIST, .answer_keeps = true},
        {WV_SOURCE_VOLUME_MOUNT, .answer_keeps = true},
        {.name = WV_SOURCE_VOLUME_USAGE},
        IN_AGENT(SOURCE_ROW)};
    for (size_t i = 0; i < WV_COUNT_OF(sources); i++) {
        if (strcmp(sources[i].name, name) == 0) {
            return &sources[i];
        }
    }
    // The agent would take it for one that the platform lacks, and run without its answers.
    require(strcmp(name, counter_block.name) == 0, name);
    return &counter_block;
}

static wv_scheduler *scheduler_now(void) {
    wv_scheduler_set_time(spawner->scheduler, wv_sim.now.monotonic_ns);
    return spawner->scheduler;
}

static void forget(worker_process *process) {
    wv_worker *const worker = process->worker;
    (void)uv_timer_stop(&process->timer);
    wv_buffer_free(&process->data);
    wv_buffer_free(&process->pending.bytes);
    process->worker = NULL;
    process->is_stuck = false;
    wv_sim.workers--;
    wv_scheduler_on_exit(scheduler_now(), worker);
}

static void begin_request(worker_process *process, const wv_frame *request);

static void act(uv_timer_t *timer) {
    worker_process *const process = (worker_process *)timer;
    const wv_frame frame = process->next;
    if (frame.kind != 0) {
        wv_buffer delivered = process->data;
        process->data = (wv_buffer){0};
        wv_frame following;
        if (frame.kind == WV_FRAME_ANSWER &&
            wv_pending_frames_next(&process->pending, frame.answer.time.monotonic_ns, &following)) {
            begin_request(process, &following);
        }
        wv_scheduler_on_frame(scheduler_now(), process->worker, &frame);
        wv_buffer_free(&delivered);
    } else if (process->is_stuck && wv_sim.workers_linger) {
        (void)uv_timer_start(timer, act, LINGER_POLL_MS, 0);
        return;
    } else {
        forget(process);
    }
    spawner->on_event(spawner->context);
}

static void expect(worker_process *process, wv_frame next, uint64_t after_ms) {
    process->next = next;
    (void)uv_timer_start(&process->timer, act, after_ms, 0);
}

static void *start(void *context, wv_worker *worker, const char **problem) {
    (void)context;
    if (wv_sim.starts_fail) {
        *problem = "not enough memory";
        return NULL;
    }
    worker_process *const process =
        &processes[worker - wv_scheduler_pool(spawner->scheduler)->workers];
    process->worker = worker;
    wv_sim.starts++;
    wv_sim.workers++;
    expect(process, (wv_frame){.kind = WV_FRAME_READY}, START_MS);
    return process;
}

static void begin_request(worker_process *process, const wv_frame *request) {
    const wv_conduct conduct =
        wv_sim.conduct_of ? wv_sim.conduct_of(&request->request) : WV_ANSWERS;
    process->is_stuck = conduct == WV_HANGS;
    if (conduct == WV_HANGS || conduct == WV_CRASHES) {
        const wv_frame loaded = {.kind = WV_FRAME_MODULE, .module = "stuck.dll"};
        expect(process, conduct == WV_HANGS ? loaded : (wv_frame){0}, ANSWER_MS);
        return;
    }
    const uint32_t error = wv_sim_answer(&request->request, &process->data);
    const wv_frame reply = {
        .kind = WV_FRAME_ANSWER,
        .id = request->id,
        .answer = {.status = error ? WV_ANSWER_FAILED : WV_ANSWER_OK,
                   .error = error,
                   .time = wv_sim.now,
                   .data = process->data.data,
                   .size = process->data.size},
        .after.handles = conduct == WV_LEAKS ? WV_MAX_WORKER_HANDLES + 1 : 0,
    };
    const bool is_rundown = strcmp(request->request.source, WV_SOURCE_RUNDOWN) == 0;
    expect(process, reply, is_rundown ? RUNDOWN_MS : ANSWER_MS);
}

static bool send_requests(void *handle, const wv_frame *frames, size_t count) {
    worker_process *const process = handle;
    wv_pending_frames_fill(&process->pending, frames + 1, count - 1);
    begin_request(process, frames);
    return true;
}

// It does not pause. tests/support/simulation.c does.
static bool set_reading(void *process, bool is_on) {
    (void)process;
    return is_on;
}

static void kill_process(void *process) {
    expect(process, (wv_frame){0}, 1);
}

static void clean_up(void *context, const wv_source *source, const char *argument) {
    (void)context;
    source->clean_up(argument);
}

wv_launcher wv_sim_launcher(wv_spawner *of_agent) {
    spawner = of_agent;
    return (wv_launcher){NULL, start, send_requests, set_reading, kill_process, clean_up};
}

void wv_sim_abandon_workers(void) {
    for (size_t i = 0; i < WV_MAX_WORKERS; i++) {
        if (processes[i].worker) {
            forget(&processes[i]);
        }
    }
}

void wv_sim_start_thread(wv_thread_start *thread) {
    if (wv_sim.threads_hang) {
        require(hung_thread_count < WV_COUNT_OF(hung_threads), "threads pile up");
        hung_threads[hung_thread_count++] = thread;
    } else {
        thread->run(thread);
    }
}

int wv_sim_listen(uint16_t *port) {
    struct sockaddr_in address;
    socklen_t size = sizeof address;
    const int opened = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    require(uv_ip4_addr("127.0.0.1", *port, &address) == 0 &&
                bind(opened, (struct sockaddr *)&address, size) == 0 &&
                getsockname(opened, (struct sockaddr *)&address, &size) == 0,
            "cannot listen on loopback");
    *port = ntohs(address.sin_port);
    return opened;
}

static void receive(void) {
    char datagram[8192 + 1];
    for (ssize_t size = 0; (size = recv(receiver, datagram, sizeof datagram - 1, 0)) > 0;) {
        datagram[size] = '\0';
        for (char *line = datagram, *end = NULL; (end = strchr(line, '\n')); line = end + 1) {
            *end = '\0';
            mark_host_work(true);
            wv_sim.on_line(line);
            mark_host_work(false);
        }
    }
}

static void count_log_line(wv_log_level level, const char *message) {
    wv_sim.log_lines++;
    if (getenv("WINVITALS_TEST_LOG")) {
        wv_log_to_stderr(level, message);
    }
}

void wv_sim_open(uint32_t sites) {
    wv_sim = (wv_simulated_host){.now = {WV_HARNESS_START_MONOTONIC_NS, WV_HARNESS_START_UNIX_NS},
                                 .server = wv_fake_iis_open(),
                                 .has_job = true};
    wv_sim.server->host.pool_tags = 20;
    wv_sim.server->host.plain_services = 6;
    wv_fake_iis_populate(wv_sim.server, sites);
    wv_fake_iis_start(wv_sim.server, (wv_fake_launch){.image = "steady.exe"});
    const char *const objects[] = {"Orders", "Troubled"};
    for (size_t i = 0; i < WV_COUNT_OF(objects); i++) {
        wv_fake_instance *const instance =
            wv_fake_instance_add(wv_fake_object_add(wv_sim.server->counters, objects[i]), "steady");
        wv_fake_set(instance, "Level", 42);
        wv_fake_set_rate(instance, "Rate", 1000);
    }
    receiver = wv_sim_listen(&wv_sim.port);
    require(uv_loop_init(&wv_sim.loop) == 0, "cannot make a loop");
    for (size_t i = 0; i < WV_MAX_WORKERS; i++) {
        (void)uv_timer_init(&wv_sim.loop, &processes[i].timer);
    }
    wv_log_set_writer(count_log_line);
}

void wv_sim_close(void) {
    wv_sim_stop();
    for (size_t i = 0; i < WV_MAX_WORKERS; i++) {
        uv_close((uv_handle_t *)&processes[i].timer, NULL);
    }
    (void)uv_run(&wv_sim.loop, UV_RUN_NOWAIT);
    require(uv_loop_close(&wv_sim.loop) == 0, "the agent left a handle on the loop");
    (void)close(receiver);
    wv_fake_iis_close(wv_sim.server);
    wv_sim.server = NULL;
    wv_log_set_writer(wv_log_to_stderr);
}

wv_config *wv_sim_config(const char *format, ...) {
    char json[4096];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(json, sizeof json, format, values);
    va_end(values);
    for (char *quote = json; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
    wv_buffer problems = {0};
    mark_host_work(true);
    wv_config *const config = wv_config_parse(json, "test.json", wv_collectors, &problems);
    mark_host_work(false);
    require(config != NULL, wv_buffer_text(&problems));
    wv_buffer_free(&problems);
    return config;
}

static void on_stopped(void *context) {
    (void)context;
    wv_sim.agent = NULL;
}

bool wv_sim_start(wv_config *config) {
    const wv_agent_settings settings = {
        .is_service = true, .history_folder = wv_sim.history_folder, .on_stopped = on_stopped};
    wv_sim.agent = wv_agent_start(&wv_sim.loop, config, &settings);
    return wv_sim.agent != NULL;
}

// Where the loop would sleep, the clocks move on instead.
void wv_sim_run(uint64_t duration_ms) {
    while (!wv_sim.threads_hang && hung_thread_count > 0) {
        wv_sim_start_thread(hung_threads[--hung_thread_count]);
    }
    for (uint64_t left_ms = duration_ms; left_ms > 0;) {
        (void)uv_run(&wv_sim.loop, UV_RUN_NOWAIT);
        receive();
        const int sleep_ms = uv_backend_timeout(&wv_sim.loop);
        const uint64_t step_ms = sleep_ms < 0 || !uv_loop_alive(&wv_sim.loop)
                                     ? left_ms
                                     : wv_earlier((uint64_t)sleep_ms, left_ms);
        wv_sim.now.monotonic_ns += step_ms * WV_NS_PER_MS;
        wv_sim.now.unix_ns += step_ms * WV_NS_PER_MS;
        left_ms -= step_ms;
    }
}

void wv_sim_stop(void) {
    if (wv_sim.agent) {
        wv_agent_stop(wv_sim.agent);
    }
    wv_sim_run(WV_AGENT_STOP_MS + 1);
    require(!wv_sim.agent && wv_sim.workers == 0, "the agent did not stop in time");
}
