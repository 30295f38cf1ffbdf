// The `suspects` collector. It feeds the leak rule (trend.h), and reports each suspect until an
// hour after it has recovered.
#include "answers/answers.h"
#include "answers/values.h"
#include "base/clock.h"
#include "base/reader.h"
#include "base/sweep.h"
#include "base/text.h"
#include "collectors/suspects/busy_together.h"
#include "collectors/suspects/saved.h"
#include "formats/memory.h"
#include "formats/pool_tags.h"
#include "incidents/incidents.h"
#include "processes/process_table.h"

enum { SECONDS_PER_HOUR = 3600, MIB = 1024 * 1024, NEVER_SECONDS = 365 * 24 * SECONDS_PER_HOUR };

enum { MAX_SERIES = 100, RECOVERED_SECONDS = 3600 };

enum { COUNT, BYTES_GROWTH, HANDLES_GROWTH, THREADS_GROWTH, COMMIT_TIME };

#define GROWTH(unit, more_tags, help)                                                              \
    {                                                                                              \
        "windows.suspect.growth", WV_GAUGE, WV_DETAIL_BASIC, WV_MERGE_SUM, unit,                   \
            "resource, process_name, windows_service, app_pool" more_tags, help,                   \
            WV_ROLE_ESSENTIAL, .shares_name = true                                                 \
    }

static const wv_metric metrics[] = {
    [COUNT] =
        {"windows.suspect.count", WV_GAUGE, WV_DETAIL_BASIC, WV_MERGE_SUM, "suspects", "",
         "Resources of processes and pool tags that are growing steadily. Not sent until the rule has followed something for a whole `window`.",
         .role = WV_ROLE_ESSENTIAL},
    [BYTES_GROWTH] = GROWTH(
        "bytes/s", ", kmemtag",
        "Growth of `private_bytes` or `pool` that has been steady for `window` or longer. It is 0 for an hour after the growth or the process ends."),
    [HANDLES_GROWTH] = GROWTH("handles/s", "", "Steady growth of `handles`, likewise."),
    [THREADS_GROWTH] = GROWTH("threads/s", "", "Steady growth of `threads`, likewise."),
    [COMMIT_TIME] =
        {"windows.suspect.time_to_commit_limit", WV_GAUGE, WV_DETAIL_BASIC, WV_MERGE_MIN, "seconds",
         "",
         "Time until commit reaches its limit, while it or some process's private bytes grow steadily. At most a year, which is also its value for an hour after the growth ends.",
         .role = WV_ROLE_ESSENTIAL},
};

static const struct {
    const char *tag;
    const char *unit;
    double scale;
    size_t growth;
} resources[WV_RESOURCE_COUNT] = {
    [WV_RESOURCE_HANDLES] = {"handles", "handles", 1, HANDLES_GROWTH},
    [WV_RESOURCE_THREADS] = {"threads", "threads", 1, THREADS_GROWTH},
    [WV_RESOURCE_PRIVATE_BYTES] = {"private_bytes", "MiB of private bytes", MIB, BYTES_GROWTH},
    [WV_RESOURCE_POOL] = {"pool", "MiB of kernel pool", MIB, BYTES_GROWTH},
};

// Its key is the text fields of its tags: a key, a value, and so on. It is marked when it grows.
typedef struct growth_series {
    double per_second; // In this sample.
    wv_resource resource;
    bool is_pool_tag;
} growth_series;

// One sample's sums.
typedef struct suspect_report {
    wv_sample *sample;
    wv_leaks *leaks;
    wv_memory_status host;
    uint64_t count;
    double private_bytes_per_second;
    bool has_judged;      // Something has been followed for long enough.
    bool lacks_pool_tags; // They could not be read, so none is known to have recovered.
    bool failed;          // Out of memory.
} suspect_report;

static uint64_t now_of(const suspect_report *report) {
    return wv_sample_context(report->sample)->time.monotonic_ns;
}

static bool is_recent(const suspect_report *report, uint64_t grew_ns) {
    return grew_ns != 0 && now_of(report) - grew_ns <= RECOVERED_SECONDS * WV_NS_PER_SECOND;
}

