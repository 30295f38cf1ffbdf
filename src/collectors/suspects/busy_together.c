#include "collectors/suspects/busy_together.h"

#include "base/clock.h"
#include "base/sweep.h"
#include "collectors/suspects/options.h"
#include "collectors/suspects/spins.h"

#include <inttypes.h>
#include <stdlib.h>

// The time between two lines of the log, and how many of each a line names.
enum { LOG_MINUTES = 15, MAX_NAMED_PROCESSES = 10, MAX_NAMED_THREADS = 4 };

struct wv_busy_together {
    wv_map processes; // cpu_history, marked with the sample's number, as is the next.
    wv_map threads;   // Only those of busy processes.
    uint64_t samples;
    uint64_t quiet_until_ns;
};

typedef struct cpu_history {
    wv_baseline baseline;
    uint64_t busy_since_ns; // 0 while it is not busy.
    double percent;
    wv_busy_spell spell; // Of a process.
} cpu_history;

typedef struct survey {
    wv_busy_together *state;
    wv_sample *sample;
    const wv_process_table *table;
    const wv_suspects_options *options;
    uint64_t now_ns;
    size_t processes; // Those that have stayed busy, and their threads that have.
    size_t threads;
    wv_buffer text; // Stays empty until a line may be logged.
} survey;

static void observe(const survey *all, cpu_history *history, wv_value cpu_time) {
    const uint64_t before_ns = history->baseline.at_ns;
    const wv_value percent = wv_cpu_percent(&history->baseline, cpu_time, all->now_ns);
    if (!percent.kind) {
        return;
    }
    history->percent = percent.real;
    if (percent.real < all->options->cpu_percent) {
        history->busy_since_ns = 0;
        history->spell = (wv_busy_spell){.follows_calm = true};
    } else if (history->busy_since_ns == 0) {
        history->busy_since_ns = before_ns;
    }
}

static bool has_stayed_busy(const survey *all, const cpu_history *history) {
    return history->busy_since_ns != 0 &&
           all->now_ns - history->busy_since_ns >= all->options->cpu_duration_ms * WV_NS_PER_MS;
}

static bool observe_threads(survey *all, const wv_process *process, bool is_listed) {
    size_t busy = 0;
    for (uint32_t i = 0; i < process->thread_records; i++) {
        const uint64_t id = wv_thread_value(process, i, WV_THREAD_ID).whole;
        const uint64_t key[] = {process->pid, id,
                                wv_thread_value(process, i, WV_THREAD_CREATED).whole};
        cpu_history *const history = wv_map_mark(&all->state->threads, key, sizeof key,
                                                 sizeof *history, all->state->samples);
        if (!history) {
            return false;
        }
        observe(all, history, wv_thread_cpu_time(process, i));
        if (has_stayed_busy(all, history) && ++busy <= MAX_NAMED_THREADS && is_listed) {
            wv_buffer_printf(&all->text, ", thread %" PRIu64 " %.0f%%", id, history->percent);
        }
    }
    if (busy > MAX_NAMED_THREADS && is_listed) {
        wv_buffer_printf(&all->text, " and %zu more", busy - MAX_NAMED_THREADS);
    }
    all->threads += busy;
    return true;
}

static bool observe_process(survey *all, const wv_listed_process *process) {
    const wv_process_key key = wv_key_of_process(process);
    cpu_history *const history =
        wv_map_mark(&all->state->processes, &key, sizeof key, sizeof *history, all->state->samples);
    if (!history) {
        return false;
    }
    const bool was_busy = history->busy_since_ns != 0;
    observe(all, history, wv_process_cpu_time(&process->raw));
    if (history->busy_since_ns == 0) {
        return true;
    }
    if (!was_busy) {
        history->busy_since_ns = all->now_ns; // Its threads are followed only from here on.
        history->spell.read_before = wv_process_value(&process->raw, WV_PROCESS_READ_BYTES).whole;
    }
    if (has_stayed_busy(all, history)) {
        wv_judge_spin(all->sample, all->table, process, &history->spell,
                      all->now_ns - history->busy_since_ns, history->percent);
    }
    const bool is_listed = has_stayed_busy(all, history) &&
                           ++all->processes <= MAX_NAMED_PROCESSES &&
                           all->now_ns >= all->state->quiet_until_ns;
    if (is_listed) {
        wv_buffer_add_text(&all->text, all->processes > 1 ? "; " : "");
        wv_describe_process(&all->text, process);
        wv_buffer_printf(&all->text, " %.0f%%", history->percent);
    }
    return observe_threads(all, &process->raw, is_listed);
}

bool wv_busy_together_observe(wv_busy_together *state, wv_sample *sample,
                              const wv_process_table *table) {
    survey all = {.state = state,
                  .sample = sample,
                  .table = table,
                  .options = wv_sample_context(sample)->options,
                  .now_ns = table->time.monotonic_ns};
    state->samples++;
    bool has_memory = true;
    for (size_t i = 0; has_memory && i < table->count; i++) {
        has_memory = observe_process(&all, wv_process_at(table, i));
    }
    if (all.text.size > 0 && all.processes > MAX_NAMED_PROCESSES) {
        wv_buffer_printf(&all.text, "; and %zu more", all.processes - MAX_NAMED_PROCESSES);
    }
    has_memory &= !all.text.failed;
    if (has_memory && all.text.size > 0 && (all.processes > 1 || all.threads > 1)) {
        state->quiet_until_ns = all.now_ns + LOG_MINUTES * 60 * WV_NS_PER_SECOND;
        wv_log(WV_LOG_INFO, "busy together for %g s: %s",
               (double)all.options->cpu_duration_ms / 1000, wv_buffer_text(&all.text));
    }
    wv_buffer_free(&all.text);
    wv_map_sweep(&state->processes, state->samples, 0, NULL);
    wv_map_sweep(&state->threads, state->samples, 0, NULL);
    return has_memory;
}

wv_busy_together *wv_busy_together_new(void) {
    return calloc(1, sizeof(wv_busy_together));
}

void wv_busy_together_free(wv_busy_together *state) {
    if (state) {
        wv_map_free(&state->processes);
        wv_map_free(&state->threads);
        free(state);
    }
}
