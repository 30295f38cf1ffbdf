#include "support/harness.h"

#include "agent/sampler.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COLLECTORS = 64 };

typedef struct scripted_answer {
    wv_answer answer;
    wv_buffer data;
} scripted_answer;

struct wv_harness {
    wv_sampler *sampler;
    wv_instant now;
    uint64_t answer_delay_ns;
    uint64_t round;
    wv_map fixed;
    wv_map fetched; // In this tick.
    wv_harness_script *script;
    void *script_context;
    wv_buffer key;
    wv_batch batches[MAX_COLLECTORS + 1]; // The last holds the health of counter objects.
    wv_recorder *recorder;
    wv_buffer recorded;
    wv_map saved; // From a state's name to a wv_buffer.
    wv_history *history;
    bool is_service;
};

// The log has one writer for the whole program.
static wv_buffer log_text;

static const char any_argument[] = "\1any";

static void keep_log(wv_log_level level, const char *message) {
    wv_buffer_printf(&log_text, "%s: %s\n", wv_log_level_names[level], message);
}

static scripted_answer *find_fixed(wv_harness *harness, const char *source, const char *argument) {
    return wv_request_key(&harness->key, source, argument)
               ? wv_map_find(&harness->fixed, harness->key.data, harness->key.size)
               : NULL;
}

static void fetch(wv_harness *harness, const wv_request *request, scripted_answer *result) {
    const scripted_answer *fixed = find_fixed(harness, request->source, request->argument);
    fixed = fixed ? fixed : find_fixed(harness, request->source, any_argument);
    wv_answer *const answer = &result->answer;
    answer->status = WV_ANSWER_UNSUPPORTED;
    if (fixed) {
        *answer = fixed->answer;
        wv_buffer_add(&result->data, fixed->data.data, fixed->data.size);
    } else if (harness->script) {
        wv_request whole = *request;
        whole.argument = whole.argument ? whole.argument : "";
        answer->status =
            harness->script(harness->script_context, &whole, &result->data, &answer->error);
    }
    if (result->data.failed || harness->key.failed) {
        *answer = (wv_answer){.status = WV_ANSWER_FAILED, .error = 8};
    } else {
        answer->data = result->data.data;
        answer->size = result->data.size;
    }
    answer->time = (wv_instant){harness->now.monotonic_ns + harness->answer_delay_ns,
                                harness->now.unix_ns + harness->answer_delay_ns};
    harness->answer_delay_ns = 0;
}

static bool attach(void *context, const wv_request *request, wv_waiter *waiter) {
    wv_harness *const harness = context;
    const size_t known = harness->fetched.count;
    scripted_answer *const scripted =
        wv_request_key(&harness->key, request->source, request->argument)
            ? wv_map_obtain(&harness->fetched, harness->key.data, harness->key.size,
                            sizeof *scripted)
            : NULL;
    if (!scripted) {
        return false;
    }
    if (harness->fetched.count > known) {
        fetch(harness, request, scripted);
    }
    if (scripted->answer.status != WV_ANSWER_PENDING) {
        wv_waiter_answer(waiter, &scripted->answer);
    } else {
        const bool is_optional = scripted->answer.error == WV_HARNESS_SLOW_BY_NATURE;
        wv_waiter_wait(waiter, is_optional ? WV_WAIT_OPTIONAL : WV_WAIT_REQUIRED);
    }
    return true;
}

static void keep_batch(void *context, wv_sample_result *sample) {
    wv_harness *const harness = context;
    harness->batches[sample->settings - sample->config->collectors] = sample->batch;
    sample->batch = (wv_batch){0};
}

static wv_config *parse(const char *config_json, const wv_collector *const *collectors) {
    wv_buffer problems = {0};
    wv_config *const config = wv_config_parse(config_json, "harness.json", collectors, &problems);
    if (!config) {
        (void)fprintf(stderr, "%s", wv_buffer_text(&problems));
        abort();
    }
    wv_buffer_free(&problems);
    return config;
}

static void start_sampler(wv_harness *harness, wv_config *config) {
    const wv_sampler_setup setup = {
        .answerer = {.context = harness, .attach = attach},
        .host = {"test-host", WV_HARNESS_AGENT_PID, harness->is_service},
        .on_sample = keep_batch,
        .context = harness,
    };
    harness->sampler = wv_sampler_open(config, &setup);
    if (!harness->sampler) {
        abort();
    }
}

wv_harness *wv_harness_open(const char *config_json, const wv_collector *const *collectors) {
    wv_harness *const harness = calloc(1, sizeof *harness);
    if (!harness) {
        abort();
    }
    start_sampler(harness, parse(config_json, collectors));
    harness->now = (wv_instant){WV_HARNESS_START_MONOTONIC_NS, WV_HARNESS_START_UNIX_NS};
    wv_buffer_free(&log_text);
    wv_log_set_writer(keep_log);
    return harness;
}

static wv_config *parse_again(const wv_harness *harness, const char *config_json) {
    const wv_collector *collectors[MAX_COLLECTORS + 1] = {NULL};
    for (size_t i = 0; i < wv_sampler_config(harness->sampler)->collector_count; i++) {
        collectors[i] = wv_sampler_config(harness->sampler)->collectors[i].collector;
    }
    return parse(config_json, collectors);
}