// Not measured where the commit limit is unknown.
static wv_value seconds_to_limit(const wv_memory_status *host, double per_second) {
    if (host->commit == 0 || host->commit_limit == 0) {
        return (wv_value){0};
    }
    const double left =
        host->commit_limit > host->commit ? (double)(host->commit_limit - host->commit) : 0;
    return wv_real(left < per_second * NEVER_SECONDS ? left / per_second : NEVER_SECONDS);
}

typedef struct growth_text {
    char text[96];
} growth_text;

static growth_text describe_growth(wv_resource resource, const wv_trend *trend) {
    growth_text growth;
    (void)snprintf(growth.text, sizeof growth.text, "is growing steadily, by %.1f %s an hour",
                   (double)trend->per_second * SECONDS_PER_HOUR / resources[resource].scale,
                   resources[resource].unit);
    return growth;
}

static wv_symptom symptom_of(const suspect_report *report, const wv_trend *trend) {
    return (wv_symptom){.kind = WV_INCIDENT_LEAK,
                        .began_unix_ns = wv_leaks_since_unix_ns(report->leaks, trend)};
}

// All that one process leaks is one incident. Its handles are counted twice, far enough apart for
// a few to leak between.
static void raise_leak(const suspect_report *report, const wv_listed_process *process,
                       wv_resource resource, const wv_trend *trend) {
    enum { FEW_HANDLES = 20, WAITS_IN_WINDOW = 6, LONGEST_WAIT_MS = 600000 };
    const wv_context *const context = wv_sample_context(report->sample);
    const uint64_t longest_ms =
        wv_earlier(wv_suspects_window_ms(context->options, context->interval_ms) / WAITS_IN_WINDOW,
                   LONGEST_WAIT_MS);
    const double enough_ms = 1000.0 * FEW_HANDLES / trend->per_second;
    const wv_process_key key = wv_key_of_process(process);
    wv_symptom symptom = symptom_of(report, trend);
    symptom.id = wv_hash(0, &key, sizeof key) | 1;
    symptom.gather.threads = true;
    symptom.gather.handles_apart_ms =
        resource == WV_RESOURCE_HANDLES && enough_ms < (double)longest_ms ? (uint64_t)enough_ms + 1
                                                                          : longest_ms;
    wv_raise_about_process(report->sample, symptom, process, describe_growth(resource, trend).text);
}

// `text` holds who it is, and is freed.
static void log_suspect(suspect_report *report, wv_buffer *text, wv_resource resource,
                        wv_trend *trend) {
    wv_buffer_printf(text, " %s", describe_growth(resource, trend).text);
    const wv_value left = seconds_to_limit(&report->host, trend->per_second);
    if (resource == WV_RESOURCE_PRIVATE_BYTES && left.kind && left.real < NEVER_SECONDS) {
        wv_buffer_printf(text, "; at that rate commit reaches its limit in %.1f hours",
                         left.real / SECONDS_PER_HOUR);
    }
    trend->was_logged = !text->failed;
    if (trend->was_logged) {
        wv_log(WV_LOG_WARNING, "suspect: %s", wv_buffer_text(text));
    }
    wv_buffer_free(text);
}

static void list_suspect(suspect_report *report, wv_suspect suspect, const char *name,
                         const wv_listed_process *process, const wv_trend *trend) {
    wv_text_copy(suspect.name, sizeof suspect.name, name);
    if (process && process->app_pool) {
        wv_text_copy(suspect.app_pool, sizeof suspect.app_pool, process->app_pool);
    }
    if (process && process->service) {
        wv_text_copy(suspect.service, sizeof suspect.service, process->service);
    }
    report->failed |= !wv_leaks_list(report->leaks, suspect, trend);
}

// Makes room, if need be, at the cost of a series that has recovered.
static bool has_room(const suspect_report *report) {
    wv_map *const all = &report->leaks->sent;
    for (growth_series *series = wv_map_first(all); series && all->count >= MAX_SERIES;
         series = wv_map_next(series)) {
        if (wv_map_marked_at(series) < report->leaks->last_report_ns) {
            wv_map_remove(all, series);
            break;
        }
    }
    return all->count < MAX_SERIES;
}

