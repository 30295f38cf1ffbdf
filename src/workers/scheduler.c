// Being slow, being late for a sample and being hung are three things. A slow request moves to
// another lane, a late one is left running, and only one that passes its timeout loses its worker.
#include "workers/scheduler.h"

#include "base/clock.h"
#include "workers/blame.h"
#include "workers/pipeline.h"
#include "workers/resident.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MIN_START_TIMEOUT_NS (30 * WV_NS_PER_SECOND)
// While a worker is busy the agent wakes this often, so that it notices when it was not running.
#define WATCH_NS (250 * WV_NS_PER_MS)
// To read what has gathered in a pipe. libuv runs timers first, however late they are.
#define CATCH_UP_NS (20 * WV_NS_PER_MS)

struct wv_scheduler {
    wv_requests table;
    wv_lanes lanes;
    wv_pool pool;
    wv_resident resident;
    uint64_t wake_ns;   // When it is due to run again, while a worker is busy.
    uint64_t retire_ns; // When to look for idle workers again, while others are busy.
    uint64_t paused_ns;
    uint64_t no_start_until_ns;
    char start_problem[160];
    wv_buffer fetched; // For the sources that run here, so that no tick needs fresh pages.
    bool is_stopped;
};

static void log_start(const wv_scheduled_request *asked) {
    wv_log(WV_LOG_DEBUG, "request %" PRIu64 ": %s %.120s", asked->id, asked->source->name,
           asked->argument);
}

static uint64_t budget_ms(const wv_scheduler *scheduler, const wv_scheduled_request *asked) {
    const uint64_t now_ns = scheduler->table.now_ns;
    const uint64_t left_ms = (wv_later(asked->limits.deadline_ns, now_ns) - now_ns) / WV_NS_PER_MS;
    // One that waits on purpose must be done before it is taken for hung.
    return asked->source->isolation == WV_IN_OWN_WORKER
               ? wv_earlier(left_ms, asked->limits.timeout_ms)
               : left_ms;
}

static void give_to(wv_scheduler *scheduler, wv_worker *worker, wv_scheduled_request *asked) {
    wv_lanes_note_start(&scheduler->lanes, asked);
    worker->request = asked;
    worker->family = asked->family;
    worker->family->workers++;
}

static void note_running(wv_worker *worker, uint64_t started_ns) {
    wv_scheduled_request *const asked = worker->request;
    wv_request_move(asked, WV_ON_SEND);
    asked->started_ns = started_ns;
    asked->is_cold = worker->warm_group != asked->source->group;
    worker->modules = 0;
    wv_buffer_clear(&worker->last_module);
    log_start(asked);
}

static void recall_pipeline(wv_scheduler *scheduler, wv_worker *worker) {
    wv_pipeline_recall(&worker->pipeline, &scheduler->lanes, &scheduler->table);
}

static wv_scheduled_request *take_from(wv_scheduler *scheduler, wv_worker *worker) {
    wv_scheduled_request *const asked = worker->request;
    worker->request = NULL;
    wv_lanes_note_end(&scheduler->lanes, asked);
    return asked;
}

// One failure to start answers for the whole queue, instead of one attempt for each request.
static void pause_starts(wv_scheduler *scheduler, const char *problem) {
    scheduler->no_start_until_ns =
        scheduler->table.now_ns +
        wv_earlier(scheduler->lanes.shortest_interval_ms * WV_NS_PER_MS / 4, WV_NS_PER_SECOND);
    (void)snprintf(scheduler->start_problem, sizeof scheduler->start_problem,
                   "no worker process could be started; %s", problem);
}

