// The `processes` collector: what the watched processes use, summed for each label and pool, and
// the heaviest names of all. presence.c counts the processes.
#include "answers/answers.h"
#include "answers/values.h"
#include "base/sweep.h"
#include "collectors/processes/presence.h"
#include "formats/memory.h"
#include "processes/process_table.h"
#include "winvitals/history.h"

#include <string.h>

// How a field of one process becomes its share of a series.
typedef enum usage_kind {
    USAGE_LEVEL,
    USAGE_TOTAL,    // Since the process started.
    USAGE_INCREASE, // Of such a total.
    USAGE_RATE_32,  // Of a total that wraps.
    USAGE_CPU,
    USAGE_THREADS,
    USAGE_CONTEXT_SWITCHES,
} usage_kind;

typedef struct usage_row {
    wv_metric metric;
    usage_kind kind;
    wv_process_field field;
} usage_row;

enum { USAGE_ROW_COUNT = 18 };

// The rows that others are worked out from.
enum { USAGE_ROW_CPU, USAGE_ROW_WORKING_SET };

enum {
    USAGE_CPU_OF_HOST,
    USAGE_MEMORY_OF_HOST,
    USAGE_RUN_TIME_MIN,
    USAGE_RUN_TIME_AVG,
    USAGE_RUN_TIME_MAX,
    USAGE_THREADS_BY_STATE,
    USAGE_THREADS_BY_REASON,
    USAGE_DERIVED_COUNT,
};

static const usage_row usage_rows[USAGE_ROW_COUNT] = {
    [USAGE_ROW_CPU] =
        {{"system.processes.cpu.pct", WV_GAUGE, WV_DETAIL_BASIC, WV_MERGE_SUM,
          "percent of one core", "process_name, app_pool",
          "CPU use, so two busy threads give 200. A new process counts from its start."},
         .kind = USAGE_CPU},
    [USAGE_ROW_WORKING_SET] = {{"system.processes.mem.rss", WV_GAUGE, WV_DETAIL_BASIC, WV_MERGE_SUM,
                                "bytes", "process_name, app_pool",
                                "Working set. Pages that processes share count for each of them."},
                               .kind = USAGE_LEVEL,
                               .field = WV_PROCESS_WORKING_SET},
    {{"system.processes.threads", WV_GAUGE, WV_DETAIL_BASIC, WV_MERGE_SUM, "threads",
      "process_name, app_pool", "Live threads."},
     .kind = USAGE_THREADS},
    {{"system.processes.open_handles", WV_GAUGE, WV_DETAIL_BASIC, WV_MERGE_SUM, "handles",
      "process_name, app_pool", "Open handles."},
     .kind = USAGE_LEVEL,
     .field = WV_PROCESS_HANDLES},
    {{"windows.process.private_bytes", WV_GAUGE, WV_DETAIL_BASIC, WV_MERGE_SUM, "bytes",
      "process_name, app_pool", "Commit charge: private memory, resident or not."},
     .kind = USAGE_LEVEL,
     .field = WV_PROCESS_PRIVATE_BYTES},
    {{"system.processes.ioread_bytes_count", WV_COUNT, WV_DETAIL_BASIC, WV_MERGE_SUM, "bytes",
      "process_name, app_pool", "Bytes read since the last sample, from files and devices."},
     .kind = USAGE_INCREASE,
     .field = WV_PROCESS_READ_BYTES},
    {{"system.processes.iowrite_bytes_count", WV_COUNT, WV_DETAIL_BASIC, WV_MERGE_SUM, "bytes",
      "process_name, app_pool", "Bytes written since the last sample, to files and devices."},
     .kind = USAGE_INCREASE,
     .field = WV_PROCESS_WRITTEN_BYTES},
    {{"system.processes.mem.vms", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM, "bytes",
      "process_name, app_pool", "Commit charge, under Datadog's name. It is not address space."},
     .kind = USAGE_LEVEL,
     .field = WV_PROCESS_PRIVATE_BYTES},
    {{"windows.process.virtual_bytes", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM, "bytes",
      "process_name, app_pool", "Address space in use, reserved or committed."},
     .kind = USAGE_LEVEL,
     .field = WV_PROCESS_VIRTUAL_BYTES},
    {{"windows.process.pool.paged", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM, "bytes",
      "process_name, app_pool", "Paged kernel pool charged to the processes."},
     .kind = USAGE_LEVEL,
     .field = WV_PROCESS_PAGED_POOL},
    {{"windows.process.pool.nonpaged", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM, "bytes",
      "process_name, app_pool", "Non-paged kernel pool charged to the processes."},
     .kind = USAGE_LEVEL,
     .field = WV_PROCESS_NONPAGED_POOL},
    {{"windows.process.page_faults", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM, "per second",
      "process_name, app_pool", "Page faults, soft and hard."},
     .kind = USAGE_RATE_32,
     .field = WV_PROCESS_PAGE_FAULTS},
    {{"windows.process.hard_page_faults", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM, "per second",
      "process_name, app_pool", "Page faults that had to read from disk."},
     .kind = USAGE_RATE_32,
     .field = WV_PROCESS_HARD_FAULTS},
    {{"system.processes.ioread_count", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM, "operations",
      "process_name, app_pool", "Reads since the processes started."},
     .kind = USAGE_TOTAL,
     .field = WV_PROCESS_READS},
    {{"system.processes.iowrite_count", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM, "operations",
      "process_name, app_pool", "Writes since the processes started."},
     .kind = USAGE_TOTAL,
     .field = WV_PROCESS_WRITES},
    {{"system.processes.ioread_bytes", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM, "bytes",
      "process_name, app_pool", "Bytes read since the processes started."},
     .kind = USAGE_TOTAL,
     .field = WV_PROCESS_READ_BYTES},
    {{"system.processes.iowrite_bytes", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM, "bytes",
      "process_name, app_pool", "Bytes written since the processes started."},
     .kind = USAGE_TOTAL,
     .field = WV_PROCESS_WRITTEN_BYTES},
    {{"system.processes.voluntary_ctx_switches", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM, "switches",
      "process_name, app_pool",
      "Context switches of every kind, summed over the live threads. It falls when a thread ends."},
     .kind = USAGE_CONTEXT_SWITCHES},
};