static void add_growth(suspect_report *report, wv_process_tags tags, wv_resource resource,
                       double per_second, bool is_pool_tag) {
    report->count++;
    tags.items[tags.count++] = (wv_tag){"resource", resources[resource].tag};
    wv_buffer key = {0};
    for (size_t i = 0; i < tags.count; i++) {
        wv_buffer_add_text_field(&key, tags.items[i].key);
        wv_buffer_add_text_field(&key, tags.items[i].value);
    }
    wv_map *const all = &report->leaks->sent;
    growth_series *series = key.failed ? NULL : wv_map_find(all, key.data, key.size);
    if (!series && (key.failed || has_room(report))) {
        series = key.failed ? NULL : wv_map_mark(all, key.data, key.size, sizeof *series, 0);
        report->failed |= !series;
    } else if (!series) {
        wv_warn(report->sample, "suspects.limit",
                "there are more than %d suspects; the rest are only counted and logged",
                MAX_SERIES);
    }
    if (series) {
        series->per_second =
            per_second + (wv_map_marked_at(series) == now_of(report) ? series->per_second : 0);
        wv_map_mark_value(series, now_of(report));
        series->resource = resource;
        series->is_pool_tag = is_pool_tag;
    }
    wv_buffer_free(&key);
}

static void report_process(suspect_report *report, const wv_process_table *table,
                           const wv_listed_process *process, wv_resource resource,
                           wv_trend *trend) {
    report->has_judged |= wv_trend_is_judged(trend);
    if (trend->per_second <= 0) {
        return;
    }
    wv_process_tags tags = wv_tags_of_process(table, process);
    if (process->service) {
        tags.items[tags.count++] = (wv_tag){"windows_service", process->service};
    }
    add_growth(report, tags, resource, trend->per_second, false);
    list_suspect(report,
                 (wv_suspect){.kind = WV_SUBJECT_PROCESS,
                              .resource = resource,
                              .pid = process->raw.pid,
                              .created = process->raw.created},
                 process->name, process, trend);
    raise_leak(report, process, resource, trend);
    if (resource == WV_RESOURCE_PRIVATE_BYTES) {
        report->private_bytes_per_second += trend->per_second;
    }
    if (!trend->was_logged) {
        wv_buffer text = {0};
        wv_describe_process(&text, process);
        log_suspect(report, &text, resource, trend);
    }
}

static void report_pool_tag(suspect_report *report, uint32_t tag, wv_trend *trend) {
    report->has_judged |= wv_trend_is_judged(trend);
    if (trend->per_second <= 0) {
        return;
    }
    const wv_pool_tag_text name = wv_pool_tag_name(tag);
    add_growth(report, (wv_process_tags){{{"kmemtag", name.text}}, 1}, WV_RESOURCE_POOL,
               trend->per_second, true);
    list_suspect(report, (wv_suspect){.kind = WV_SUBJECT_POOL_TAG, .resource = WV_RESOURCE_POOL},
                 name.text, NULL, trend);
    wv_symptom symptom = symptom_of(report, trend);
    symptom.subject = name.text;
    symptom.id = tag;
    wv_raise_incident(report->sample, &symptom, "pool tag \"%s\" %s", name.text,
                      describe_growth(WV_RESOURCE_POOL, trend).text);
    if (!trend->was_logged) {
        wv_buffer text = {0};
        wv_buffer_printf(&text, "pool tag \"%s\"", name.text);
        log_suspect(report, &text, WV_RESOURCE_POOL, trend);
    }
}

static void emit_growth(const suspect_report *report, const growth_series *series) {
    wv_reader key = {.data = (const uint8_t *)wv_map_key(series), .size = wv_map_key_size(series)};
    wv_process_tags tags = {0};
    for (; key.size > 0; tags.count++) {
        tags.items[tags.count].key = wv_read_text_field(&key);
        tags.items[tags.count].value = wv_read_text_field(&key);
    }
    wv_emit(report->sample, &metrics[resources[series->resource].growth],
            wv_real(wv_map_marked_at(series) == now_of(report) ? series->per_second : 0),
            WV_PROCESS_TAGS(tags));
}

