#include "agent/sample.h"

#include "agent/watch_tags.h"
#include "base/clock.h"
#include "base/sweep.h"
#include "base/text.h"
#include "history/vitals.h"

#include <stdlib.h>
#include <string.h>

// While some answers are outstanding, the plan sees those that have come at most this often.
#define REPLAN_NS (50 * WV_NS_PER_MS)

// The latest good answer to a request with a `max_age_ms`. It is marked with its expiry.
typedef struct old_answer {
    wv_answer answer;
    wv_buffer data;
    uint64_t sampled_ns;
} old_answer;

struct wv_shared_state {
    wv_answerer answerer;
    wv_host host;
    wv_faults faults;
    wv_map by_type;     // What wv_shared hands out.
    wv_map old_answers; // By wv_request_key.
    wv_recorder *recorder;
};

struct wv_sample {
    wv_sample_setup setup;
    wv_context context;
    wv_sample_result result;
    wv_waiter_set waiters;
    wv_buffer key;
    wv_watch_tags watch_tags;
    uint32_t plans;      // Those that had every answer so far, and asked for more.
    uint64_t planned_ns; // When it last planned.
    uint64_t paused_ns;  // The answerer's count when it began.
    bool is_collecting;
    bool has_every_answer; // When it began to collect.
    bool has_lost_values;
    bool is_failure_logged;
};

typedef struct message {
    char text[WV_MAX_LOG_MESSAGE];
} message;

typedef struct fault_key {
    char text[128];
} fault_key;

wv_shared_state *wv_shared_state_open(wv_answerer answerer, wv_host host) {
    wv_shared_state *const shared = calloc(1, sizeof *shared);
    if (shared) {
        shared->answerer = answerer;
        shared->host = host;
    }
    return shared;
}

void wv_shared_state_record_to(wv_shared_state *shared, wv_recorder *recorder) {
    shared->recorder = recorder;
}

void wv_shared_state_drop_owner(wv_shared_state *shared, const void *owner) {
    // Twice, since the first call keeps what a sample that was abandoned has raised.
    wv_faults_settle(&shared->faults, owner, 0);
    wv_faults_settle(&shared->faults, owner, 0);
}

const void *wv_shared_state_find(const wv_shared_state *shared, const wv_shared_type *type) {
    return wv_map_find(&shared->by_type, (const void *)&type, sizeof(const wv_shared_type *));
}

static void close_shared_value(void *state) {
    const wv_shared_type *type = NULL;
    memcpy((void *)&type, wv_map_key(state), sizeof(const wv_shared_type *));
    if (type->close) {
        type->close(state);
    }
}

static void free_old_answer(void *old) {
    wv_buffer_free(&((old_answer *)old)->data);
}

void wv_shared_state_close(wv_shared_state *shared) {
    if (shared) {
        wv_map_destroy(&shared->by_type, close_shared_value);
        wv_map_destroy(&shared->old_answers, free_old_answer);
        wv_faults_free(&shared->faults);
        free(shared);
    }
}

static const char *collector_of(const wv_sample *sample) {
    return sample->setup.settings->collector->name;
}

static fault_key key_of(const wv_sample *sample, const char *kind) {
    fault_key key;
    (void)snprintf(key.text, sizeof key.text, "%s %s", kind, collector_of(sample));
    return key;
}

void wv_fail(wv_sample *sample, const char *format, ...) {
    if (sample->result.failure[0]) {
        return;
    }
    message reason;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(reason.text, sizeof reason.text, format, values);
    va_end(values);
    wv_text_copy_printable(sample->result.failure, sizeof sample->result.failure,
                           reason.text[0] ? reason.text : "failed");
}

void wv_stand_by(wv_sample *sample) {
    sample->result.stands_by = true;
    sample->result.failure[0] = '\0';
}

void wv_warn(wv_sample *sample, const char *key, const char *format, ...) {
    message warning;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(warning.text, sizeof warning.text, format, values);
    va_end(values);
    wv_faults_raise(&sample->setup.shared->faults, sample->setup.owner, key, warning.text,
                    sample->context.time.monotonic_ns);
}

void wv_log_once(wv_sample *sample, wv_log_level level, const char *key, const char *format, ...) {
    message remark;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(remark.text, sizeof remark.text, format, values);
    va_end(values);
    wv_faults_say_once(&sample->setup.shared->faults, level, key, remark.text,
                       sample->context.time.monotonic_ns);
}