static void end_worker(wv_scheduler *scheduler, wv_worker *worker, wv_answer_status death) {
    wv_pool_end(&scheduler->pool, worker);
    recall_pipeline(scheduler, worker);
    if (!worker->request) {
        return;
    }
    wv_scheduled_request *const asked = take_from(scheduler, worker);
    const bool has_crashed = death == WV_ANSWER_CRASHED;
    if (asked->state == WV_STARTING) {
        pause_starts(scheduler,
                     has_crashed ? "it ended while starting" : "it did not start in time");
        wv_blame_note_refusal(&scheduler->table, asked, scheduler->start_problem);
        return;
    }
    wv_log(WV_LOG_DEBUG, "outcome %" PRIu64 ": %s, %" PRIu64 " ms", asked->id,
           has_crashed ? "its worker broke" : "its worker was ended",
           (scheduler->table.now_ns - asked->started_ns) / WV_NS_PER_MS);
    const wv_launcher *const launcher = &scheduler->pool.launcher;
    if (asked->source->clean_up) {
        launcher->clean_up(launcher->context, asked->source, asked->argument);
    }
    if (scheduler->is_stopped) {
        return;
    }
    if (!asked->is_overdue) {
        wv_lanes_note_setback(&scheduler->lanes, asked);
    }
    const bool is_pulse = wv_resident_is_pulse(asked);
    if (is_pulse) {
        wv_log(WV_LOG_WARNING,
               "the worker that holds the connections of source %s %s; the next sample starts "
               "another",
               asked->source->name, has_crashed ? "has crashed" : "has stalled, and was ended");
    }
    // An earlier request may have left the worker damaged, so this one gets a second chance.
    if (has_crashed && worker->answers > 0 && !is_pulse &&
        wv_lanes_add(&scheduler->lanes, asked, WV_ON_REQUEUE,
                     asked->lane == WV_LANE_RESIDENT ? WV_LANE_RESIDENT : WV_LANE_ALONE)) {
        wv_blame_end_doubt(asked);
        return;
    }
    asked->death = death;
    wv_blame_note_death(&scheduler->table, asked, wv_buffer_text(&worker->last_module));
}

static wv_frame frame_of(const wv_scheduler *scheduler, const wv_scheduled_request *asked,
                         uint64_t start_by_ns) {
    return (wv_frame){
        .kind = WV_FRAME_REQUEST,
        .id = asked->id,
        .request = {.source = asked->source->name,
                    .argument = asked->argument,
                    .tuning = wv_buffer_text(&asked->tuning)},
        .budget_ms = budget_ms(scheduler, asked),
        .start_by_ns = start_by_ns,
    };
}

static void send_request(wv_scheduler *scheduler, wv_worker *worker) {
    // A worker's first request goes alone: it loads DLLs, and a crash in it is its own fault.
    const uint64_t pause_ns = worker->answers > 0
                                  ? wv_pipeline_fill(&worker->pipeline, worker->request,
                                                     &scheduler->lanes, &scheduler->table)
                                  : 0;
    wv_frame frames[WV_MAX_PIPELINE];
    size_t count = 0;
    frames[count++] = frame_of(scheduler, worker->request, 0);
    for (const wv_scheduled_request *each = worker->pipeline.waiting; each;
         each = each->next_in_pipeline) {
        frames[count++] = frame_of(scheduler, each, worker->pipeline.until_ns);
    }
    const wv_launcher *const launcher = &scheduler->pool.launcher;
    if (!launcher->send(worker->process, frames, count)) {
        wv_pool_end(&scheduler->pool, worker);
        recall_pipeline(scheduler, worker);
        pause_starts(scheduler, "a request could not be sent to it");
        wv_blame_note_refusal(&scheduler->table, take_from(scheduler, worker),
                              scheduler->start_problem);
        return;
    }
    if (pause_ns > 0 && launcher->set_reading(worker->process, false)) {
        worker->pipeline.is_paused = true;
        worker->pipeline.heard_by_ns = scheduler->table.now_ns + pause_ns;
    }
    note_running(worker, scheduler->table.now_ns);
}

// After an answer whose own time is `answered_ns`, by which the worker has decided the same.
static void follow_pipeline(wv_scheduler *scheduler, wv_worker *worker, uint64_t answered_ns,
                            uint64_t ended_ns) {
    wv_pipeline *const pipeline = &worker->pipeline;
    const bool has_gone_on = answered_ns < pipeline->until_ns;
    if (has_gone_on && pipeline->was_recalled) {
        // The answer was read late, and the worker now runs what has been given to another.
        wv_pool_end(&scheduler->pool, worker);
    }
    if (has_gone_on && pipeline->waiting && !worker->is_ended) {
        give_to(scheduler, worker, pipeline->waiting);
        pipeline->waiting = pipeline->waiting->next_in_pipeline;
        note_running(worker, ended_ns);
    } else {
        recall_pipeline(scheduler, worker);
        *pipeline = (wv_pipeline){0};
    }
}