void wv_harness_reload(wv_harness *harness, const char *config_json) {
    if (!wv_sampler_reload(harness->sampler, parse_again(harness, config_json), NULL)) {
        abort();
    }
}

static void keep_records(void *context, const uint8_t *records, size_t size) {
    wv_buffer_add(&((wv_harness *)context)->recorded, records, size);
}

static void keep_state(void *context, const char *name, const uint8_t *record, size_t size) {
    wv_buffer *const saved =
        wv_map_obtain(&((wv_harness *)context)->saved, name, strlen(name), sizeof *saved);
    if (saved) {
        wv_buffer_clear(saved);
        wv_buffer_add(saved, record, size);
    }
}

void wv_harness_keep_history(wv_harness *harness) {
    wv_recorder_close(harness->recorder);
    harness->recorder = wv_recorder_open(&(wv_recorder_output){keep_records, keep_state, harness});
    if (!harness->recorder) {
        abort();
    }
    for (const wv_buffer *each = wv_map_first(&harness->saved); each; each = wv_map_next(each)) {
        wv_recorder_offer_state(harness->recorder, wv_map_key(each), each->data, each->size);
    }
    wv_sampler_record_to(harness->sampler, harness->recorder);
}

const wv_history *wv_harness_history(wv_harness *harness) {
    wv_history_free(harness->history);
    harness->history =
        wv_history_parse(harness->recorded.data, harness->recorded.size, WV_ALL_HISTORY);
    return harness->history;
}

static void advance_recorder(wv_harness *harness) {
    if (harness->recorder) {
        (void)wv_recorder_advance(harness->recorder, harness->now);
    }
}

static void free_answers(wv_map *answers) {
    for (scripted_answer *each = wv_map_first(answers); each; each = wv_map_next(each)) {
        wv_buffer_free(&each->data);
    }
    wv_map_free(answers);
}

static void forget_tick(wv_harness *harness) {
    free_answers(&harness->fetched);
    for (size_t i = 0; i < WV_COUNT_OF(harness->batches); i++) {
        // Most were never used, and the benchmarks would count the time.
        if (harness->batches[i].key.data || harness->batches[i].memory.newest) {
            wv_batch_free(&harness->batches[i]);
        }
    }
}

void wv_harness_restart(wv_harness *harness, const char *config_json, bool is_killed) {
    wv_config *const config = parse_again(harness, config_json);
    forget_tick(harness);
    if (harness->recorder && !is_killed) {
        wv_recorder_flush(harness->recorder, harness->now);
    }
    wv_sampler_close(harness->sampler);
    start_sampler(harness, config);
    if (harness->recorder) {
        wv_harness_keep_history(harness);
    }
}

void wv_harness_restart_as_service(wv_harness *harness, const char *config_json) {
    harness->is_service = true;
    wv_harness_restart(harness, config_json, false);
}

void wv_harness_close(wv_harness *harness) {
    forget_tick(harness);
    wv_recorder_close(harness->recorder);
    wv_buffer_free(&harness->recorded);
    for (wv_buffer *each = wv_map_first(&harness->saved); each; each = wv_map_next(each)) {
        wv_buffer_free(each);
    }
    wv_map_free(&harness->saved);
    wv_history_free(harness->history);
    wv_sampler_close(harness->sampler);
    free_answers(&harness->fixed);
    wv_buffer_free(&harness->key);
    free(harness);
    wv_log_set_writer(wv_log_to_stderr);
    wv_buffer_free(&log_text);
}

static scripted_answer *fix(wv_harness *harness, const char *source, const char *argument) {
    (void)wv_request_key(&harness->key, source, argument ? argument : any_argument);
    scripted_answer *const fixed =
        wv_map_obtain(&harness->fixed, harness->key.data, harness->key.size, sizeof *fixed);
    if (!fixed) {
        abort();
    }
    wv_buffer_clear(&fixed->data);
    return fixed;
}

void wv_harness_answer(wv_harness *harness, const char *source, const char *argument,
                       const void *data, size_t size) {
    scripted_answer *const fixed = fix(harness, source, argument);
    fixed->answer = (wv_answer){.status = WV_ANSWER_OK};
    wv_buffer_add(&fixed->data, data, size);
}

void wv_harness_refuse(wv_harness *harness, const char *source, const char *argument,
                       wv_answer_status status, uint32_t error) {
    scripted_answer *const fixed = fix(harness, source, argument);
    fixed->answer = (wv_answer){.status = status, .error = error};
    if (status == WV_ANSWER_BLOCKED) {
        wv_buffer_add_text(&fixed->data, "every request is blocked");
    }
}

void wv_harness_set_script(wv_harness *harness, wv_harness_script *script, void *context) {
    harness->script = script;
    harness->script_context = context;
}