const wv_context *wv_sample_context(const wv_sample *sample) {
    return &sample->context;
}

const void *wv_options_of(const wv_sample *sample, const char *collector) {
    const wv_collector_config *const settings =
        wv_config_collector(sample->setup.config, collector);
    return settings ? settings->options : NULL;
}

bool wv_is_turned_on(const wv_sample *sample, const char *collector) {
    const wv_collector_config *const settings =
        wv_config_collector(sample->setup.config, collector);
    return settings && settings->enabled;
}

void *wv_shared(wv_sample *sample, const wv_shared_type *type) {
    void *const state = wv_map_obtain(&sample->setup.shared->by_type, (const void *)&type,
                                      sizeof(const wv_shared_type *), type->size);
    if (!state) {
        wv_fail_for_memory(sample);
    }
    return state;
}

void *wv_saved(wv_sample *sample, const wv_saved_type *type) {
    const wv_shared_state *const shared = sample->setup.shared;
    const size_t known = shared->by_type.count;
    void *const state = wv_shared(sample, type->shared);
    if (state && shared->recorder) {
        wv_recorder_keep_state(shared->recorder, type, state, shared->by_type.count > known);
    }
    return state;
}

bool wv_is_recording(const wv_sample *sample) {
    return sample->setup.shared->recorder != NULL;
}

// NULL in `plan`, which may run many times.
static wv_recorder *recorder_of(const wv_sample *sample) {
    return sample->is_collecting ? sample->setup.shared->recorder : NULL;
}

void wv_save_now(wv_sample *sample, const wv_saved_type *type) {
    if (recorder_of(sample)) {
        wv_recorder_hurry_state(recorder_of(sample), type);
    }
}

void wv_record_change(wv_sample *sample, const wv_history_change *change) {
    if (recorder_of(sample)) {
        wv_recorder_add_change(recorder_of(sample), sample->context.time, *change);
    }
}

void wv_record_incident(wv_sample *sample, const wv_history_incident *incident) {
    if (recorder_of(sample)) {
        wv_recorder_add_incident(recorder_of(sample), sample->context.time, *incident);
    }
}

void wv_record_figure(wv_sample *sample, const char *name, const char *instance, wv_value value) {
    if (recorder_of(sample)) {
        wv_recorder_add_figure(recorder_of(sample), name, instance, value);
    }
}

void wv_record_process(wv_sample *sample, const wv_process_reading *process) {
    if (recorder_of(sample)) {
        wv_recorder_add_process(recorder_of(sample), process);
    }
}

// Copies the old answer, since another sample may replace it. Returns whether it is fresh enough.
static bool take_old_answer(wv_sample *sample, wv_sample_request *asked) {
    const uint64_t now_ns = sample->context.time.monotonic_ns;
    const uint64_t max_age_ns = asked->max_age_ms * WV_NS_PER_MS;
    const old_answer *const old =
        wv_map_find(&sample->setup.shared->old_answers, sample->key.data, sample->key.size);
    if (!old || now_ns >= old->sampled_ns + 2 * max_age_ns) {
        return false;
    }
    wv_buffer_add(&asked->old_data, old->data.data, old->data.size);
    if (asked->old_data.failed) {
        return false;
    }
    asked->old_answer = old->answer;
    asked->old_answer.data = asked->old_data.data;
    return now_ns < old->sampled_ns + max_age_ns;
}

static void keep_answer(wv_sample *sample, const wv_sample_request *asked) {
    wv_map *const answers = &sample->setup.shared->old_answers;
    const uint64_t now_ns = sample->context.time.monotonic_ns;
    const wv_answer *const answer = &asked->waiter.answer;
    old_answer *const old = wv_map_mark(answers, wv_map_key(asked), wv_map_key_size(asked),
                                        sizeof *old, now_ns + 2 * asked->max_age_ms * WV_NS_PER_MS);
    if (!old) {
        return;
    }
    wv_buffer_clear(&old->data);
    wv_buffer_add(&old->data, answer->data, answer->size);
    old->answer = (wv_answer){.status = WV_ANSWER_OK, .time = answer->time, .size = answer->size};
    old->sampled_ns = now_ns;
    if (old->data.failed) {
        free_old_answer(old);
        wv_map_remove(answers, old);
    }
}