static const wv_metric usage_derived[USAGE_DERIVED_COUNT] = {
    [USAGE_CPU_OF_HOST] = {"system.processes.cpu.normalized_pct", WV_GAUGE, WV_DETAIL_FULL,
                           WV_MERGE_SUM, "percent", "process_name, app_pool",
                           "CPU use as a share of all the host's processors."},
    [USAGE_MEMORY_OF_HOST] = {"system.processes.mem.pct", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM,
                              "percent", "process_name, app_pool",
                              "Working set as a share of physical memory."},
    [USAGE_RUN_TIME_MIN] = {"system.processes.run_time.min", WV_GAUGE, WV_DETAIL_BASIC,
                            WV_MERGE_MIN, "seconds", "process_name, app_pool",
                            "Age of the youngest process. A fall shows a restart."},
    [USAGE_RUN_TIME_AVG] = {"system.processes.run_time.avg", WV_GAUGE, WV_DETAIL_FULL,
                            WV_MERGE_LAST, "seconds", "process_name, app_pool",
                            "Mean age of the processes."},
    [USAGE_RUN_TIME_MAX] = {"system.processes.run_time.max", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_MAX,
                            "seconds", "process_name, app_pool", "Age of the oldest process."},
    [USAGE_THREADS_BY_STATE] =
        {"windows.process.threads.state", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM, "threads",
         "process_name, app_pool, state",
         "Threads by scheduler state. A state that has been seen goes on as 0."},
    [USAGE_THREADS_BY_REASON] =
        {"windows.process.threads.waiting", WV_GAUGE, WV_DETAIL_FULL, WV_MERGE_SUM, "threads",
         "process_name, app_pool, reason",
         "Waiting threads by wait reason. A reason that has been seen goes on as 0."},
};

enum { MAX_TOP = 100 };

enum { TOP_CPU, TOP_MEMORY, TOP_HANDLES, TOP_METRIC_COUNT };