void wv_harness_tick(wv_harness *harness, uint64_t elapsed_ms) {
    forget_tick(harness);
    harness->now.monotonic_ns += elapsed_ms * WV_NS_PER_MS;
    harness->now.unix_ns += elapsed_ms * WV_NS_PER_MS;
    harness->round++;
    advance_recorder(harness);
    for (size_t i = 0; i < wv_sampler_config(harness->sampler)->collector_count; i++) {
        wv_sampler_begin(harness->sampler, &wv_sampler_config(harness->sampler)->collectors[i],
                         harness->round, harness->now, harness->now.monotonic_ns);
    }
    (void)wv_sampler_advance(harness->sampler, harness->now.monotonic_ns, true);
    advance_recorder(harness);
    wv_sampler_add_counter_health(harness->sampler, &harness->batches[MAX_COLLECTORS],
                                  harness->now.monotonic_ns);
}

wv_instant wv_harness_now(const wv_harness *harness) {
    return harness->now;
}

void wv_harness_shift_time_of_day(wv_harness *harness, int64_t seconds) {
    harness->now.unix_ns += (uint64_t)seconds * WV_NS_PER_SECOND;
}

void wv_harness_delay_answer(wv_harness *harness, uint64_t delay_ms) {
    harness->answer_delay_ns = delay_ms * WV_NS_PER_MS;
}

// Values may hold commas, so this looks for each tag in the list rather than splitting it.
static bool has_tags(const wv_point *point, const char *tags) {
    char list[2048];
    (void)snprintf(list, sizeof list, ",%s,", tags);
    size_t length = 0;
    for (size_t i = 0; i < point->tags.count; i++) {
        char tag[1024];
        const wv_tag *const item = &point->tags.items[i];
        (void)snprintf(tag, sizeof tag, ",%s:%s,", item->key, item->value);
        if (!strstr(list, tag)) {
            return false;
        }
        length += strlen(tag) - 2 + (i > 0);
    }
    return length == strlen(tags);
}

static const wv_point *find(const wv_harness *harness, const char *name, const char *tags,
                            bool is_check) {
    for (size_t i = 0; i < WV_COUNT_OF(harness->batches); i++) {
        for (const wv_point *p = wv_batch_first(&harness->batches[i]); p; p = wv_batch_next(p)) {
            if ((p->type == WV_CHECK) == is_check && strcmp(p->name, name) == 0 &&
                has_tags(p, tags)) {
                return p;
            }
        }
    }
    return NULL;
}

const wv_point *wv_harness_find(const wv_harness *harness, const char *name, const char *tags) {
    return find(harness, name, tags, false);
}

static double value_of(const wv_point *point) {
    return point ? wv_value_as_real(point->value) : (double)NAN;
}

double wv_harness_value(const wv_harness *harness, const char *name, const char *tags) {
    return value_of(find(harness, name, tags, false));
}

double wv_harness_check(const wv_harness *harness, const char *name, const char *tags) {
    return value_of(find(harness, name, tags, true));
}

size_t wv_harness_count(const wv_harness *harness, const char *name_pattern) {
    size_t count = 0;
    for (size_t i = 0; i < WV_COUNT_OF(harness->batches); i++) {
        for (const wv_point *p = wv_batch_first(&harness->batches[i]); p; p = wv_batch_next(p)) {
            count += p->type != WV_CHECK && wv_text_matches(name_pattern, p->name);
        }
    }
    return count;
}

static size_t position_of(const wv_harness *harness, const char *collector) {
    for (size_t i = 0; i < wv_sampler_config(harness->sampler)->collector_count; i++) {
        if (strcmp(wv_sampler_config(harness->sampler)->collectors[i].collector->name, collector) ==
            0) {
            return i;
        }
    }
    abort();
}

const wv_batch *wv_harness_batch(const wv_harness *harness, const char *collector) {
    return &harness->batches[position_of(harness, collector)];
}

bool wv_harness_stands_by(const wv_harness *harness, const char *collector) {
    return wv_sampler_health(harness->sampler, collector)->stands_by;
}

bool wv_harness_is_up(const wv_harness *harness, const char *collector) {
    return wv_sampler_health(harness->sampler, collector)->is_up;
}

size_t wv_harness_count_health(wv_harness *harness, const char *collector) {
    wv_batch health = {.is_health = true};
    wv_sampler_add_health(harness->sampler, &health);
    size_t count = 0;
    for (const wv_point *p = wv_batch_first(&health); p; p = wv_batch_next(p)) {
        count += !collector || strcmp(p->tags.items[0].value, collector) == 0;
    }
    wv_batch_free(&health);
    return count;
}

size_t wv_harness_fetches(const wv_harness *harness, const char *source) {
    size_t count = 0;
    for (const void *each = wv_map_first(&harness->fetched); each; each = wv_map_next(each)) {
        count += strcmp(wv_map_key(each), source) == 0;
    }
    return count;
}

const char *wv_harness_log(const wv_harness *harness) {
    (void)harness;
    return wv_buffer_text(&log_text);
}

size_t wv_harness_log_count(const wv_harness *harness, const char *text) {
    size_t count = 0;
    const char *found = strstr(wv_harness_log(harness), text);
    for (; found && *found; found = strstr(strchr(found, '\n') + 1, text)) {
        count++;
    }
    return count;
}
