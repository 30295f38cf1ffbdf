#include "agent/sampler.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

// A config lives for as long as anything that was started under it.
typedef struct counted_config {
    wv_config *config;
    uint32_t generation;
    uint32_t holders;
} counted_config;

typedef struct running_collector {
    void *state;
    counted_config *opened_with; // Holds `settings`, whose options `state` was opened with.
    const wv_collector_config *settings;
    wv_sample *sample; // NULL between samples.
    counted_config *sampling_with;
    uint64_t round;
    wv_collector_health health;
} running_collector;

struct wv_sampler {
    wv_sampler_setup setup;
    wv_shared_state *shared;
    counted_config *current;
    wv_map running; // By name.
    wv_counter_health counter_health;
};

static counted_config *hold(counted_config *held) {
    held->holders++;
    return held;
}

static void release(counted_config **held) {
    if (*held && --(*held)->holders == 0) {
        wv_config_free((*held)->config);
        free(*held);
    }
    *held = NULL;
}

static running_collector *find(const wv_sampler *sampler, const char *collector) {
    return wv_map_find(&sampler->running, collector, strlen(collector));
}

wv_sampler *wv_sampler_open(wv_config *config, const wv_sampler_setup *setup) {
    wv_sampler *const sampler = calloc(1, sizeof *sampler);
    if (sampler) {
        sampler->setup = *setup;
        sampler->shared = wv_shared_state_open(setup->answerer, setup->host);
    }
    if (!sampler || !sampler->shared || !wv_sampler_reload(sampler, config, NULL)) {
        wv_sampler_close(sampler);
        wv_config_free(config);
        return NULL;
    }
    return sampler;
}

const wv_config *wv_sampler_config(const wv_sampler *sampler) {
    return sampler->current->config;
}

const void *wv_sampler_find_shared(const wv_sampler *sampler, const wv_shared_type *type) {
    return wv_shared_state_find(sampler->shared, type);
}

void wv_sampler_record_to(wv_sampler *sampler, wv_recorder *recorder) {
    wv_shared_state_record_to(sampler->shared, recorder);
}

static void close_collector(running_collector *running) {
    if (running->state && running->settings->collector->close) {
        running->settings->collector->close(running->state);
    }
    free(running->state);
    running->state = NULL;
    release(&running->opened_with);
}

static bool open_collector(wv_sampler *sampler, running_collector *running,
                           const wv_collector_config *settings) {
    const wv_collector *const collector = settings->collector;
    running->opened_with = hold(sampler->current);
    running->settings = settings;
    running->state = calloc(1, collector->state_size + 1);
    if (running->state &&
        (!collector->open || collector->open(running->state, settings->options))) {
        return true;
    }
    close_collector(running);
    return false;
}

// Closes an idle collector that the current config has turned off or given other options.
static void close_if_outdated(wv_sampler *sampler, running_collector *running) {
    if (running->sample || running->opened_with == sampler->current) {
        return;
    }
    const wv_collector_config *const now =
        wv_config_collector(sampler->current->config, wv_map_key(running));
    const bool is_on = now && now->enabled;
    if (running->state &&
        (!is_on || strcmp(running->settings->options_text, now->options_text) != 0)) {
        close_collector(running);
    }
    if (!is_on) {
        wv_shared_state_drop_owner(sampler->shared, running);
        wv_map_remove(&sampler->running, running);
    }
}

bool wv_sampler_reload(wv_sampler *sampler, wv_config *config,
                       bool (*accept)(void *context, const wv_config *config)) {
    counted_config *const counted = malloc(sizeof *counted);
    if (!counted || (accept && !accept(sampler->setup.context, config))) {
        free(counted);
        return false;
    }
    *counted = (counted_config){config, sampler->current ? sampler->current->generation + 1 : 1, 1};
    release(&sampler->current);
    sampler->current = counted;
    wv_counter_health_reload(&sampler->counter_health);
    running_collector *next = NULL;
    for (running_collector *each = wv_map_first(&sampler->running); each; each = next) {
        next = wv_map_next(each);
        close_if_outdated(sampler, each);
    }
    return true;
}