#define TOP_TAGS "process_name, windows_service, app_pool"

static const wv_metric top_metrics[TOP_METRIC_COUNT] = {
    [TOP_CPU] = {"windows.top.cpu.pct", WV_GAUGE, WV_DETAIL_BASIC, WV_MERGE_SUM,
                 "percent of one core", TOP_TAGS,
                 "CPU use of the `top` programs that use the most.", .role = WV_ROLE_ESSENTIAL},
    [TOP_MEMORY] = {"windows.top.mem.rss", WV_GAUGE, WV_DETAIL_BASIC, WV_MERGE_SUM, "bytes",
                    TOP_TAGS, "Working set of the `top` programs with the largest.",
                    .role = WV_ROLE_ESSENTIAL},
    [TOP_HANDLES] = {"windows.top.open_handles", WV_GAUGE, WV_DETAIL_BASIC, WV_MERGE_SUM, "handles",
                     TOP_TAGS, "Open handles of the `top` programs that have the most.",
                     .role = WV_ROLE_ESSENTIAL},
};

static const wv_option option_rows[] = {
    {.key = "top",
     .type = WV_OPTION_INTEGER,
     .offset = offsetof(wv_processes_options, top),
     .default_json = "0",
     .maximum = MAX_TOP,
     .help =
         "Also report this many of the heaviest programs by CPU, by memory and by handles, watched or not. Processes with the same name, service and pool count as one."},
    {.key = "per_pid",
     .type = WV_OPTION_BOOL,
     .offset = offsetof(wv_processes_options, per_pid),
     .default_json = "false",
     .help =
         "Give each process series of its own, tagged `pid`, in every collector. Each restart then makes new series."},
};

static const wv_record_type options = {
    .size = sizeof(wv_processes_options),
    .options = option_rows,
    .option_count = WV_COUNT_OF(option_rows),
};

typedef struct usage_state {
    wv_map baselines; // By process, and marked with the pass, as is the next.
    wv_map series;    // By tags.
    uint64_t pass;    // Counts the samples.
    uint64_t last_ns; // When the last sample's list was read.
} usage_state;

typedef struct top_state {
    wv_map baselines; // By process, marked with the pass.
    uint64_t pass;
    uint64_t last_ns;
} top_state;

typedef struct processes_state {
    wv_presence *presence;
    usage_state usage;
    top_state top;
    uint64_t listed_ns; // When the last sample's list was read; or 0.
} processes_state;

// The last place of each is for the values that have no name.
typedef struct thread_counts {
    uint32_t by_state[WV_THREAD_STATE_COUNT + 1];
    uint32_t by_reason[WV_WAIT_REASON_COUNT + 1];
    bool is_measured;
} thread_counts;

typedef struct sums {
    const wv_listed_process *first;
    struct series *next;
    size_t count;
    wv_value values[USAGE_ROW_COUNT];
    uint32_t short_rows; // A bit for each row that some process could not add to.
    double youngest, oldest, total_age;
    size_t aged_count;
    thread_counts threads;
} sums;

typedef struct series {
    uint64_t pass; // The one that `now` belongs to.
    uint64_t states_seen;
    uint64_t reasons_seen;
    sums now;
} series;

static wv_value context_switches(const wv_process *process) {
    uint64_t total = 0;
    for (uint32_t i = 0; i < process->thread_records; i++) {
        const wv_value switches = wv_thread_value(process, i, WV_THREAD_CONTEXT_SWITCHES);
        if (!switches.kind) {
            return switches;
        }
        total += switches.whole;
    }
    return wv_whole(total);
}

// Carries a 32-bit total on past its wraps. A process's totals never start again, so any other fall
// is left as it is, to be taken for a bad sample.
static uint64_t unwrapped(const wv_baseline *baseline, uint64_t total) {
    uint64_t increase = 0;
    return baseline->is_set && wv_increase_32((uint32_t)baseline->total, (uint32_t)total, &increase)
               ? baseline->total + increase
               : total;
}