// Each request of a group runs another third party's code. Elsewhere a leak is the source's own.
static uint64_t account_of(const wv_scheduled_request *asked) {
    const size_t size = asked->source->group ? strlen(asked->argument) : 0;
    return wv_hash((uintptr_t)asked->source, asked->argument, size) | 1;
}

static void take_answer(wv_scheduler *scheduler, wv_worker *worker, const wv_frame *frame) {
    wv_scheduled_request *const asked = take_from(scheduler, worker);
    const wv_source_group *const group = asked->source->group;
    worker->family->workers--;
    worker->family = NULL;
    worker->answers++;
    worker->idle_since_ns = scheduler->table.now_ns;
    worker->interval_ms = asked->lane == WV_LANE_SLOW || asked->lane == WV_LANE_LONG
                              ? asked->limits.interval_ms
                              : scheduler->lanes.shortest_interval_ms;
    wv_answer answer = frame->answer;
    if (asked->source->isolation == WV_IN_OWN_WORKER) {
        wv_pool_end(&scheduler->pool, worker);
    } else {
        answer.has_leaked = wv_pool_charge(&scheduler->pool, worker, account_of(asked), frame);
    }
    // An answer in a pipeline may have lain unread.
    const uint64_t now_ns = scheduler->table.now_ns;
    const uint64_t ended_ns =
        worker->pipeline.until_ns != 0
            ? wv_earlier(wv_later(answer.time.monotonic_ns, asked->started_ns), now_ns)
            : now_ns;
    const uint64_t took_ns = ended_ns - asked->started_ns;
    wv_blame_end_doubt(asked);
    wv_lanes_learn_cost(asked, took_ns);
    wv_request_answer(&scheduler->table, asked, &answer, took_ns);
    if (group && asked->source == group->control_source &&
        (answer.status == WV_ANSWER_OK || wv_request_is_control(asked))) {
        worker->warm_group = group;
        wv_blame_note_answer(&scheduler->table, asked);
    }
    follow_pipeline(scheduler, worker, answer.time.monotonic_ns, ended_ns);
}

void wv_scheduler_on_frame(wv_scheduler *scheduler, wv_worker *worker, const wv_frame *frame) {
    const wv_scheduled_request *const asked = worker->request;
    const bool is_running = asked && asked->state == WV_RUNNING;
    if (frame->kind == WV_FRAME_READY && !worker->is_ready && asked) {
        worker->is_ready = true;
        scheduler->lanes.start_took_ns = scheduler->table.now_ns - worker->started_ns;
        send_request(scheduler, worker);
    } else if (frame->kind == WV_FRAME_ANSWER && is_running && frame->id == asked->id) {
        take_answer(scheduler, worker, frame);
    } else if (frame->kind == WV_FRAME_MODULE && is_running &&
               worker->modules++ < WV_MAX_MODULES_PER_FETCH) {
        wv_buffer_clear(&worker->last_module);
        wv_buffer_add_text(&worker->last_module, frame->module);
        worker->request->loaded_ns = scheduler->table.now_ns;
    } else {
        wv_scheduler_on_broken(scheduler, worker);
    }
}

void wv_scheduler_on_broken(wv_scheduler *scheduler, wv_worker *worker) {
    end_worker(scheduler, worker, WV_ANSWER_CRASHED);
}

void wv_scheduler_on_exit(wv_scheduler *scheduler, wv_worker *worker) {
    worker->is_ended = true;
    wv_scheduler_on_broken(scheduler, worker);
    if (worker->family) {
        worker->family->workers--;
    }
    wv_pool_forget(&scheduler->pool, worker);
}

