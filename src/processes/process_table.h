// The processes of this tick, with their names, `watch` labels, services and IIS pools, for any
// collector or command. The list is parsed once however many use it, and a process is matched once
// in its life.
#ifndef WV_PROCESSES_PROCESS_TABLE_H
#define WV_PROCESSES_PROCESS_TABLE_H

#include "base/rate.h"
#include "processes/watch.h"

// The options of the `processes` collector. Every collector that tags a process follows `per_pid`.
typedef struct wv_processes_options {
    uint64_t top;
    bool per_pid;
} wv_processes_options;

// In the order of the list, without the idle process.
typedef struct wv_process_table {
    const wv_listed_process *items;
    size_t count;
    wv_instant time; // When the list was read: the time to use for rates.
    bool per_pid;    // The option of the `processes` collector.
} wv_process_table;

// Call it once in every `plan`, where it also asks for the services and command lines that it
// needs, and again in `collect`. NULL while there is no list; if that is a failure, the sample has
// been failed. Samples that overlap each get their own list, so the table and all text in it are
// valid only until the calling step returns or calls this again: keep (pid, created), not pointers.
const wv_process_table *wv_processes(wv_sample *sample);

// A process's `service` is the one that it runs, or that of a parent such as a service wrapper. The
// table takes them from the list that the `services` collector reads anyway, so wv_processes() has
// them too, from the sample after a process starts, while that collector is on.
typedef enum wv_naming {
    WV_NAME_SOON,    // Asks for the list only where no collector supplies it.
    WV_NAME_AT_ONCE, // Also in a sample that has a new process.
} wv_naming;

// As wv_processes(), for a caller that shows services. It leaves a service manager that does not
// answer alone for five minutes, and goes on with the names that it has.
const wv_process_table *wv_processes_with_services(wv_sample *sample, wv_naming naming);

// For a collector that asks for the list of services in every sample: hands its answer on.
void wv_supply_services(wv_sample *sample, const wv_answer *list);

// `&table->items[index]`, for a walk over all of them: it has those that follow brought into the
// cache.
const wv_listed_process *wv_process_at(const wv_process_table *table, size_t index);

// For such a walk that reads threads too.
void wv_prefetch_threads(const wv_process_table *table, size_t index);

// NULL if there is no such process. Takes constant time.
const wv_listed_process *wv_process_by_pid(const wv_process_table *table, uint32_t pid);

// In units of 100 ns. It is taken from the time of day once, and then follows the monotonic clock.
// Not measured for a process whose creation lay in the future when it was first listed.
wv_value wv_process_age(const wv_process_table *table, const wv_listed_process *process);

// Goes by the same age. False for a process whose age is not measured.
bool wv_process_started_after(const wv_listed_process *process, uint64_t monotonic_ns);

// A process that started after the last sample has used everything since then, so an unset baseline
// becomes zero at that time. `last_ns` is when that sample's list was read, or 0 if there was none.
static inline void wv_baseline_from_start(wv_baseline *baseline, const wv_listed_process *process,
                                          uint64_t last_ns) {
    if (!baseline->is_set && last_ns != 0 && wv_process_started_after(process, last_ns)) {
        *baseline = (wv_baseline){.at_ns = last_ns, .is_set = true};
    }
}

// The use of one core since the last call, from the CPU time of a process or thread. Not measured
// the first time, nor when the total fell.
static inline wv_value wv_cpu_percent(wv_baseline *baseline, wv_value cpu_time, uint64_t at_ns) {
    if (!cpu_time.kind) {
        return cpu_time;
    }
    const wv_value rate =
        wv_baseline_advance(baseline, cpu_time.whole, at_ns, WV_FALL_IS_GLITCH).per_second;
    return rate.kind ? wv_real(rate.real * 100 / (double)WV_CPU_TIME_PER_SECOND) : rate;
}

// wv_ask, for a source that opens the process and takes "PID CREATED". Security software records
// refused opens, so a process that denied `source` is not asked again until a reload: the denial
// is repeated from memory. `source` must outlive the agent's collectors, as a literal does.
const wv_answer *wv_ask_about_process(wv_sample *sample, const wv_listed_process *process,
                                      const char *source, const char *subject);

// Gives an IIS worker the pool that its counters name, for the rest of its life and for every
// collector. It changes nothing where the command line has named one. The table stays valid.
void wv_process_learn_pool(const wv_process_table *table, uint32_t pid, const char *app_pool);

wv_label_doubt wv_label_doubt_of(const wv_process_table *table, const char *label);

typedef struct wv_process_tags {
    wv_tag items[6];
    size_t count;
} wv_process_tags;

// `process_name` (the label, or else the name), `app_pool`, and `pid` under `per_pid`. There is
// room for three more: `tags.items[tags.count++] = ...`. Emit with WV_PROCESS_TAGS(tags).
wv_process_tags wv_tags_of_process(const wv_process_table *table, const wv_listed_process *process);

// Replaces `key` with what the processes of one series have in common. False without memory.
bool wv_process_tags_key(wv_buffer *key, const wv_process_tags *tags);

#define WV_PROCESS_TAGS(tags) ((wv_tags){(tags).items, (tags).count})

#endif