// Commit also grows without any one process doing so: through more processes, or shared memory.
static void report_commit(suspect_report *report, wv_trend *commit) {
    const double per_second = commit->per_second > report->private_bytes_per_second
                                  ? commit->per_second
                                  : report->private_bytes_per_second;
    if (per_second > 0) {
        report->leaks->commit_grew_ns = now_of(report);
    }
    if (is_recent(report, report->leaks->commit_grew_ns)) {
        wv_emit(report->sample, &metrics[COMMIT_TIME], seconds_to_limit(&report->host, per_second),
                WV_NO_TAGS);
    }
    // Unlike a process, the host outlives its leak, and may have another.
    commit->was_logged &= is_recent(report, report->leaks->commit_grew_ns);
    if (commit->per_second <= 0 || report->private_bytes_per_second > 0) {
        return;
    }
    list_suspect(report,
                 (wv_suspect){.kind = WV_SUBJECT_COMMIT, .resource = WV_RESOURCE_PRIVATE_BYTES}, "",
                 NULL, commit);
    wv_symptom symptom = symptom_of(report, commit);
    symptom.gather.largest_processes = true;
    wv_raise_incident(report->sample, &symptom, "the host's commit %s",
                      describe_growth(WV_RESOURCE_PRIVATE_BYTES, commit).text);
    if (!commit->was_logged) {
        wv_buffer text = {0};
        wv_buffer_add_text(&text, "the host's commit");
        log_suspect(report, &text, WV_RESOURCE_PRIVATE_BYTES, commit);
    }
}

static void finish_report(suspect_report *report, wv_trend *commit) {
    wv_map *const all = &report->leaks->sent;
    wv_map_sweep(all, now_of(report), RECOVERED_SECONDS * WV_NS_PER_SECOND, NULL);
    for (const growth_series *series = wv_map_first(all); series; series = wv_map_next(series)) {
        if (!series->is_pool_tag || !report->lacks_pool_tags) {
            emit_growth(report, series);
        }
    }
    if (report->has_judged) {
        wv_emit(report->sample, &metrics[COUNT], wv_whole(report->count), WV_NO_TAGS);
    }
    report_commit(report, commit);
    report->leaks->last_report_ns = now_of(report);
}

static const wv_request pool_tags_request = {.source = WV_SOURCE_POOL_TAGS,
                                             .subject = "the kernel's pool tags"};

typedef struct suspects_state {
    wv_busy_together *busy;
} suspects_state;

static void plan(void *state, wv_sample *sample) {
    (void)state;
    wv_processes_with_services(sample, WV_NAME_SOON);
    wv_ask(sample, &wv_memory_status_request);
    wv_ask(sample, &pool_tags_request);
}

static wv_value amount_of(const wv_process *process, wv_resource resource) {
    if (resource == WV_RESOURCE_THREADS) {
        return wv_whole(wv_process_live_threads(process));
    }
    if (resource == WV_RESOURCE_POOL) {
        return wv_sum(wv_process_value(process, WV_PROCESS_PAGED_POOL),
                      wv_process_value(process, WV_PROCESS_NONPAGED_POOL));
    }
    return wv_process_value(process, resource == WV_RESOURCE_HANDLES ? WV_PROCESS_HANDLES
                                                                     : WV_PROCESS_PRIVATE_BYTES);
}

// `limits` has one for each resource, here and below.
static void observe_processes(suspect_report *report, const wv_process_table *table,
                              const wv_trend_limits *limits) {
    wv_leaks *const leaks = report->leaks;
    for (size_t i = 0; i < table->count; i++) {
        const wv_listed_process *const process = wv_process_at(table, i);
        wv_prefetch_threads(table, i);
        wv_trend *const trends =
            wv_leaks_follow(leaks, WV_SUBJECT_PROCESS, process->raw.pid, process->raw.created);
        report->failed |= !trends;
        for (wv_resource resource = 0; trends && resource < WV_RESOURCE_COUNT; resource++) {
            const wv_value amount = amount_of(&process->raw, resource);
            if (amount.kind) {
                report->failed |= !wv_trend_observe(&trends[resource], &leaks->clock,
                                                    (double)amount.whole, &limits[resource]);
                report_process(report, table, process, resource, &trends[resource]);
            }
        }
    }
    wv_leaks_sweep(leaks, WV_SUBJECT_PROCESS);
}