static void postpone_limits(wv_scheduler *scheduler, uint64_t duration_ns) {
    for (size_t i = 0; i < WV_MAX_WORKERS; i++) {
        wv_worker *const worker = &scheduler->pool.workers[i];
        if (worker->request) {
            worker->started_ns += duration_ns;
            worker->request->started_ns += worker->request->state == WV_RUNNING ? duration_ns : 0;
        }
    }
}

void wv_scheduler_set_time(wv_scheduler *scheduler, uint64_t now_ns) {
    // Not from before it last ran: a request that it sent then would start in the future.
    const uint64_t due_ns = wv_later(scheduler->wake_ns, scheduler->table.now_ns);
    scheduler->table.now_ns = now_ns;
    if (now_ns > due_ns && now_ns - due_ns >= WATCH_NS) {
        // The machine was paused or starved, and the workers with it.
        postpone_limits(scheduler, now_ns - due_ns);
        scheduler->paused_ns += now_ns - due_ns;
    }
}

void wv_scheduler_resume(wv_scheduler *scheduler, uint64_t now_ns) {
    const uint64_t busy_ns = now_ns - scheduler->table.now_ns;
    scheduler->table.now_ns = now_ns;
    postpone_limits(scheduler, busy_ns);
    // Samples are given more time only if it took most of theirs, since they then miss their tick.
    if (busy_ns > scheduler->lanes.shortest_interval_ms * WV_NS_PER_MS / 2) {
        scheduler->paused_ns += busy_ns;
    }
}

static uint64_t timeout_at(const wv_worker *worker) {
    const wv_scheduled_request *const asked = worker->request;
    const uint64_t timeout_ns = asked->limits.timeout_ms * WV_NS_PER_MS;
    const uint64_t longest_ns =
        asked->lane == WV_LANE_RESIDENT ? WV_RESIDENT_TIMEOUT_MS * WV_NS_PER_MS : UINT64_MAX;
    return asked->state == WV_RUNNING
               ? asked->started_ns + wv_earlier(timeout_ns, longest_ns)
               : worker->started_ns + wv_later(timeout_ns, MIN_START_TIMEOUT_NS);
}

static void end_pause(wv_scheduler *scheduler, wv_worker *worker) {
    worker->pipeline.is_paused = false;
    worker->pipeline.heard_by_ns = scheduler->table.now_ns + CATCH_UP_NS;
    if (!scheduler->pool.launcher.set_reading(worker->process, true)) {
        end_worker(scheduler, worker, WV_ANSWER_CRASHED);
    }
}

static void enforce_limits(wv_scheduler *scheduler, wv_worker *worker) {
    if (scheduler->table.now_ns < worker->pipeline.heard_by_ns) {
        return;
    }
    if (worker->pipeline.is_paused) {
        end_pause(scheduler, worker);
        return;
    }
    if (scheduler->table.now_ns >= timeout_at(worker)) {
        end_worker(scheduler, worker, WV_ANSWER_HUNG);
        return;
    }
    if (scheduler->table.now_ns >= wv_lanes_overdue_at(&scheduler->lanes, worker->request)) {
        recall_pipeline(scheduler, worker);
        wv_lanes_note_overdue(&scheduler->lanes, worker->request);
        wv_blame_note_overdue(&scheduler->table, worker->request,
                              wv_buffer_text(&worker->last_module));
        if (scheduler->pool.reserved == worker) {
            scheduler->pool.reserved = NULL;
        }
    }
    wv_request_review_all(&scheduler->table, worker->request);
}

static uint64_t next_limit(const wv_scheduler *scheduler, const wv_worker *worker) {
    if (scheduler->table.now_ns < worker->pipeline.heard_by_ns) {
        return worker->pipeline.heard_by_ns;
    }
    const wv_scheduled_request *const asked = worker->request;
    uint64_t limit_ns =
        wv_earlier(timeout_at(worker), wv_lanes_overdue_at(&scheduler->lanes, asked));
    for (const wv_waiter *waiter = asked->waiters; waiter; waiter = waiter->next) {
        if (asked->state == WV_RUNNING && asked->backoff.failures == 0 &&
            waiter->wait != WV_WAIT_OVER) {
            limit_ns = wv_earlier(limit_ns, asked->started_ns +
                                                waiter->set->limits.timeout_ms * WV_NS_PER_MS);
        }
    }
    return wv_earlier(limit_ns, scheduler->table.now_ns + WATCH_NS);
}