static wv_value share_of(const usage_row *row, const wv_process *process, wv_baseline *baseline,
                         uint64_t at_ns) {
    if (row->kind == USAGE_CPU) {
        return wv_cpu_percent(baseline, wv_process_cpu_time(process), at_ns);
    }
    if (row->kind == USAGE_THREADS) {
        return wv_whole(wv_process_live_threads(process));
    }
    if (row->kind == USAGE_CONTEXT_SWITCHES) {
        return context_switches(process);
    }
    const wv_value value = wv_process_value(process, row->field);
    if (!value.kind || row->kind == USAGE_LEVEL) {
        return value;
    }
    if (row->kind == USAGE_RATE_32) {
        const uint64_t total = unwrapped(baseline, value.whole);
        return wv_baseline_advance(baseline, total, at_ns, WV_FALL_IS_GLITCH).per_second;
    }
    const wv_change change = wv_baseline_advance(baseline, value.whole, at_ns, WV_FALL_IS_GLITCH);
    if (row->kind == USAGE_INCREASE) {
        return change.increase;
    }
    return baseline->glitches == 0 ? value : (wv_value){0};
}

static void add_share(sums *now, size_t row, wv_value share) {
    const usage_kind kind = usage_rows[row].kind;
    now->values[row] = wv_sum(now->values[row], share);
    // A change that is missed now is part of the next one, but a level would just be too low.
    if (!share.kind && kind != USAGE_CPU && kind != USAGE_INCREASE && kind != USAGE_RATE_32) {
        now->short_rows |= 1U << row;
    }
}

static void add_age(sums *now, wv_value measured) {
    if (!measured.kind) {
        return;
    }
    const double age = (double)measured.whole / (double)WV_CPU_TIME_PER_SECOND;
    now->youngest = now->aged_count == 0 || age < now->youngest ? age : now->youngest;
    now->oldest = age > now->oldest ? age : now->oldest;
    now->total_age += age;
    now->aged_count++;
}

static void count_threads(thread_counts *counts, const wv_process *process) {
    for (uint32_t i = 0; i < process->thread_records; i++) {
        const wv_value state = wv_thread_value(process, i, WV_THREAD_STATE);
        if (!state.kind || state.whole == WV_THREAD_STATE_TERMINATED) {
            continue;
        }
        counts->is_measured = true;
        counts
            ->by_state[state.whole < WV_THREAD_STATE_COUNT ? state.whole : WV_THREAD_STATE_COUNT]++;
        const wv_value reason = wv_thread_value(process, i, WV_THREAD_WAIT_REASON);
        if (state.whole == WV_THREAD_STATE_WAITING && reason.kind) {
            counts->by_reason[reason.whole < WV_WAIT_REASON_COUNT ? reason.whole
                                                                  : WV_WAIT_REASON_COUNT]++;
        }
    }
}

static void add_process(sums *now, wv_baseline *baselines, const wv_sample *sample,
                        const wv_process_table *table, const wv_listed_process *listed) {
    const wv_process *const process = &listed->raw;
    const wv_instant time = table->time;
    now->count++;
    for (size_t i = 0; i < USAGE_ROW_COUNT; i++) {
        if (wv_wants(sample, &usage_rows[i].metric)) {
            add_share(now, i, share_of(&usage_rows[i], process, &baselines[i], time.monotonic_ns));
        } else {
            baselines[i].is_set = false; // It would be out of date if a reload wanted it again.
        }
    }
    add_age(now, wv_process_age(table, listed));
    if (wv_wants(sample, &usage_derived[USAGE_THREADS_BY_STATE])) {
        count_threads(&now->threads, process);
    }
}

typedef struct breakdown {
    const wv_metric *metric;
    const char *tag;
    const char *(*name_of)(uint64_t);
    size_t count;
} breakdown;

static void emit_breakdown(wv_sample *sample, const breakdown *by, const uint32_t *counts,
                           uint64_t *seen, wv_process_tags tags) {
    wv_tag *const tag = &tags.items[tags.count++];
    for (size_t i = 0; i < by->count; i++) {
        *seen |= (uint64_t)(counts[i] > 0) << i;
        if (*seen >> i & 1U) {
            *tag = (wv_tag){by->tag, by->name_of(i)};
            wv_emit(sample, by->metric, wv_whole(counts[i]), WV_PROCESS_TAGS(tags));
        }
    }
}