static const wv_answer *answer_of(const wv_sample_request *asked) {
    const wv_answer_status status = asked->waiter.answer.status;
    const bool is_settled =
        status == WV_ANSWER_OK || status == WV_ANSWER_FAILED || status == WV_ANSWER_UNSUPPORTED;
    return !is_settled && asked->old_answer.status == WV_ANSWER_OK ? &asked->old_answer
                                                                   : &asked->waiter.answer;
}

static bool add_request(wv_sample *sample, const wv_request *request, bool is_needed) {
    const wv_answerer *const answerer = &sample->setup.shared->answerer;
    const char *const subject = request->subject ? request->subject : "";
    const char *const object = request->counter_object ? request->counter_object : "";
    const size_t subject_size = strlen(subject) + 1;
    const size_t object_size = strlen(object) + 1;
    wv_sample_request *const asked =
        wv_map_obtain(&sample->result.requests, sample->key.data, sample->key.size,
                      sizeof *asked + subject_size + object_size);
    if (!asked) {
        return false;
    }
    asked->source = wv_map_key(asked);
    asked->argument = asked->source + strlen(asked->source) + 1;
    asked->subject = memcpy(asked->text, subject, subject_size);
    asked->counter_object = memcpy(asked->text + subject_size, object, object_size);
    asked->max_age_ms = request->max_age_ms;
    asked->is_needed = is_needed;
    asked->waiter.set = &sample->waiters;
    if (request->max_age_ms > 0 && take_old_answer(sample, asked)) {
        wv_waiter_answer(&asked->waiter, &asked->old_answer);
        return true;
    }
    asked->is_attached = answerer->attach(answerer->context, request, &asked->waiter);
    if (!asked->is_attached) {
        wv_buffer_free(&asked->old_data);
        wv_map_remove(&sample->result.requests, asked);
        return false;
    }
    sample->waiters.has_news |= asked->old_answer.status == WV_ANSWER_OK;
    return true;
}

// With an answer missing, the plan may not have come as far as this request.
static void report_unplanned(wv_sample *sample, const wv_request *request) {
    if (!sample->has_every_answer) {
        return;
    }
    if (sample->plans >= WV_MAX_PLAN_ROUNDS) {
        wv_fail(sample, "its plan still asked for more after %d rounds", WV_MAX_PLAN_ROUNDS);
        return;
    }
    message fault;
    (void)snprintf(fault.text, sizeof fault.text,
                   "collector %s asks for source %s in `collect` only, where nothing is fetched; "
                   "ask for it in `plan` too",
                   collector_of(sample), request->source);
    wv_log_once(sample, WV_LOG_WARNING, key_of(sample, "unplanned").text, "%s", fault.text);
    // Otherwise shared state may just have changed between its plan and now.
    if (sample->result.requests.count == 0) {
        wv_fail(sample, "%s", fault.text);
        sample->is_failure_logged = true;
    }
}

static const wv_answer *ask(wv_sample *sample, const wv_request *request, bool is_needed) {
    static const wv_answer pending = {.status = WV_ANSWER_PENDING};
    wv_buffer *const key = &sample->key;
    if (!wv_request_key(key, request->source, request->argument)) {
        wv_fail_for_memory(sample);
        return &pending;
    }
    wv_sample_request *const asked = wv_map_find(&sample->result.requests, key->data, key->size);
    if (asked) {
        asked->is_needed |= is_needed;
        return answer_of(asked);
    }
    if (sample->is_collecting) {
        report_unplanned(sample, request);
    } else if (sample->result.requests.count >= WV_MAX_REQUESTS_PER_SAMPLE ||
               key->size + (request->tuning ? strlen(request->tuning) : 0) > WV_MAX_REQUEST_TEXT) {
        wv_fail(sample, "a sample may make at most %d requests of %d bytes each",
                WV_MAX_REQUESTS_PER_SAMPLE, WV_MAX_REQUEST_TEXT);
    } else if (!add_request(sample, request, is_needed)) {
        wv_fail_for_memory(sample);
    }
    return &pending;
}

const wv_answer *wv_ask(wv_sample *sample, const wv_request *request) {
    return ask(sample, request, true);
}

const wv_answer *wv_ask_if_available(wv_sample *sample, const wv_request *request) {
    return ask(sample, request, false);
}

bool wv_wants(const wv_sample *sample, const wv_metric *metric) {
    return metric->detail <= sample->context.detail;
}

void wv_begin_group(wv_sample *sample, const char *name) {
    wv_batch_begin_group(&sample->result.batch, name);
}