void wv_sampler_begin(wv_sampler *sampler, const wv_collector_config *settings, uint64_t round,
                      wv_instant now, uint64_t deadline_ns) {
    const char *const name = settings->collector->name;
    running_collector *const running =
        settings->enabled ? wv_map_obtain(&sampler->running, name, strlen(name), sizeof *running)
                          : NULL;
    if (!running || running->sample) {
        return;
    }
    if (running->state || open_collector(sampler, running, settings)) {
        running->sample = wv_sample_begin(&(wv_sample_setup){
            .shared = sampler->shared,
            .config = sampler->current->config,
            .settings = settings,
            .state = running->state,
            .owner = running,
            .generation = sampler->current->generation,
            .round = round,
            .time = now,
            .deadline_ns = deadline_ns,
        });
    }
    if (running->sample) {
        running->sampling_with = hold(sampler->current);
        running->round = round;
    } else {
        wv_health_note_sample(&running->health, "out of memory", false);
    }
}

static void drop_sample(running_collector *running) {
    wv_sample_free(running->sample);
    running->sample = NULL;
    release(&running->sampling_with);
}

static void end_sample(wv_sampler *sampler, running_collector *running, uint64_t now_ns) {
    wv_sample_result *const result = wv_sample_result_of(running->sample);
    wv_collector_health *const health = &running->health;
    wv_health_note_sample(health, result->failure, result->is_late);
    health->stands_by = result->stands_by;
    health->errors += result->has_leaked && health->is_up;
    health->duration_ns =
        (sampler->setup.clock_ns ? sampler->setup.clock_ns() : now_ns) - result->began.monotonic_ns;
    health->series = result->batch.points.count;
    for (wv_sample_request *each = wv_map_first(&result->requests); each;
         each = wv_map_next(each)) {
        if (each->counter_object[0]) {
            wv_counter_health_note(&sampler->counter_health, each->counter_object,
                                   &each->waiter.answer, now_ns);
        }
    }
    sampler->setup.on_sample(sampler->setup.context, result);
    drop_sample(running);
    close_if_outdated(sampler, running);
}

uint64_t wv_sampler_advance(wv_sampler *sampler, uint64_t now_ns, bool must_end) {
    uint64_t wake_ns = UINT64_MAX;
    running_collector *next = NULL;
    for (running_collector *each = wv_map_first(&sampler->running); each; each = next) {
        next = wv_map_next(each);
        const uint64_t until_ns =
            each->sample ? wv_sample_advance(each->sample, now_ns, must_end) : UINT64_MAX;
        if (until_ns == 0) {
            end_sample(sampler, each, now_ns);
        } else {
            wake_ns = wv_earlier(wake_ns, until_ns);
        }
    }
    return wake_ns;
}

bool wv_sampler_is_sampling(const wv_sampler *sampler, const char *collector) {
    const running_collector *const running = find(sampler, collector);
    return running && running->sample;
}

uint64_t wv_sampler_oldest_round(const wv_sampler *sampler) {
    uint64_t oldest = UINT64_MAX;
    for (running_collector *each = wv_map_first(&sampler->running); each;
         each = wv_map_next(each)) {
        oldest = each->sample ? wv_earlier(oldest, each->round) : oldest;
    }
    return oldest;
}

const wv_collector_health *wv_sampler_health(const wv_sampler *sampler, const char *collector) {
    static const wv_collector_health not_started;
    const running_collector *const running = find(sampler, collector);
    return running ? &running->health : &not_started;
}

void wv_sampler_add_health(wv_sampler *sampler, wv_batch *health) {
    const wv_config *const config = sampler->current->config;
    for (size_t i = 0; i < config->collector_count; i++) {
        const wv_collector_config *const each = &config->collectors[i];
        running_collector *const running = find(sampler, each->collector->name);
        if (each->enabled && running && running->health.samples > 0 && !running->health.stands_by) {
            wv_health_add_collector(health, each->collector->name, &running->health,
                                    each->collector->has_brief_health &&
                                        each->detail == WV_DETAIL_BASIC);
        }
    }
}

void wv_sampler_add_counter_health(wv_sampler *sampler, wv_batch *health, uint64_t now_ns) {
    wv_counter_health_add(&sampler->counter_health, health, now_ns);
}

void wv_sampler_stop(wv_sampler *sampler) {
    for (running_collector *each = wv_map_first(&sampler->running); each;
         each = wv_map_next(each)) {
        drop_sample(each);
        close_collector(each);
    }
    wv_map_free(&sampler->running);
}

void wv_sampler_close(wv_sampler *sampler) {
    if (sampler) {
        wv_sampler_stop(sampler);
        wv_shared_state_close(sampler->shared);
        wv_map_free(&sampler->counter_health.objects);
        release(&sampler->current);
        free(sampler);
    }
}