static void emit_series(wv_sample *sample, series *entry, const wv_memory_status *host,
                        wv_process_tags process_tags) {
    static const breakdown states = {&usage_derived[USAGE_THREADS_BY_STATE], "state",
                                     wv_thread_state_name, WV_THREAD_STATE_COUNT + 1};
    static const breakdown reasons = {&usage_derived[USAGE_THREADS_BY_REASON], "reason",
                                      wv_wait_reason_name, WV_WAIT_REASON_COUNT + 1};
    const wv_tags tags = WV_PROCESS_TAGS(process_tags);
    sums *const now = &entry->now;
    for (size_t i = 0; i < USAGE_ROW_COUNT; i++) {
        now->values[i] = now->short_rows >> i & 1U ? (wv_value){0} : now->values[i];
        wv_emit(sample, &usage_rows[i].metric, now->values[i], tags);
    }
    const wv_metric *const derived = usage_derived;
    const wv_value cpu = now->values[USAGE_ROW_CPU];
    if (cpu.kind && host->processors > 0) {
        wv_emit(sample, &derived[USAGE_CPU_OF_HOST], wv_real(cpu.real / host->processors), tags);
    }
    const wv_value memory = now->values[USAGE_ROW_WORKING_SET];
    if (memory.kind && host->physical_total > 0) {
        wv_emit(sample, &derived[USAGE_MEMORY_OF_HOST],
                wv_real(100 * (double)memory.whole / (double)host->physical_total), tags);
    }
    if (now->aged_count == now->count) {
        wv_emit(sample, &derived[USAGE_RUN_TIME_MIN], wv_real(now->youngest), tags);
        wv_emit(sample, &derived[USAGE_RUN_TIME_MAX], wv_real(now->oldest), tags);
        wv_emit(sample, &derived[USAGE_RUN_TIME_AVG], wv_real(now->total_age / (double)now->count),
                tags);
    }
    if (now->threads.is_measured) {
        emit_breakdown(sample, &states, now->threads.by_state, &entry->states_seen, process_tags);
        emit_breakdown(sample, &reasons, now->threads.by_reason, &entry->reasons_seen,
                       process_tags);
    }
}

static series *track_series(usage_state *usage, const wv_process_tags *tags, wv_buffer *key) {
    return wv_process_tags_key(key, tags)
               ? wv_map_mark(&usage->series, key->data, key->size, sizeof(series), usage->pass)
               : NULL;
}

// Links the series of this table from `*link`.
static bool sum_processes(usage_state *usage, const wv_sample *sample,
                          const wv_process_table *table, series **link) {
    wv_buffer key = {0};
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < table->count; i++) {
        const wv_listed_process *const process = wv_process_at(table, i);
        if (!process->label && !process->is_undecided) {
            continue;
        }
        wv_prefetch_threads(table, i);
        // A label in doubt keeps its baselines, so that the next sample covers this one too.
        const wv_process_key id = wv_key_of_process(process);
        wv_baseline *const baselines = wv_map_mark(
            &usage->baselines, &id, sizeof id, USAGE_ROW_COUNT * sizeof *baselines, usage->pass);
        has_memory = baselines != NULL;
        for (size_t row = 0; baselines && row < USAGE_ROW_COUNT; row++) {
            wv_baseline_from_start(&baselines[row], process, usage->last_ns);
        }
        if (!baselines || !process->label) {
            continue;
        }
        const wv_process_tags tags = wv_tags_of_process(table, process);
        series *const entry = track_series(usage, &tags, &key);
        has_memory = entry != NULL;
        if (!has_memory || wv_label_doubt_of(table, process->label) == WV_LABEL_UNDECIDED) {
            continue;
        }
        if (entry->pass != usage->pass) {
            entry->pass = usage->pass;
            entry->now = (sums){.first = process};
            *link = entry;
            link = &entry->now.next;
        }
        add_process(&entry->now, baselines, sample, table, process);
    }
    wv_buffer_free(&key);
    return has_memory;
}