static wv_worker *find_worker(wv_scheduler *scheduler, wv_lane id) {
    wv_pool *const pool = &scheduler->pool;
    if (id == WV_LANE_RESIDENT && pool->resident) {
        return pool->resident;
    }
    wv_worker *worker =
        wv_lane_needs_new_worker(id) ? NULL : wv_pool_idle_worker(pool, id == WV_LANE_QUICK);
    if (!worker && scheduler->table.now_ns >= scheduler->no_start_until_ns) {
        const char *problem = "";
        worker = wv_pool_start(pool, id == WV_LANE_RESIDENT, scheduler->table.now_ns, &problem);
        if (!worker) {
            pause_starts(scheduler, problem);
        }
    }
    if (id == WV_LANE_QUICK && !pool->reserved) {
        pool->reserved = worker;
    } else if (id == WV_LANE_RESIDENT) {
        pool->resident = worker;
    }
    return worker;
}

// Returns whether it took a request off the queue.
static bool dispatch_one(wv_scheduler *scheduler, wv_lane id) {
    wv_scheduled_request *const asked = wv_lanes_next(&scheduler->lanes, id, &scheduler->table);
    wv_worker *const worker = asked ? find_worker(scheduler, id) : NULL;
    if (!asked || (!worker && wv_lanes_will_free_worker(&scheduler->lanes, id))) {
        return false;
    }
    wv_lanes_take(&scheduler->lanes, asked);
    if (!worker) {
        wv_blame_note_refusal(&scheduler->table, asked, scheduler->start_problem);
        return true;
    }
    wv_request_move(asked, WV_ON_ASSIGN);
    give_to(scheduler, worker, asked);
    if (worker->is_ready) {
        send_request(scheduler, worker);
    }
    return true;
}

uint64_t wv_scheduler_advance(wv_scheduler *scheduler) {
    wv_worker *const workers = scheduler->pool.workers;
    for (wv_worker *worker = workers; worker < workers + WV_MAX_WORKERS; worker++) {
        if (worker->request) {
            enforce_limits(scheduler, worker);
        }
    }
    uint64_t wake_ns = wv_blame_advance(&scheduler->table, &scheduler->lanes);
    wake_ns = wv_earlier(wake_ns, wv_resident_advance(&scheduler->resident, &scheduler->pool,
                                                      &scheduler->table, &scheduler->lanes));
    for (wv_lane id = 0; id < WV_LANE_COUNT; id++) {
        while (dispatch_one(scheduler, id)) {
        }
    }
    scheduler->wake_ns = UINT64_MAX;
    for (const wv_worker *worker = workers; worker < workers + WV_MAX_WORKERS; worker++) {
        if (worker->request) {
            wake_ns = scheduler->wake_ns = wv_earlier(wake_ns, next_limit(scheduler, worker));
        }
    }
    if (scheduler->wake_ns == UINT64_MAX || scheduler->table.now_ns >= scheduler->retire_ns) {
        const uint64_t due_ns = wv_pool_retire(&scheduler->pool, scheduler->table.now_ns);
        scheduler->retire_ns = wv_earlier(due_ns, scheduler->table.now_ns + WV_NS_PER_SECOND);
        wake_ns = wv_earlier(wake_ns, due_ns);
    }
    const bool has_news = scheduler->table.has_news;
    scheduler->table.has_news = false;
    return has_news ? 0 : wake_ns;
}

static void fetch_here(wv_scheduler *scheduler, wv_scheduled_request *asked) {
    wv_buffer_clear(&scheduler->fetched);
    wv_fetch fetch = {
        .data = scheduler->fetched,
        .argument = asked->argument,
        .tuning = wv_buffer_text(&asked->tuning),
        .budget_ms = budget_ms(scheduler, asked),
    };
    asked->id = ++scheduler->lanes.fetches;
    log_start(asked);
    const wv_answer answer = wv_source_fetch(asked->source, &fetch);
    wv_request_answer(&scheduler->table, asked, &answer,
                      wv_later(answer.time.monotonic_ns, scheduler->table.now_ns) -
                          scheduler->table.now_ns);
    if (fetch.data.capacity > WV_MAX_KEPT_FETCH) {
        wv_buffer_free(&fetch.data);
    }
    scheduler->fetched = fetch.data;
}

