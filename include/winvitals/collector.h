// The collector contract. A collector turns answers into metrics: it never waits, reads no clock
// and calls no operating system, which is why a capture replays anywhere.
#ifndef WINVITALS_COLLECTOR_H
#define WINVITALS_COLLECTOR_H

#include "winvitals/log.h"
#include "winvitals/metric.h"
#include "winvitals/option.h"
#include "winvitals/request.h"

// One run of one collector. Whatever it hands out is valid until `collect` returns.
typedef struct wv_sample wv_sample;

typedef void wv_sample_step(void *state, wv_sample *sample);

typedef struct wv_collector {
    const char *name;
    const char *help;
    uint64_t min_default_interval_ms; // For a costly collector: its default interval is no shorter.
    const wv_record_type *options;    // Its own, beside those that every collector has; or NULL.
    const wv_metric_table *metrics;   // Ends with a zeroed row.
    size_t state_size;                // The state starts zeroed.
    // Optional. `options` stays valid until `close`. Returns false when out of memory.
    bool (*open)(void *state, const void *options);
    // Asks for what it needs, given the answers so far. Runs again as they arrive, until it asks
    // for nothing new, so it must do no harm when repeated.
    wv_sample_step *plan;
    // Runs once, when everything is answered or time is up, and emits from what came.
    wv_sample_step *collect;
    // Optional. Also runs after `open` failed.
    void (*close)(void *state);
    bool is_off_by_default;   // It runs only if the config names it under `collectors`.
    bool has_brief_health;    // At `basic` detail, its health is only `up` until something fails.
    const struct wv_set *set; // For a collector that is only data (winvitals/set.h); or NULL.
} wv_collector;

// One entry of the config's `watch`. Keys that were not given are NULL.
typedef struct wv_watch {
    const char *label;
    const char *name;
    const char *service;
    const char *command_line;
    wv_tags tags; // wv_emit adds them to the series with this entry's `process_name`.
} wv_watch;

// The running agent; in a replay, the one that made the capture.
typedef struct wv_host {
    const char *name;
    uint32_t agent_pid;
    bool is_service;
    bool is_brief; // It ends after a second or two, as `once` does.
} wv_host;

typedef struct wv_context {
    wv_host host;
    wv_instant time;      // When this sample began. For rates, use the time of an answer.
    uint64_t interval_ms; // This collector's.
    wv_detail detail;     // This collector's.
    const void *options;  // This collector's.
    const wv_watch *watch;
    size_t watch_count;
    bool watch_is_default;   // The config has no `watch`: the list is `w3wp` and the agent's name.
    uint32_t generation;     // Starts at 1, and rises with each reload.
    const char *collector;   // This collector's name.
    const char *config_path; // NULL without a main file. A replay has another.
} wv_context;

const wv_context *wv_sample_context(const wv_sample *sample);

// Another collector's options, even if it is turned off; NULL if there is no such collector.
const void *wv_options_of(const wv_sample *sample, const char *collector);

// Whether another collector runs.
bool wv_is_turned_on(const wv_sample *sample, const char *collector);

enum { WV_MAX_PLAN_ROUNDS = 12, WV_MAX_REQUESTS_PER_SAMPLE = 20000 };

// Never NULL. In `plan`, a new request is started; in `collect`, it is only looked up. An answer
// that is late, hung, crashed or blocked marks the collector down and is logged, without its help.
const wv_answer *wv_ask(wv_sample *sample, const wv_request *request);

// The same, for what the collector can do without: an answer that does not come leaves it up.
const wv_answer *wv_ask_if_available(wv_sample *sample, const wv_request *request);

enum { WV_MAX_SERIES_TAGS = 12, WV_MAX_SERIES_PER_SAMPLE = 1000000 };

// For `collect`. Copies everything. Leaves out a value that is not measured or not finite, and a
// metric above the collector's `detail`.
void wv_emit(wv_sample *sample, const wv_metric *metric, wv_value value, wv_tags tags);

// For a count whose running total is another program's. Formats that have totals send that one, and
// the others the increase, which may have a fraction, or be not measured.
void wv_emit_total(wv_sample *sample, const wv_metric *metric, wv_value total, wv_value increase,
                   wv_tags tags);

// Optional. The same tags, in a form with which several values are emitted more quickly. Pass it to
// wv_emit and do not read it: a sample that runs out of memory frees it.
wv_tags wv_hold_tags(wv_sample *sample, wv_tags tags);

// Likewise for a metric that many instances have.
const wv_metric *wv_hold_metric(wv_sample *sample, const wv_metric *metric);

// Optional. What is emitted from here on shares `max_series` as one group, and is cut without cost
// to the collector's other groups. At first, and after NULL, series are grouped by their first tag.
void wv_begin_group(wv_sample *sample, const char *name);

// Whether the collector's `detail` includes the metric, to save the work for one that it does not.
bool wv_wants(const wv_sample *sample, const wv_metric *metric);

// Marks the collector down for this sample; what it emits is still sent. Logged when the collector
// goes down and when it recovers.
void wv_fail(wv_sample *sample, WV_FORMAT const char *format, ...) WV_PRINTF(2, 3);

static inline void wv_fail_for_memory(wv_sample *sample) {
    wv_fail(sample, "out of memory");
}

// For `collect`: what this collector measures is not on this host. The sample does not count, so
// the collector has no health metrics and is in no report, and a failure is forgotten.
void wv_stand_by(wv_sample *sample);

// A problem that leaves the collector up. Raise it in every sample in which it holds: it is logged
// when it begins and when it ends, once for all collectors that raise the same `key`.
void wv_warn(wv_sample *sample, const char *key, WV_FORMAT const char *format, ...) WV_PRINTF(3, 4);

// Logged unless the same `key` was raised within the last hour.
void wv_log_once(wv_sample *sample, wv_log_level level, const char *key,
                 WV_FORMAT const char *format, ...) WV_PRINTF(4, 5);

// State that several collectors share, such as the counter name table. It outlives reloads.
typedef struct wv_shared_type {
    size_t size;
    void (*close)(void *state);
} wv_shared_type;

// The agent's one instance of `type`, zeroed at first. NULL, and a failed sample, without memory.
void *wv_shared(wv_sample *sample, const wv_shared_type *type);

#endif