static bool collect_usage(usage_state *usage, wv_sample *sample, const wv_process_table *table) {
    series *first = NULL;
    usage->pass++;
    if (!sum_processes(usage, sample, table, &first)) {
        return false;
    }
    wv_memory_status host = {0};
    const wv_answer *const memory = wv_wants(sample, &usage_derived[USAGE_CPU_OF_HOST])
                                        ? wv_ask(sample, &wv_memory_status_request)
                                        : NULL;
    if (memory && memory->status == WV_ANSWER_OK) {
        wv_memory_status_read(memory->data, memory->size, &host);
    }
    for (series *entry = first; entry; entry = entry->now.next) {
        emit_series(sample, entry, &host, wv_tags_of_process(table, entry->now.first));
    }
    usage->last_ns = table->time.monotonic_ns;
    wv_map_sweep(&usage->baselines, usage->pass, 0, NULL);
    wv_map_sweep(&usage->series, usage->pass, 0, NULL);
    return true;
}

// The processes that have one name, service and pool. Its key is those, a line each.
typedef struct name_total {
    const wv_listed_process *first;
    wv_value values[TOP_METRIC_COUNT];
} name_total;

static name_total *total_of(wv_map *totals, const wv_listed_process *process) {
    char key[1024];
    (void)snprintf(key, sizeof key, "%s\n%s\n%s", process->name,
                   process->service ? process->service : "",
                   process->app_pool ? process->app_pool : "");
    name_total *const total = wv_map_obtain(totals, key, strlen(key), sizeof *total);
    if (total && !total->first) {
        total->first = process;
    }
    return total;
}

static bool sum_by_name(top_state *top, const wv_process_table *table, wv_map *totals) {
    for (size_t i = 0; i < table->count; i++) {
        const wv_listed_process *const process = wv_process_at(table, i);
        const wv_process_key id = wv_key_of_process(process);
        wv_baseline *const cpu =
            wv_map_mark(&top->baselines, &id, sizeof id, sizeof *cpu, top->pass);
        name_total *const total = total_of(totals, process);
        if (!cpu || !total) {
            return false;
        }
        wv_baseline_from_start(cpu, process, top->last_ns);
        const wv_value shares[TOP_METRIC_COUNT] = {
            [TOP_CPU] =
                wv_cpu_percent(cpu, wv_process_cpu_time(&process->raw), table->time.monotonic_ns),
            [TOP_MEMORY] = wv_process_value(&process->raw, WV_PROCESS_WORKING_SET),
            [TOP_HANDLES] = wv_process_value(&process->raw, WV_PROCESS_HANDLES),
        };
        for (size_t m = 0; m < TOP_METRIC_COUNT; m++) {
            total->values[m] = wv_sum(total->values[m], shares[m]);
        }
    }
    return true;
}

// Ties go by name, so that an idle host sends the same series in every sample.
static bool is_heavier(const name_total *left, const name_total *right, size_t metric) {
    const double difference =
        wv_value_as_real(left->values[metric]) - wv_value_as_real(right->values[metric]);
    return difference != 0 ? difference > 0 : strcmp(wv_map_key(left), wv_map_key(right)) < 0;
}

static void emit_heaviest(wv_sample *sample, const wv_map *totals, size_t metric, size_t wanted) {
    const name_total *heaviest[MAX_TOP + 1];
    size_t count = 0;
    for (const name_total *total = wv_map_first(totals); total; total = wv_map_next(total)) {
        if (!total->values[metric].kind) {
            continue;
        }
        size_t place = count;
        for (; place > 0 && is_heavier(total, heaviest[place - 1], metric); place--) {
            heaviest[place] = heaviest[place - 1];
        }
        heaviest[place] = total;
        count += count < wanted;
    }
    for (size_t i = 0; i < count; i++) {
        const wv_listed_process *const process = heaviest[i]->first;
        const wv_tag tags[] = {{"process_name", process->name},
                               {"windows_service", process->service},
                               {"app_pool", process->app_pool}};
        wv_emit(sample, &top_metrics[metric], heaviest[i]->values[metric], WV_TAGS(tags));
    }
}