static bool set_tuning(wv_scheduled_request *asked, const char *tuning) {
    wv_buffer_clear(&asked->tuning);
    if (tuning && *tuning) {
        wv_buffer_add_text(&asked->tuning, tuning);
    }
    return !asked->tuning.failed;
}

static bool attach(void *context, const wv_request *wanted, wv_waiter *waiter) {
    wv_scheduler *const scheduler = context;
    wv_requests *const table = &scheduler->table;
    wv_lanes *const lanes = &scheduler->lanes;
    const wv_source *const source = wv_source_find(wanted->source);
    if (!source) {
        wv_waiter_answer(waiter, &(wv_answer){.status = WV_ANSWER_UNSUPPORTED});
        return true;
    }
    wv_scheduled_request *const asked = wv_requests_obtain(table, source, wanted->argument);
    if (!asked) {
        return false;
    }
    lanes->shortest_interval_ms = waiter->set->limits.shortest_interval_ms;
    if (asked->family->is_down) {
        wv_blame_run_control(table, lanes, asked->family);
    }
    if (source->isolation == WV_IN_RESIDENT_WORKER) {
        scheduler->resident = (wv_resident){source, waiter->set->limits.interval_ms, table->now_ns};
    }
    const bool must_fetch = wv_request_prepare(table, asked, &waiter->set->limits);
    const bool is_here = source->isolation == WV_IN_AGENT;
    if (must_fetch &&
        (!set_tuning(asked, wanted->tuning) ||
         (!is_here && !wv_lanes_add(lanes, asked, WV_ON_WANT, wv_lanes_choose(lanes, asked))))) {
        return false;
    }
    wv_request_attach(asked, waiter);
    if (must_fetch && is_here) {
        fetch_here(scheduler, asked);
    }
    wv_request_review(table, waiter, false);
    return true;
}

static void give_up(void *context, wv_waiter *waiter) {
    wv_request_review(&((wv_scheduler *)context)->table, waiter, true);
}

static void detach(void *context, wv_waiter *waiter) {
    (void)context;
    wv_request_detach(waiter);
}

static uint64_t paused_ns(void *context) {
    return ((const wv_scheduler *)context)->paused_ns;
}

wv_answerer wv_scheduler_answerer(wv_scheduler *scheduler) {
    return (wv_answerer){scheduler, attach, give_up, detach, paused_ns};
}

wv_scheduler *wv_scheduler_open(const wv_launcher *launcher) {
    wv_scheduler *const scheduler = calloc(1, sizeof *scheduler);
    if (scheduler) {
        scheduler->pool.launcher = *launcher;
        scheduler->wake_ns = UINT64_MAX;
    }
    return scheduler;
}

void wv_scheduler_sweep(wv_scheduler *scheduler, uint64_t oldest_round) {
    if (wv_requests_sweep(&scheduler->table, oldest_round)) {
        wv_lanes_refill(&scheduler->lanes, &scheduler->table);
    }
}

const wv_pool *wv_scheduler_pool(const wv_scheduler *scheduler) {
    return &scheduler->pool;
}

size_t wv_scheduler_request_count(const wv_scheduler *scheduler) {
    return scheduler->table.by_key.count;
}

void wv_scheduler_stop(wv_scheduler *scheduler) {
    scheduler->is_stopped = true;
    for (size_t i = 0; i < WV_MAX_WORKERS; i++) {
        if (scheduler->pool.workers[i].process) {
            end_worker(scheduler, &scheduler->pool.workers[i], WV_ANSWER_HUNG);
        }
    }
}

void wv_scheduler_close(wv_scheduler *scheduler) {
    wv_requests_free(&scheduler->table);
    wv_lanes_free(&scheduler->lanes);
    wv_buffer_free(&scheduler->fetched);
    free(scheduler);
}