static void observe_pool_tags(suspect_report *report, const wv_trend_limits *limits) {
    const wv_answer *const answer = wv_ask(report->sample, &pool_tags_request);
    wv_reader tags = {.failed = true};
    if (answer->status == WV_ANSWER_OK) {
        tags = wv_pool_tags_open(answer->data, answer->size);
    }
    report->lacks_pool_tags = tags.failed;
    if (answer->status == WV_ANSWER_FAILED) {
        wv_warn(report->sample, "suspects.pool_tags",
                "cannot read %s: %s, so leaks in drivers are not counted as suspects",
                pool_tags_request.subject, wv_describe_error(answer->error).text);
    }
    if (tags.failed) {
        return;
    }
    wv_pool_tag tag;
    while (wv_pool_tags_next(&tags, &tag)) {
        wv_trend *const trend = wv_leaks_follow(report->leaks, WV_SUBJECT_POOL_TAG, tag.tag, 0);
        report->failed |= !trend;
        if (trend) {
            report->failed |= !wv_trend_observe(
                trend, &report->leaks->clock, (double)tag.paged_bytes + (double)tag.nonpaged_bytes,
                &limits[WV_RESOURCE_POOL]);
            report_pool_tag(report, tag.tag, trend);
        }
    }
    wv_leaks_sweep(report->leaks, WV_SUBJECT_POOL_TAG);
}

static void observe_commit(suspect_report *report, wv_trend *commit,
                           const wv_trend_limits *limits) {
    const wv_answer *const answer = wv_ask(report->sample, &wv_memory_status_request);
    if (answer->status == WV_ANSWER_OK &&
        wv_memory_status_read(answer->data, answer->size, &report->host) &&
        report->host.commit > 0) {
        report->failed |=
            !wv_trend_observe(commit, &report->leaks->clock, (double)report->host.commit,
                              &limits[WV_RESOURCE_PRIVATE_BYTES]);
    }
}

static void collect(void *state, wv_sample *sample) {
    const wv_context *const context = wv_sample_context(sample);
    wv_leaks *const leaks = wv_saved(sample, &wv_saved_leaks);
    const wv_process_table *const table = wv_processes_with_services(sample, WV_NAME_SOON);
    if (!leaks || !table) {
        return;
    }
    const uint64_t window_ms = wv_suspects_window_ms(context->options, context->interval_ms);
    wv_trend_limits limits[WV_RESOURCE_COUNT];
    for (wv_resource resource = 0; resource < WV_RESOURCE_COUNT; resource++) {
        limits[resource] = wv_suspects_limits(context->options, resource, window_ms);
    }
    wv_leaks_begin_sample(leaks, table, window_ms, context->interval_ms);
    wv_trend *const commit = wv_leaks_follow(leaks, WV_SUBJECT_COMMIT, 0, 0);
    suspect_report report = {.sample = sample, .leaks = leaks, .failed = !commit};
    if (commit) {
        observe_commit(&report, commit, limits);
    }
    observe_processes(&report, table, limits);
    observe_pool_tags(&report, limits);
    if (!report.failed) {
        finish_report(&report, commit);
    }
    leaks->has_verdict = report.has_judged && !report.failed;
    suspects_state *const self = state;
    self->busy = self->busy ? self->busy : wv_busy_together_new();
    if (!self->busy || !wv_busy_together_observe(self->busy, sample, table) || report.failed) {
        wv_fail_for_memory(sample);
    }
}

static void close_suspects(void *state) {
    wv_busy_together_free(((suspects_state *)state)->busy);
}

static const wv_metric_table metric_tables[] = {WV_METRIC_ARRAY(metrics), {0}};

const wv_collector wv_suspects_collector = {
    .name = "suspects",
    .help =
        "Names the processes and pool tags that leak, watched or not, and logs what is busy together.",
    .options = &wv_suspects_options_type,
    .metrics = metric_tables,
    .state_size = sizeof(suspects_state),
    .plan = plan,
    .collect = collect,
    .close = close_suspects,
};