static bool collect_top(top_state *top, wv_sample *sample, const wv_process_table *table,
                        size_t count) {
    top->pass++;
    wv_map totals = {.is_packed = true};
    const bool has_memory = sum_by_name(top, table, &totals);
    for (size_t metric = 0; has_memory && metric < TOP_METRIC_COUNT; metric++) {
        emit_heaviest(sample, &totals, metric, count);
    }
    top->last_ns = table->time.monotonic_ns;
    wv_map_sweep(&top->baselines, top->pass, 0, NULL);
    wv_map_free(&totals);
    return has_memory;
}

static const wv_metric_table metrics[] = {
    WV_METRIC_ARRAY(wv_presence_metrics),
    WV_METRIC_COLUMN(usage_rows),
    WV_METRIC_ARRAY(usage_derived),
    WV_METRIC_ARRAY(top_metrics),
    {0},
};

// Only the heaviest are named by their service: in `top`, and in the history.
static const wv_process_table *table_for(wv_sample *sample) {
    const wv_processes_options *const settings = wv_sample_context(sample)->options;
    if (settings->top == 0 && !wv_is_recording(sample)) {
        return wv_processes(sample);
    }
    return wv_processes_with_services(sample, settings->top > 0 ? WV_NAME_AT_ONCE : WV_NAME_SOON);
}

static void plan(void *state, wv_sample *sample) {
    (void)state;
    table_for(sample);
    if (wv_wants(sample, &usage_derived[USAGE_CPU_OF_HOST])) {
        wv_ask(sample, &wv_memory_status_request);
    }
}

static void record_processes(wv_sample *sample, const wv_process_table *table, uint64_t last_ns) {
    for (size_t i = 0; i < table->count; i++) {
        const wv_listed_process *const process = wv_process_at(table, i);
        const wv_process *const raw = &process->raw;
        const wv_value read = wv_process_value(raw, WV_PROCESS_READ_BYTES);
        const wv_value written = wv_process_value(raw, WV_PROCESS_WRITTEN_BYTES);
        const wv_process_reading reading = {
            .listed_ns = table->time.monotonic_ns,
            .pid = raw->pid,
            .created = raw->created,
            .is_new = last_ns != 0 && wv_process_started_after(process, last_ns),
            .name = process->name,
            .service = process->service,
            .app_pool = process->app_pool,
            .label = process->label,
            .cpu_time = wv_process_cpu_time(raw),
            .io_bytes =
                read.kind && written.kind ? wv_whole(read.whole + written.whole) : (wv_value){0},
            .private_bytes = wv_process_value(raw, WV_PROCESS_PRIVATE_BYTES),
            .handles = wv_process_value(raw, WV_PROCESS_HANDLES),
            .threads = wv_whole(wv_process_live_threads(raw)),
        };
        wv_record_process(sample, &reading);
    }
}

static void collect(void *state, wv_sample *sample) {
    processes_state *const self = state;
    const wv_process_table *const table = table_for(sample);
    if (!table) {
        return;
    }
    if (wv_is_recording(sample)) {
        record_processes(sample, table, self->listed_ns);
    }
    self->listed_ns = table->time.monotonic_ns;
    const wv_processes_options *const settings = wv_sample_context(sample)->options;
    self->presence = self->presence ? self->presence : wv_presence_new();
    if (!self->presence || !wv_presence_collect(self->presence, sample, table) ||
        !collect_usage(&self->usage, sample, table) ||
        (settings->top > 0 && !collect_top(&self->top, sample, table, settings->top))) {
        wv_fail_for_memory(sample);
    }
}

static void close_processes(void *state) {
    processes_state *const self = state;
    wv_presence_free(self->presence);
    wv_map_free(&self->usage.baselines);
    wv_map_free(&self->usage.series);
    wv_map_free(&self->top.baselines);
}

const wv_collector wv_processes_collector = {
    .name = "processes",
    .help =
        "The number, threads, handles, CPU, memory and I/O of the processes that `watch` names.",
    .options = &options,
    .metrics = metrics,
    .state_size = sizeof(processes_state),
    .plan = plan,
    .collect = collect,
    .close = close_processes,
};