wv_tags wv_hold_tags(wv_sample *sample, wv_tags tags) {
    return wv_batch_hold_tags(&sample->result.batch, tags);
}

const wv_metric *wv_hold_metric(wv_sample *sample, const wv_metric *metric) {
    return wv_batch_hold_metric(&sample->result.batch, metric);
}

void wv_emit(wv_sample *sample, const wv_metric *metric, wv_value value, wv_tags tags) {
    wv_emit_total(sample, metric, (wv_value){0}, value, tags);
}

void wv_emit_total(wv_sample *sample, const wv_metric *metric, wv_value total, wv_value increase,
                   wv_tags tags) {
    wv_batch *const batch = &sample->result.batch;
    if (!sample->is_collecting || sample->has_lost_values || !wv_wants(sample, metric)) {
        return;
    }
    if (tags.count > WV_MAX_SERIES_TAGS) {
        wv_fail(sample, "%s has more than %d tags", metric->name, WV_MAX_SERIES_TAGS);
        return;
    }
    const bool had_room = batch->refused == 0;
    wv_tag room[WV_MAX_SERIES_TAGS];
    if (!wv_watch_tags_add(&sample->watch_tags, &sample->context, &tags, room) ||
        !wv_batch_add_with_total(batch, metric, increase, total, tags)) {
        wv_fail_for_memory(sample);
        // The lost value may have been part of a sum, which would now be short.
        sample->has_lost_values = true;
        wv_batch_free(batch);
    } else if (had_room && batch->refused > 0) {
        wv_warn(sample, key_of(sample, "series of").text,
                "collector %s has more than %d series, and leaves out further instances",
                collector_of(sample), WV_MAX_SERIES_PER_SAMPLE);
    }
}

static uint64_t paused_ns(const wv_sample *sample) {
    const wv_answerer *const answerer = &sample->setup.shared->answerer;
    return answerer->paused_ns ? answerer->paused_ns(answerer->context) : 0;
}

static uint64_t shortest_interval_ms(const wv_sample_setup *setup) {
    uint64_t shortest_ms = setup->settings->interval_ms;
    for (size_t i = 0; !setup->is_command && i < setup->config->collector_count; i++) {
        const wv_collector_config *const each = &setup->config->collectors[i];
        shortest_ms = each->enabled ? wv_earlier(shortest_ms, each->interval_ms) : shortest_ms;
    }
    return shortest_ms;
}

wv_sample *wv_sample_begin(const wv_sample_setup *setup) {
    const wv_config *const config = setup->config;
    const wv_collector_config *const settings = setup->settings;
    wv_sample *const sample = malloc(sizeof *sample);
    if (!sample) {
        return NULL;
    }
    *sample = (wv_sample){
        .setup = *setup,
        .context = {.host = setup->shared->host,
                    .time = setup->time,
                    .interval_ms = settings->interval_ms,
                    .detail = settings->detail,
                    .options = settings->options,
                    .watch = config->watch,
                    .watch_count = config->watch_count,
                    .watch_is_default = config->watch_is_default,
                    .generation = setup->generation,
                    .collector = settings->collector->name,
                    .config_path = config->path},
        .result = {.config = config,
                   .settings = settings,
                   .began = setup->time,
                   .batch = {.unix_ns = setup->time.unix_ns,
                             .interval_ms = settings->interval_ms,
                             .collector = settings->collector->name,
                             .collector_tags = settings->tags}},
        .waiters = {.has_news = true,
                    .limits = {.round = setup->round,
                               .deadline_ns = setup->deadline_ns,
                               .interval_ms = settings->interval_ms,
                               .timeout_ms = settings->timeout_ms,
                               .shortest_interval_ms = shortest_interval_ms(setup)}},
    };
    sample->paused_ns = paused_ns(sample);
    if (!sample->context.host.name) {
        sample->context.host.name = config->hostname;
    }
    return sample;
}

// Plans on whatever has been answered. A slow answer must not hold up the requests that follow from
// the others, but planning after each of many would cost their number squared. Returns when to plan
// again, or UINT64_MAX.
static uint64_t plan(wv_sample *sample, uint64_t now_ns) {
    wv_waiter_set *const waiters = &sample->waiters;
    const uint64_t pause_ns =
        wv_earlier(REPLAN_NS, waiters->limits.interval_ms * WV_NS_PER_MS / 20);
    while (waiters->has_news && sample->plans < WV_MAX_PLAN_ROUNDS) {
        const bool is_partial = waiters->required > 0 && sample->planned_ns != now_ns;
        if (is_partial && now_ns - sample->planned_ns < pause_ns) {
            return sample->planned_ns + pause_ns;
        }
        const size_t known = sample->result.requests.count;
        waiters->has_news = false;
        sample->planned_ns = now_ns;
        sample->setup.settings->collector->plan(sample->setup.state, sample);
        sample->plans += !is_partial && sample->result.requests.count > known;
    }
    return UINT64_MAX;
}

static void stop_waiting(wv_sample *sample) {
    wv_shared_state *const shared = sample->setup.shared;
    sample->has_every_answer = true;
    for (wv_sample_request *each = wv_map_first(&sample->result.requests); each;
         each = wv_map_next(each)) {
        each->was_waiting = each->waiter.wait != WV_WAIT_OVER;
        if (each->was_waiting && shared->answerer.give_up) {
            shared->answerer.give_up(shared->answerer.context, &each->waiter);
        }
        const bool is_answered = each->waiter.answer.status == WV_ANSWER_OK;
        sample->has_every_answer &= is_answered;
        if (is_answered && each->is_attached && each->max_age_ms > 0) {
            keep_answer(sample, each);
        }
    }
    wv_map_sweep(&shared->old_answers, sample->context.time.monotonic_ns, 0, free_old_answer);
}

static void collect(wv_sample *sample, uint64_t now_ns) {
    const wv_sample_setup *const setup = &sample->setup;
    wv_sample_result *const result = &sample->result;
    wv_faults *const log = &setup->shared->faults;
    stop_waiting(sample);
    const wv_fault_context context = {setup->is_command ? NULL : log, setup->owner,
                                      collector_of(sample), sample->waiters.limits, now_ns};
    wv_request_faults found;
    wv_report_request_faults(&context, &result->requests, &found);
    if (found.failure[0]) {
        wv_fail(sample, "%s", found.failure);
    }
    sample->is_failure_logged = found.is_logged;
    result->is_late = found.is_late;
    result->has_leaked = found.has_leaked;

    sample->is_collecting = true;
    setup->settings->collector->collect(setup->state, sample);
    if (recorder_of(sample)) {
        wv_record_vitals(recorder_of(sample), &result->batch);
    }
    if (result->failure[0] && !setup->is_command) {
        message failure;
        (void)snprintf(failure.text, sizeof failure.text, "collector %s is down: %s",
                       collector_of(sample), result->failure);
        wv_faults_raise(log, setup->owner, key_of(sample, "collector").text,
                        sample->is_failure_logged ? NULL : failure.text, now_ns);
    }
    wv_faults_settle(log, setup->owner, now_ns);
}

uint64_t wv_sample_advance(wv_sample *sample, uint64_t now_ns, bool must_end) {
    const wv_sample_setup *const setup = &sample->setup;
    wv_waiter_set *const waiters = &sample->waiters;
    // Time in which the agent did not run is given back.
    const uint64_t lost_ns = paused_ns(sample) - sample->paused_ns;
    waiters->limits.deadline_ns = setup->deadline_ns + lost_ns;
    const uint64_t replan_ns = plan(sample, now_ns);
    const uint64_t allowed_ns = setup->deadline_ns - setup->time.monotonic_ns;
    const bool is_optional = waiters->required == 0 && !setup->is_command;
    const uint64_t until_ns =
        setup->time.monotonic_ns + lost_ns + (is_optional ? allowed_ns / 2 : allowed_ns);
    if (waiters->required + waiters->optional > 0 && now_ns < until_ns && !must_end) {
        return wv_earlier(until_ns, replan_ns);
    }
    collect(sample, now_ns);
    return 0;
}

wv_sample_result *wv_sample_result_of(wv_sample *sample) {
    return &sample->result;
}

void wv_sample_free(wv_sample *sample) {
    if (!sample) {
        return;
    }
    const wv_answerer *const answerer = &sample->setup.shared->answerer;
    for (wv_sample_request *each = wv_map_first(&sample->result.requests); each;
         each = wv_map_next(each)) {
        if (each->is_attached && answerer->detach) {
            answerer->detach(answerer->context, &each->waiter);
        }
        wv_buffer_free(&each->old_data);
    }
    wv_map_free(&sample->result.requests);
    wv_batch_free(&sample->result.batch);
    wv_buffer_free(&sample->key);
    wv_watch_tags_free(&sample->watch_tags);
    free(sample);
}
